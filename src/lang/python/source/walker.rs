//! Fills a [`Module`]'s lists from its syntax tree.

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{self as ast, CmpOp, Expr, InterpolatedStringElement, Operator, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::module::{
    Argument, Binding, Call, Constant, MODULE_SCOPE, Module, Reference, Scope, ScopeId, ScopeKind, Statement,
    StatementKind,
};

/// Generated code can nest expressions deeply enough to overflow the stack.
const DEEPEST: usize = 400;

pub fn flatten(module: &mut Module, body: &[Stmt], length: TextSize) {
    let range = TextRange::up_to(length);
    let mut walker = Walker { module, scope: MODULE_SCOPE, block: range, depth: 0, in_condition: false };
    walker.open_scope(ScopeKind::Module, "", range, &[], body);
    walker.visit_body(body);
    module.calls.sort_by_key(|call| call.range.start());
    module.references.sort_by_key(|reference| reference.range.start());
    module.constants.sort_by_key(|constant| constant.range.start());
    module.statements.sort_by_key(|statement| statement.range.start());
}

struct Walker<'a> {
    module: &'a mut Module,
    scope: ScopeId,
    block: TextRange,
    depth: usize,
    in_condition: bool,
}

impl Walker<'_> {
    fn open_scope(
        &mut self,
        kind: ScopeKind,
        name: &str,
        range: TextRange,
        decorators: &[ast::Decorator],
        body: &[Stmt],
    ) -> ScopeId {
        let id = self.module.scopes.len();
        let outer = self.module.scopes.get(self.scope).map_or("", |scope| scope.qualified.as_str());
        self.module.scopes.push(Scope {
            kind,
            name: name.to_owned(),
            qualified: if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") },
            parent: self.scope,
            range,
            body_start: body.first().map_or(range.end(), Ranged::start),
            parameters: Vec::new(),
            decorators: decorators.iter().map(|decorator| decorator.expression.range()).collect(),
            bases: Vec::new(),
        });
        if kind != ScopeKind::Module {
            self.bind(name, Binding::Definition(id));
        }
        id
    }

    fn walk_inside(&mut self, scope: ScopeId, statement: &Stmt) {
        let outer = std::mem::replace(&mut self.scope, scope);
        walk_stmt(self, statement);
        self.scope = outer;
    }

    /// The first binding that says something stays, so `db = None` does not hide `db = connect()`.
    fn bind(&mut self, name: &str, binding: Binding) {
        let scope = if name.starts_with("self.") { self.module.scopes[self.scope].parent } else { self.scope };
        let slot = self.module.bindings.entry((scope, name.to_owned())).or_insert(Binding::Unknown);
        if *slot == Binding::Unknown {
            *slot = binding;
        }
    }

    fn push(&mut self, range: TextRange, kind: StatementKind, targets: Vec<String>, values: Vec<TextRange>) {
        self.module.statements.push(Statement { range, kind, scope: self.scope, block: self.block, targets, values });
    }

    fn assign<'e>(&mut self, range: TextRange, targets: impl IntoIterator<Item = &'e Expr>, value: &Expr, adds: bool) {
        let (mut names, mut values) = (Vec::new(), vec![value.range()]);
        let mut kind = if adds { StatementKind::Update } else { StatementKind::Assign };
        let mut pending: Vec<(&Expr, bool)> = targets.into_iter().map(|target| (target, true)).collect();
        while let Some((target, is_whole)) = pending.pop() {
            match target {
                Expr::Tuple(tuple) => pending.extend(tuple.elts.iter().map(|part| (part, false))),
                Expr::List(list) => pending.extend(list.elts.iter().map(|part| (part, false))),
                Expr::Starred(starred) => pending.push((&starred.value, false)),
                _ => {
                    let name = variable(&chain(target)).to_owned();
                    if name != chain(target) {
                        kind = StatementKind::Update;
                    } else if !adds {
                        let source = Some(chain(value)).filter(|source| is_whole && !source.starts_with('?'));
                        self.bind(&name, source.map_or(Binding::Unknown, |source| Binding::Value(source, self.scope)));
                    }
                    if let Expr::Subscript(subscript) = target
                        && !subscript.slice.is_slice_expr()
                        && !subscript.slice.is_literal_expr()
                    {
                        values.push(subscript.slice.range());
                    }
                    names.push(name);
                }
            }
        }
        self.push(range, kind, names, values);
    }

    fn condition(&mut self, test: &Expr) {
        self.push(test.range(), StatementKind::Condition, Vec::new(), vec![test.range()]);
    }

    fn import(&mut self, statement: &ast::StmtImport) {
        for alias in &statement.names {
            let top = alias.name.split('.').next().unwrap_or_default();
            match &alias.asname {
                Some(name) => self.bind(name, Binding::Import(alias.name.to_string())),
                None => self.bind(top, Binding::Import(top.to_owned())),
            }
            self.module.imports.push(alias.name.to_string());
        }
    }

    fn import_from(&mut self, statement: &ast::StmtImportFrom) {
        let mut parts: Vec<&str> = Vec::new();
        let file = self.module.file.clone();
        if statement.level > 0 {
            parts = file.split('/').collect();
            parts.truncate(parts.len().saturating_sub(statement.level as usize));
        }
        parts.extend(statement.module.as_ref().map(ast::Identifier::as_str));
        for alias in &statement.names {
            if alias.name.as_str() == "*" {
                self.module.star_imports.push(parts.join("."));
                continue;
            }
            let full = parts.iter().copied().chain([alias.name.as_str()]).collect::<Vec<_>>().join(".");
            self.module.imports.push(full.clone());
            self.bind(alias.asname.as_ref().unwrap_or(&alias.name), Binding::Import(full));
        }
        self.module.imports.push(parts.join("."));
    }

    fn call(&mut self, call: &ast::ExprCall) {
        let argument = |keyword: Option<String>, value: &Expr, is_starred| Argument {
            keyword,
            range: value.range(),
            literal: value.as_string_literal_expr().map(|literal| literal.value.to_str().to_owned()),
            is_starred,
        };
        let positional = call.arguments.args.iter().map(|value| argument(None, value, value.is_starred_expr()));
        let named = call.arguments.keywords.iter().map(|keyword| {
            let name = keyword.arg.as_ref().map_or_else(String::new, ToString::to_string);
            argument(Some(name), &keyword.value, keyword.arg.is_none())
        });
        self.module.calls.push(Call {
            range: call.range(),
            callee: call.func.range(),
            chain: chain(&call.func),
            arguments: positional.chain(named).collect(),
            scope: self.scope,
        });
    }

    fn constant(&mut self, range: TextRange, text: String, key_of: Option<String>) {
        self.module.constants.push(Constant { range, text, is_in_condition: self.in_condition, key_of });
    }
}

