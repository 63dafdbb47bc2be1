//! One Python file, flattened into lists that are searched by position.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use ruff_python_ast::{Expr, PythonVersion, UnaryOp};
use ruff_python_parser::{Mode, ParseOptions, parse_expression, parse_unchecked};
use ruff_text_size::{TextRange, TextSize};

use super::walker;
use crate::domain::{Region, Site};

pub const OLDEST_PYTHON_MINOR: u8 = 9;
pub const NEWEST_PYTHON_MINOR: u8 = 14;

pub type ScopeId = usize;
pub const MODULE_SCOPE: ScopeId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Module,
    Class,
    Function,
}

#[derive(Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    /// With the classes and functions around it.
    pub qualified: String,
    pub parent: ScopeId,
    /// Decorators included.
    pub range: TextRange,
    pub body_start: TextSize,
    pub parameters: Vec<String>,
    pub decorators: Vec<TextRange>,
    pub bases: Vec<String>,
}

#[derive(Debug)]
pub struct Argument {
    pub keyword: Option<String>,
    pub range: TextRange,
    pub literal: Option<String>,
    pub is_starred: bool,
}

#[derive(Debug)]
pub struct Call {
    pub range: TextRange,
    pub callee: TextRange,
    /// The callee as written, such as `db.cursor().execute`.
    pub chain: String,
    pub arguments: Vec<Argument>,
    pub scope: ScopeId,
}

/// A name or attribute that is read.
#[derive(Debug)]
pub struct Reference {
    pub range: TextRange,
    pub chain: String,
    pub scope: ScopeId,
}

#[derive(Debug)]
pub struct Constant {
    pub range: TextRange,
    pub text: String,
    pub is_in_condition: bool,
    /// What it subscripts, if it is a key.
    pub key_of: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// Gives its targets a new value.
    Assign,
    /// Adds to its targets.
    Update,
    Return,
    Import,
    Condition,
    Expression,
}

/// A simple statement, or the header of a compound one.
#[derive(Debug)]
pub struct Statement {
    pub range: TextRange,
    pub kind: StatementKind,
    pub scope: ScopeId,
    /// The suite that holds it.
    pub block: TextRange,
    pub targets: Vec<String>,
    pub values: Vec<TextRange>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    Import(String),
    Definition(ScopeId),
    /// Assigned from this chain, in this scope.
    Value(String, ScopeId),
    Unknown,
}

#[derive(Debug, Default)]
pub struct Module {
    pub file: String,
    pub text: String,
    pub digest: String,
    pub syntax_error: Option<String>,
    pub least_python_minor: u8,
    pub scopes: Vec<Scope>,
    /// Each of these lists is in source order.
    pub calls: Vec<Call>,
    pub references: Vec<Reference>,
    pub constants: Vec<Constant>,
    pub statements: Vec<Statement>,
    /// The two sides of each `==` and `!=`.
    pub equalities: Vec<[TextRange; 2]>,
    pub bindings: HashMap<(ScopeId, String), Binding>,
    /// Every module that it imports, anywhere.
    pub imports: Vec<String>,
    pub star_imports: Vec<String>,
    pub(super) line_starts: Vec<TextSize>,
}

impl Call {
    pub fn name(&self) -> &str {
        last_name(&self.chain)
    }

    pub fn argument(&self, position: Option<u32>, keyword: Option<&str>) -> Option<&Argument> {
        let by_keyword = self.arguments.iter().find(|one| keyword.is_some() && one.keyword.as_deref() == keyword);
        by_keyword.or_else(|| self.arguments.iter().filter(|one| one.keyword.is_none()).nth(position? as usize))
    }
}

/// Whether `ast.literal_eval` would take the code.
pub fn is_literal(code: &str) -> bool {
    fn check(expression: &Expr) -> bool {
        match expression {
            Expr::List(list) => list.iter().all(check),
            Expr::Tuple(tuple) => tuple.iter().all(check),
            Expr::Dict(members) => {
                members.iter().all(|item| item.key.as_ref().is_some_and(check) && check(&item.value))
            }
            Expr::UnaryOp(signed) => signed.op == UnaryOp::USub && signed.operand.is_number_literal_expr(),
            other => other.is_literal_expr(),
        }
    }
    code.len() < 1000 && parse_expression(code).is_ok_and(|parsed| check(parsed.expr()))
}

pub fn last_name(chain: &str) -> &str {
    chain.rsplit('.').next().unwrap_or(chain)
}

