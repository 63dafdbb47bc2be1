//! Boils a function's body down to its facts.

use std::collections::HashMap;

use super::Node;
use super::declarations::enum_values;
use super::facts::{Body, Fact, Term, Test, Value};
use super::literals::written;

/// An expression with more terms than this is a computed number, and where it came from no longer matters.
const MAX_TERMS: usize = 8;
const MAX_WORD_LENGTH: usize = 48;
const MAX_MAGIC_LENGTH: usize = 16;

/// What the unit defines in the checkout's own files.
pub fn bodies_in(unit: &Node) -> Vec<Body> {
    let constants = enum_values(unit);
    let body_of = |node: &Node| {
        let is_function = node.kind == "FunctionDecl" && node.child("CompoundStmt").is_some();
        let has_value =
            node.inner.iter().any(|inner| !inner.kind.ends_with("Attr") && !inner.kind.ends_with("Comment"));
        let is_variable = node.kind == "VarDecl" && (node.storage_class != "extern" || has_value);
        let body = Body {
            name: node.name.clone(),
            file: node.loc.path.as_deref().filter(|_| is_function || is_variable)?.to_owned(),
            is_static: node.storage_class == "static",
            is_function,
            is_inline: node.inline,
            is_extern: node.storage_class == "extern",
            lines: (node.range.begin.line, node.range.end.line),
            ..Body::default()
        };
        let mut reader = Reader { body, constants: &constants, locals: HashMap::new(), depth: 0, is_guard: false };
        for parameter in node.children("ParmVarDecl") {
            reader.declare(parameter);
            reader.body.parameters.push(parameter.name.clone());
        }
        node.inner.iter().filter(|inner| inner.kind != "ParmVarDecl").for_each(|inner| _ = reader.value(inner));
        Some(reader.body)
    };
    unit.inner.iter().filter_map(body_of).collect()
}

fn word_of(node: &Node) -> Option<String> {
    if let Some(literal) = node.value.as_str() {
        return (literal.len() <= MAX_WORD_LENGTH).then(|| literal.to_owned());
    }
    let bytes = node.inner.iter().map(|item| u8::try_from(item.bare().integer()?).ok());
    let is_of_bytes = node.inner.first().is_some_and(|item| item.plain_type().ends_with("char"));
    let is_short = (2..=MAX_MAGIC_LENGTH).contains(&node.inner.len());
    (is_of_bytes && is_short).then(|| bytes.collect::<Option<Vec<_>>>())?.map(written)
}

impl Value {
    fn of(variable: usize) -> Self {
        Self { terms: vec![Term { variable, is_inside: false, is_address: false }], ..Self::default() }
    }

    fn number(constant: Option<i64>) -> Self {
        Self { constants: constant.into_iter().collect(), ..Self::default() }
    }

    pub fn constant(&self) -> Option<i64> {
        if let ([], [only]) = (&self.terms[..], &self.constants[..]) { Some(*only) } else { None }
    }

    fn inside(self) -> Self {
        let terms = self.terms.into_iter().map(|term| Term { is_inside: true, is_address: false, ..term }).collect();
        Self { terms, field: self.field, constants: Vec::new() }
    }

    fn or(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self.terms.truncate(MAX_TERMS);
        self.constants.extend(other.constants);
        Self { field: self.field.or(other.field), ..self }
    }
}

struct Reader<'a> {
    body: Body,
    constants: &'a HashMap<&'a str, i64>,
    locals: HashMap<String, usize>,
    /// The depth of branches and loops.
    depth: u32,
    is_guard: bool,
}

/// What an assignment writes to.
enum Place {
    Local(usize),
    Through(Value),
}