impl<'a> Visitor<'a> for Walker<'_> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return };
        let outer = std::mem::replace(&mut self.block, first.range().cover(last.range()));
        body.iter().for_each(|statement| self.visit_stmt(statement));
        self.block = outer;
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let range = statement.range();
        match statement {
            Stmt::FunctionDef(function) => {
                let name = &function.name;
                let id = self.open_scope(ScopeKind::Function, name, range, &function.decorator_list, &function.body);
                for parameter in function.parameters.iter() {
                    self.module.scopes[id].parameters.push(parameter.name().to_string());
                    // An annotation names the class, which is what a call of it would have given.
                    let class = parameter.annotation().map(chain).filter(|class| !class.contains(['?', '[']));
                    let binding =
                        class.map_or(Binding::Unknown, |class| Binding::Value(format!("{class}()"), self.scope));
                    self.module.bindings.insert((id, parameter.name().to_string()), binding);
                }
                return self.walk_inside(id, statement);
            }
            Stmt::ClassDef(class) => {
                let name = &class.name;
                let id = self.open_scope(ScopeKind::Class, name, range, &class.decorator_list, &class.body);
                self.module.scopes[id].bases = class.bases().iter().map(chain).collect();
                return self.walk_inside(id, statement);
            }
            Stmt::Assign(assign) => self.assign(range, &assign.targets, &assign.value, false),
            Stmt::AugAssign(assign) => self.assign(range, [&*assign.target], &assign.value, true),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assign(range, [&**target], value, false);
            }
            Stmt::For(each) => {
                self.assign(each.target.range().cover(each.iter.range()), [&*each.target], &each.iter, true)
            }
            Stmt::With(with) => {
                for item in &with.items {
                    self.assign(item.range(), item.optional_vars.as_deref(), &item.context_expr, false);
                }
            }
            Stmt::Return(given) => {
                let value = given.value.iter().filter(|value| !value.is_none_literal_expr()).map(|value| value.range());
                self.push(range, StatementKind::Return, Vec::new(), value.collect());
            }
            Stmt::Expr(ast::StmtExpr { value, .. }) | Stmt::Raise(ast::StmtRaise { exc: Some(value), .. }) => {
                let inner = value.as_await_expr().map_or(&**value, |awaited| &awaited.value);
                if let Expr::Yield(ast::ExprYield { value: Some(yielded), .. }) = inner {
                    self.push(range, StatementKind::Return, Vec::new(), vec![yielded.range()]);
                } else {
                    // `parts.append(x)` may put x into parts.
                    let receiver = inner.as_call_expr().and_then(|call| call.func.as_attribute_expr());
                    let targets = receiver.map(|method| variable(&chain(&method.value)).to_owned());
                    self.push(range, StatementKind::Expression, targets.into_iter().collect(), vec![inner.range()]);
                }
            }
            Stmt::If(branch) => {
                self.condition(&branch.test);
                branch
                    .elif_else_clauses
                    .iter()
                    .filter_map(|clause| clause.test.as_ref())
                    .for_each(|test| self.condition(test));
            }
            Stmt::While(ast::StmtWhile { test, .. })
            | Stmt::Assert(ast::StmtAssert { test, .. })
            | Stmt::Match(ast::StmtMatch { subject: test, .. }) => self.condition(test),
            Stmt::Import(import) => {
                self.import(import);
                self.push(range, StatementKind::Import, Vec::new(), Vec::new());
            }
            Stmt::ImportFrom(import) => {
                self.import_from(import);
                self.push(range, StatementKind::Import, Vec::new(), Vec::new());
            }
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn visit_pattern(&mut self, pattern: &'a ast::Pattern) {
        let outer = std::mem::replace(&mut self.in_condition, true);
        ast::visitor::walk_pattern(self, pattern);
        self.in_condition = outer;
    }

    fn visit_interpolated_string_element(&mut self, element: &'a InterpolatedStringElement) {
        let outer = std::mem::replace(&mut self.in_condition, false);
        ast::visitor::walk_interpolated_string_element(self, element);
        self.in_condition = outer;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let range = expression.range();
        let was_in_condition = self.in_condition;
        match expression {
            Expr::Call(call) => {
                self.call(call);
                let tests = ["startswith", "endswith", "match", "fullmatch", "search", "split", "partition"];
                self.in_condition |=
                    call.func.as_attribute_expr().is_some_and(|method| tests.contains(&method.attr.as_str()));
            }
            Expr::Compare(compared) => {
                self.in_condition = true;
                if let ([CmpOp::Eq | CmpOp::NotEq], [right]) = (&*compared.ops, &*compared.comparators) {
                    self.module.equalities.push([compared.left.range(), right.range()]);
                }
            }
            Expr::Name(ast::ExprName { ctx, .. }) | Expr::Attribute(ast::ExprAttribute { ctx, .. })
                if ctx.is_load() =>
            {
                self.module.references.push(Reference { range, chain: chain(expression), scope: self.scope });
            }
            Expr::Subscript(subscript) => {
                if let Expr::StringLiteral(key) = &*subscript.slice {
                    self.constant(key.range(), key.value.to_str().to_owned(), Some(chain(&subscript.value)));
                    return self.visit_expr(&subscript.value);
                }
            }
            Expr::Named(named) => {
                let target = chain(&named.target);
                self.bind(&target, Binding::Unknown);
                if let Some(statement) = self.module.statements.iter_mut().rfind(|one| one.range.contains_range(range))
                {
                    statement.targets.push(target);
                }
            }
            Expr::StringLiteral(literal) => self.constant(range, literal.value.to_str().to_owned(), None),
            _ => {}
        }
        if self.depth < DEEPEST {
            self.depth += 1;
            walk_expr(self, expression);
            self.depth -= 1;
        }
        self.in_condition = was_in_condition;
    }
}

/// An expression as a dotted name, with `()` for a call, `[]` for a subscript and `?` for anything else.
fn chain(mut expression: &Expr) -> String {
    let mut parts = Vec::new();
    while parts.len() < 32 {
        expression = match expression {
            Expr::Name(name) => return parts.into_iter().chain([name.id.as_str()]).rev().collect(),
            Expr::Attribute(attribute) => {
                parts.extend([attribute.attr.as_str(), "."]);
                &attribute.value
            }
            Expr::Call(call) => {
                parts.push("()");
                &call.func
            }
            Expr::Subscript(subscript) => {
                parts.push("[]");
                &subscript.value
            }
            Expr::Await(awaited) => &awaited.value,
            // A path joined with `/` is still a path.
            Expr::BinOp(joined) if joined.op == Operator::Div => {
                parts.push("");
                &joined.left
            }
            _ => break,
        };
    }
    parts.into_iter().chain(["?"]).rev().collect()
}

/// The variable that a chain starts from.
pub fn variable(chain: &str) -> &str {
    let skipped = if chain.starts_with("self.") { "self.".len() } else { 0 };
    chain[skipped..].find(['.', '(', '[']).map_or(chain, |end| &chain[..skipped + end])
}
