//! The code that a scanner pointed at.

use std::ops::RangeInclusive;

use ruff_text_size::TextRange;

use super::module::{Call, MODULE_SCOPE, Module, ScopeId, Statement, StatementKind};
use super::project::Project;
use crate::domain::Region;

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub project: &'a Project,
    pub module: usize,
    pub range: TextRange,
    pub function: ScopeId,
    pub(super) has_columns: bool,
}

impl<'a> Place<'a> {
    pub fn new(project: &'a Project, file: &str, region: Region) -> Option<Self> {
        let index = project.module_index(file)?;
        let module = &project.modules[index];
        let mut range = module.range_of(region)?;
        let mut function = module.function_at(module.code_start(region.line)?);
        // A region that starts with what a function uses, and ends in that function, is about the function.
        if function == MODULE_SCOPE && region.end_line > region.line {
            function = module.function_at(range.end());
            range = range.intersect(module.scopes[function].range).unwrap_or(range);
        }
        let scope = &module.scopes[function];
        // A finding on a `def` line or a decorator is about the whole function.
        if function != MODULE_SCOPE && range.end() <= scope.body_start {
            range = TextRange::new(scope.body_start, scope.range.end());
        }
        Some(Self { project, module: index, range, function, has_columns: region.columns.is_some() })
    }

    pub fn source(&self) -> &'a Module {
        &self.project.modules[self.module]
    }

    /// The flagged function's qualified name and lines.
    pub fn function(&self) -> Option<(&'a str, RangeInclusive<u32>)> {
        let scope = &self.source().scopes[self.function];
        (self.function != MODULE_SCOPE).then(|| (scope.qualified.as_str(), self.source().lines_of(scope.range)))
    }

    /// The code after each of its `return`s, if there is any.
    pub fn returned_values(&self) -> Option<Vec<Option<&'a str>>> {
        let module = self.source();
        let returns = module.statements_of(self.function).filter(|statement| statement.kind == StatementKind::Return);
        (self.function != MODULE_SCOPE)
            .then(|| returns.map(|one| one.values.first().map(|value| &module.text[*value])).collect())
    }

    pub(super) fn overlaps(&self, other: TextRange) -> bool {
        other.intersect(self.range).is_some_and(|shared| !shared.is_empty())
    }

    pub fn statements(&self) -> Vec<&'a Statement> {
        let all = &self.source().statements;
        let first = all.partition_point(|one| one.range.end() <= self.range.start());
        all[first..].iter().take_while(|one| one.range.start() < self.range.end()).collect()
    }

    /// Calls that hold the place or lie in it. Those whose arguments vary come first, then the innermost that holds it.
    pub(super) fn calls(&self) -> Vec<&'a Call> {
        let module = self.source();
        let in_statements = self.statements().into_iter().flat_map(|statement| module.calls_in(statement.range));
        let mut calls: Vec<_> = in_statements.filter(|call| self.overlaps(call.range)).collect();
        calls.sort_by_key(|call| {
            let holds = self.has_columns && call.range.contains_range(self.range);
            let varies = call.arguments.iter().any(|argument| module.reads(argument.range).next().is_some());
            (!holds, if holds { u32::from(call.range.len()) } else { u32::from(!varies) })
        });
        calls
    }
}