impl Reader<'_> {
    fn variable(&mut self) -> usize {
        self.body.variables += 1;
        self.body.variables - 1
    }

    fn declare(&mut self, node: &Node) -> usize {
        let variable = self.variable();
        self.locals.insert(node.id.clone(), variable);
        variable
    }

    fn test(&mut self, value: &Value, test: Test, constant: Option<i64>) {
        if !value.terms.is_empty() {
            self.body.facts.push(Fact::Test { value: value.clone(), test, constant, is_guard: self.is_guard });
        }
    }

    fn condition(&mut self, node: &Node) {
        let value = self.value(node);
        self.test(&value, Test::Truth, None);
    }

    fn place(&mut self, node: &Node) -> Place {
        let node = node.bare();
        let local = node.referenced_decl.as_ref().and_then(|named| self.locals.get(&named.id)).copied();
        let with_field = |value| Place::Through(Value { field: Some(node.name.clone()), ..value });
        match (node.kind.as_str(), &node.inner[..], local) {
            (_, _, Some(variable)) => Place::Local(variable),
            ("MemberExpr", [base], _) if node.is_arrow => with_field(self.value(base)),
            ("MemberExpr", [base], _) => match self.place(base) {
                Place::Through(value) => with_field(value),
                local => local,
            },
            ("UnaryOperator", [base], _) if node.opcode == "*" => {
                Place::Through(Value { field: None, ..self.value(base) })
            }
            ("ArraySubscriptExpr", [base, index], _) => {
                let index = self.value(index);
                self.test(&index, Test::Subscript, None);
                let base = Value { field: None, ..self.value(base) };
                if index.constant() != Some(0) {
                    self.test(&base, Test::Subscript, None);
                }
                Place::Through(base)
            }
            _ => Place::Through(self.value(node)),
        }
    }

    fn write(&mut self, place: Place, value: &Value, target: &Node) {
        let (kind, value) = (target.plain_type(), value.clone());
        let (is_pointer, is_record) = (kind.contains('*'), kind.starts_with("struct ") && !kind.contains('*'));
        self.body.facts.push(match place {
            Place::Local(variable) => Fact::Assign { variable, value },
            Place::Through(target) => {
                let is_whole = target.field.is_none() && (is_record || self.depth == 0);
                Fact::Store { target, value, is_pointer, is_whole, is_record }
            }
        });
    }

    fn read(&mut self, place: &Place) -> Value {
        match place {
            Place::Local(variable) => Value::of(*variable),
            Place::Through(pointer) => {
                self.body.facts.push(Fact::Load(pointer.clone()));
                pointer.clone().inside()
            }
        }
    }

    fn value(&mut self, node: &Node) -> Value {
        let node = node.bare();
        match (node.kind.as_str(), node.opcode.as_str(), &node.inner[..]) {
            ("IntegerLiteral" | "CharacterLiteral", ..) => Value::number(node.integer()),
            ("DeclRefExpr", ..) => self.named(node),
            ("MemberExpr" | "ArraySubscriptExpr", ..) | ("UnaryOperator", "*", _) => {
                let place = self.place(node);
                self.read(&place)
            }
            ("UnaryOperator", operator, [operand]) => self.unary(operator, operand),
            ("BinaryOperator", "=", [target, source]) => {
                let (value, place) = (self.value(source), self.place(target));
                self.write(place, &value, node);
                value
            }
            ("BinaryOperator", operator, [left, right]) => self.binary(operator, left, right),
            ("CompoundAssignOperator", _, [target, source]) => {
                let (change, place) = (self.value(source), self.place(target));
                let value = self.read(&place);
                self.test(&change, Test::Computed, None);
                self.test(&value, Test::Adjusted, change.constant());
                self.write(place, &value, node);
                value
            }
            // What is asserted is the caller's duty, and no test that the library makes.
            ("ConditionalOperator" | "IfStmt", _, [_, _, failure])
                if failure.bare().callee().is_some_and(|name| name.contains("assert")) =>
            {
                Value::default()
            }
            ("ConditionalOperator", _, [condition, yes, no]) => {
                self.condition(condition);
                self.value(yes).or(self.value(no))
            }
            ("CallExpr", _, [callee, arguments @ ..]) => self.call(node, callee, arguments),
            ("UnaryExprOrTypeTraitExpr", ..) => Value::default(),
            ("StringLiteral" | "InitListExpr", ..) => {
                self.body.words.extend(word_of(node));
                self.statement(node);
                Value::default()
            }
            _ => {
                self.statement(node);
                Value::default()
            }
        }
    }

    fn named(&mut self, node: &Node) -> Value {
        let Some(named) = &node.referenced_decl else { return Value::default() };
        if let Some(variable) = self.locals.get(&named.id) {
            return Value::of(*variable);
        }
        if named.kind != "EnumConstantDecl" {
            self.body.mentions.insert(named.name.clone());
        }
        Value::number(self.constants.get(named.name.as_str()).copied())
    }

    fn unary(&mut self, operator: &str, operand: &Node) -> Value {
        match operator {
            "&" => match self.place(operand) {
                Place::Local(variable) => Value::of(variable).inside(),
                Place::Through(mut pointer) => {
                    pointer.terms.iter_mut().for_each(|term| {
                        (term.is_address, term.is_inside) = (term.is_address || !term.is_inside, true)
                    });
                    pointer
                }
            },
            "++" | "--" => {
                let place = self.place(operand);
                let value = self.read(&place);
                self.test(&value, Test::Computed, None);
                self.write(place, &value, operand);
                value
            }
            "!" => {
                self.condition(operand);
                Value::default()
            }
            "-" => Value::number(self.value(operand).constant().map(i64::wrapping_neg)),
            _ => Value { constants: Vec::new(), ..self.value(operand) },
        }
    }

    fn binary(&mut self, operator: &str, left_node: &Node, right_node: &Node) -> Value {
        let (left, right) = (self.value(left_node), self.value(right_node));
        if let (Some(left), Some(right)) = (left.constant(), right.constant()) {
            return Value::number(match operator {
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                "|" => Some(left | right),
                "<<" => u32::try_from(right).ok().and_then(|places| left.checked_shl(places)),
                _ => None,
            });
        }
        let is_offset = left_node.plain_type().contains('*') && !right_node.plain_type().contains('*');
        let test = match operator {
            "," => return right,
            "==" | "!=" => Test::Equal,
            "<" | ">" | "<=" | ">=" => Test::Order,
            "&&" | "||" => Test::Truth,
            "&" => Test::Mask,
            _ if is_offset => Test::Subscript,
            _ => Test::Computed,
        };
        self.test(&left, test, right.constant());
        self.test(&right, test, left.constant());
        match test {
            Test::Subscript => left,
            Test::Computed => Value { constants: Vec::new(), ..left.or(right) },
            _ => Value::default(),
        }
    }

    fn call(&mut self, call: &Node, callee: &Node, arguments: &[Node]) -> Value {
        let pointer = self.value(callee);
        let by_name = || callee.all().find_map(|node| Some(node.referenced_decl.as_ref()?.name.clone()));
        let member = callee.all().find(|node| node.kind == "MemberExpr").map(|member| member.name.clone());
        let name = member.or(pointer.field).or_else(by_name).unwrap_or_default();
        let known_words = self.body.words.len();
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect();
        if name.contains("assert") {
            self.body.words.truncate(known_words);
            self.body.calls_after_words.retain(|(position, _)| *position < known_words);
        }
        let last_word = known_words.checked_sub(1).filter(|_| self.body.words.len() == known_words);
        self.body.calls_after_words.extend(last_word.map(|position| (position, name.clone())));
        let result = self.variable();
        self.body.facts.push(Fact::Call { callee: name, is_indirect: call.callee().is_none(), arguments, result });
        Value::of(result)
    }

    fn statement(&mut self, node: &Node) {
        match (node.kind.as_str(), &node.inner[..]) {
            ("VarDecl", given) if node.storage_class != "static" => {
                let variable = self.declare(node);
                for value in given {
                    let value = self.value(value);
                    self.body.facts.push(Fact::Assign { variable, value });
                }
            }
            ("ReturnStmt", [value]) => {
                let value = self.value(value);
                self.body.facts.push(Fact::Return { value, is_nested: self.depth > 0 });
            }
            ("IfStmt", [condition, branches @ ..]) => {
                let leaves = |node: &Node| matches!(node.kind.as_str(), "ReturnStmt" | "GotoStmt");
                let is_guard = branches.first().is_some_and(|branch| {
                    let statements = if branch.kind == "CompoundStmt" { &branch.inner[..] } else { &branches[..1] };
                    statements.iter().any(leaves) || matches!(statements, [only] if only.opcode == "=")
                });
                let outer = std::mem::replace(&mut self.is_guard, is_guard);
                self.condition(condition);
                self.is_guard = outer;
                self.nested(branches);
            }
            ("SwitchStmt", [subject, block]) => {
                let subject = self.value(subject);
                for label in block.all().filter(|node| node.kind == "CaseStmt").filter_map(|case| case.inner.first()) {
                    let constant = self.value(label).constant();
                    self.test(&subject, Test::Equal, constant);
                }
                self.nested(std::slice::from_ref(block));
            }
            ("WhileStmt" | "ForStmt" | "DoStmt", parts) => self.nested(parts),
            (kind, parts) => {
                for part in parts {
                    let (first, last) = (part.range.begin.line, part.range.end.line);
                    let is_simple = !part.kind.ends_with("Stmt") || matches!(&*part.kind, "DeclStmt" | "ReturnStmt");
                    self.body
                        .long_statements
                        .extend((kind == "CompoundStmt" && is_simple && first < last).then_some((first, last)));
                    self.value(part);
                }
            }
        }
    }

    fn nested(&mut self, parts: &[Node]) {
        self.depth += 1;
        parts.iter().for_each(|part| _ = self.value(part));
        self.depth -= 1;
    }
}