impl Module {
    pub fn parse(file: &str, text: String, digest: String) -> Self {
        let ends = text.match_indices('\n').map(|(at, _)| TextSize::new(at as u32 + 1));
        let line_starts = [TextSize::new(0)].into_iter().chain(ends).collect();
        let mut module = Self { file: file.to_owned(), digest, line_starts, ..Self::default() };
        let parse_for = |minor| {
            let options = ParseOptions::from(Mode::Module).with_target_version(PythonVersion { major: 3, minor });
            parse_unchecked(&text, options)
        };
        let parsed = parse_for(OLDEST_PYTHON_MINOR);
        module.least_python_minor = OLDEST_PYTHON_MINOR;
        if !parsed.unsupported_syntax_errors().is_empty() {
            let fits = |minor: &u8| parse_for(*minor).unsupported_syntax_errors().is_empty();
            module.least_python_minor =
                (OLDEST_PYTHON_MINOR + 1..=NEWEST_PYTHON_MINOR).find(fits).unwrap_or(OLDEST_PYTHON_MINOR);
        }
        module.syntax_error = parsed
            .errors()
            .first()
            .map(|error| format!("line {}: {}", module.line_of(error.location.start()), error.error));
        let body = parsed.syntax().as_module().map_or(&[][..], |tree| &tree.body);
        walker::flatten(&mut module, body, TextSize::of(text.as_str()));
        module.text = text;
        module
    }

    pub fn line_of(&self, offset: TextSize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn line_count(&self) -> u32 {
        self.line_of(TextSize::of(self.text.trim_end()))
    }

    pub fn line_range(&self, line: u32) -> Option<TextRange> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        let end = self
            .line_starts
            .get(line as usize)
            .map_or(TextSize::of(self.text.as_str()), |next| next - TextSize::new(1));
        Some(TextRange::new(start, end))
    }

    /// Where the line's text begins, after its indentation.
    pub fn code_start(&self, line: u32) -> Option<TextSize> {
        self.line_range(line).map(|range| range.end() - TextSize::of(self.text[range].trim_start()))
    }

    pub fn line_text(&self, line: u32) -> &str {
        self.line_range(line).map_or("", |range| self.text[range].trim())
    }

    pub fn range_of(&self, region: Region) -> Option<TextRange> {
        let first = self.line_range(region.line)?;
        let last = self.line_range(region.end_line.clamp(region.line, self.line_count().max(region.line)))?;
        let at_column = |line: TextRange, column: u32| {
            let mut units = 1;
            let before = self.text[line].chars().take_while(|character| {
                units += character.len_utf16() as u32;
                units <= column
            });
            line.start() + before.map(TextSize::of).sum::<TextSize>()
        };
        let columns = region.columns.map(|(start, end)| (at_column(first, start), at_column(last, end)));
        Some(
            columns
                .filter(|(start, end)| start < end)
                .map_or(first.cover(last), |(start, end)| TextRange::new(start, end)),
        )
    }

    fn site(&self, range: TextRange, callee: Option<String>) -> Site {
        let position = |offset| {
            let line = self.line_of(offset);
            (line, u32::from(offset - self.line_starts[line as usize - 1]))
        };
        let (start, end) = (position(range.start()), position(range.end()));
        Site { file: self.file.clone(), span: [start.0, start.1, end.0, end.1], callee }
    }

    pub fn call_site(&self, call: &Call) -> Site {
        self.site(call.range, Some(self.text[call.callee].split_whitespace().collect::<Vec<_>>().join(" ")))
    }

    pub fn value_site(&self, range: TextRange) -> Site {
        self.site(range, None)
    }

    pub fn range_of_site(&self, site: &Site) -> Option<TextRange> {
        let offset = |line, column| Some(self.line_range(line)?.start() + TextSize::new(column));
        let (start, end) = (offset(site.span[0], site.span[1])?, offset(site.span[2], site.span[3])?);
        (start <= end).then(|| TextRange::new(start, end))
    }

    pub(super) fn lines_of(&self, range: TextRange) -> RangeInclusive<u32> {
        self.line_of(range.start())..=self.line_of(range.end())
    }

    /// Those of the statement that the line belongs to, or the line alone.
    pub fn lines_of_statement(&self, line: u32) -> RangeInclusive<u32> {
        let statement = self.code_start(line).and_then(|start| self.statement_at(start));
        statement.map_or(line..=line, |statement| self.lines_of(statement.range))
    }

