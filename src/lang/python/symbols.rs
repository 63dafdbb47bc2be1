//! Finds a name in Python source, for the agent.

use super::source::{Module, Project, StatementKind};
use crate::checkout::Tree;
use crate::checkout::excerpts::{MAX_DEFINITIONS, MAX_LINE_LENGTH, MAX_LINES, listed, numbered};
use crate::domain::text::abridged;
use crate::llm::agent::Symbols;

impl Symbols for Project {
    fn tree(&self) -> &Tree {
        &self.tree
    }

    fn definitions(&self, name: &str) -> Result<String, String> {
        let name = name.trim().rsplit(':').next().unwrap_or_default();
        let found = |name| self.modules.iter().flat_map(|module| definitions_in(module, name)).collect::<Vec<_>>();
        // `module.function` and `self.method` are found by their last part.
        let mut all = found(name);
        if all.is_empty() {
            all = found(name.rsplit('.').next().unwrap_or(name));
        }
        let shown = |(position, (module, first, last)): (usize, (&Module, u32, u32))| {
            let code = if position < MAX_DEFINITIONS {
                numbered(&module.text, first, last.min(first + MAX_LINES / 2))
            } else {
                String::new()
            };
            format!("{}:{first}-{last}\n{code}", module.file).trim_end().to_owned()
        };
        match all.is_empty() {
            true => Err(format!("the checkout defines no `{}`", abridged(name, 80))),
            false => Ok(listed(all.into_iter().enumerate().map(shown).collect())),
        }
    }

    /// By the word, since what the rules missed is most often a name in a string.
    fn references(&self, name: &str) -> Result<String, String> {
        let word = name.trim().rsplit([':', '.']).next().unwrap_or_default();
        let mut lines = Vec::new();
        for (index, module) in self.modules.iter().enumerate().filter(|_| !word.is_empty()) {
            let is_in_word = |one: char| one.is_alphanumeric() || one == '_';
            let stands_alone = |(at, _): &(usize, &str)| {
                !module.text[..*at].ends_with(is_in_word) && !module.text[at + word.len()..].starts_with(is_in_word)
            };
            let written = module.text.match_indices(word).filter(stands_alone).map(|(at, _)| (at as u32).into());
            // These include its uses under another name.
            let aliased = self.mentions(word).filter(|(own, _)| *own == index).map(|(_, one)| one.range.start());
            let numbers: std::collections::BTreeSet<_> = written.chain(aliased).map(|at| module.line_of(at)).collect();
            let line =
                |number| format!("{}:{number}: {}", module.file, abridged(module.line_text(number), MAX_LINE_LENGTH));
            lines.extend(numbers.into_iter().map(line));
        }
        if lines.is_empty() { Err(format!("nothing mentions `{}`", abridged(word, 80))) } else { Ok(listed(lines)) }
    }
}

fn definitions_in<'a>(module: &'a Module, name: &str) -> Vec<(&'a Module, u32, u32)> {
    let scopes = module.scopes.iter().skip(1).filter(|scope| scope.name == name || scope.qualified == name);
    let assigned = module.statements_of(0).filter(|one| one.kind == StatementKind::Assign);
    let globals = assigned.filter(|one| one.targets.iter().any(|target| target == name));
    let ranges = scopes.map(|scope| scope.range).chain(globals.map(|statement| statement.range));
    ranges.map(|range| (module, module.line_of(range.start()), module.line_of(range.end()))).collect()
}