    pub fn lines_of_function(&self, qualified: &str) -> Option<RangeInclusive<u32>> {
        self.scopes.iter().find(|scope| scope.qualified == qualified).map(|scope| self.lines_of(scope.range))
    }

    pub fn lines_calling<'a>(&'a self, callee: &'a str) -> impl Iterator<Item = u32> {
        self.calls
            .iter()
            .filter(move |call| &self.text[call.callee] == callee)
            .map(|call| self.line_of(call.range.start()))
    }

    /// Whether the code runs only when the file is run as a script.
    pub fn is_under_main_guard(&self, offset: TextSize) -> bool {
        let mut above = (1..=self.line_of(offset)).rev().filter_map(|line| Some(&self.text[self.line_range(line)?]));
        above
            .find(|text| text.starts_with(|first: char| first.is_alphabetic()))
            .is_some_and(|text| text.starts_with("if") && text.contains("__main__"))
    }

    /// Those in `__all__`, if it has one.
    pub fn exported_names(&self) -> Option<Vec<&str>> {
        self.bindings.get(&(MODULE_SCOPE, "__all__".to_owned()))?;
        let lists = self.statements_of(MODULE_SCOPE).filter(|one| one.targets.iter().any(|name| name == "__all__"));
        Some(lists.flat_map(|one| self.constants_in(one.range)).map(|name| name.text.as_str()).collect())
    }

    /// The innermost function around the offset, or the module.
    pub fn function_at(&self, offset: TextSize) -> ScopeId {
        let holds = |scope: &Scope| scope.kind == ScopeKind::Function && scope.range.contains_inclusive(offset);
        self.scopes.iter().rposition(holds).unwrap_or(MODULE_SCOPE)
    }

    pub fn calls_in(&self, range: TextRange) -> impl Iterator<Item = &Call> {
        within(&self.calls, range, |call| call.range)
    }

    pub fn constants_in(&self, range: TextRange) -> impl DoubleEndedIterator<Item = &Constant> {
        within(&self.constants, range, |constant| constant.range)
    }

    pub fn references_in(&self, range: TextRange) -> impl Iterator<Item = &Reference> {
        within(&self.references, range, |reference| reference.range)
    }

    pub fn call_spanning(&self, range: TextRange) -> Option<&Call> {
        self.calls_in(range).find(|call| call.range == range)
    }

    /// The strings in a keyword argument of that name, or in the global that it names.
    pub fn strings_given_to(&self, keyword: &str) -> Vec<String> {
        let given =
            self.calls.iter().filter_map(|call| call.argument(None, Some(keyword))).map(|argument| argument.range);
        let ranges = given.flat_map(|range| {
            let assigns_it =
                move |one: &&Statement| self.reads(range).any(|name| one.targets.iter().any(|target| target == name));
            self.statements.iter().filter(assigns_it).map(|statement| statement.range).chain([range])
        });
        let lists = ranges.filter(|range| self.calls_in(*range).next().is_none());
        lists.flat_map(|range| self.constants_in(range)).map(|constant| constant.text.clone()).collect()
    }

    /// The variables that the range reads. An attribute of `self` counts as one.
    pub fn reads(&self, range: TextRange) -> impl Iterator<Item = &str> {
        let is_variable =
            |chain: &&str| *chain != "self" && !chain.strip_prefix("self.").unwrap_or(chain).contains(['.', '(']);
        self.references_in(range).map(|reference| reference.chain.as_str()).filter(is_variable)
    }

    pub fn statements_of(&self, scope: ScopeId) -> impl DoubleEndedIterator<Item = &Statement> {
        within(&self.statements, self.scopes[scope].range, |one| one.range).filter(move |one| one.scope == scope)
    }

    pub fn statement_at(&self, offset: TextSize) -> Option<&Statement> {
        let after = self.statements.partition_point(|one| one.range.start() <= offset);
        self.statements[..after].last().filter(|one| one.range.contains_inclusive(offset))
    }
}

fn within<T>(items: &[T], range: TextRange, range_of: fn(&T) -> TextRange) -> impl DoubleEndedIterator<Item = &T> {
    let first = items.partition_point(|item| range_of(item).start() < range.start());
    let last = items.partition_point(|item| range_of(item).start() <= range.end());
    items[first..last.max(first)].iter().filter(move |item| range.contains_range(range_of(item)))
}
