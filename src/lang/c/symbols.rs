//! Finds a name in C source, for the agent.

use std::path::Path;

use super::source::{Project, is_c, words};
use crate::checkout::excerpts::{self, MAX_DEFINITIONS, MAX_LINE_LENGTH, listed, may_hold_keys};
use crate::checkout::{Tree, read_source};
use crate::domain::text::abridged;
use crate::llm::agent::Symbols;

impl Symbols for Project {
    fn tree(&self) -> &Tree {
        &self.tree
    }

    fn definitions(&self, name: &str) -> Result<String, String> {
        let name = name.trim().rsplit(':').next().unwrap_or_default();
        let found = self.library.definitions.iter().filter(|one| one.name == name).take(MAX_DEFINITIONS);
        let found: Vec<_> =
            found.filter_map(|one| excerpts::read(&self.tree, &one.file, one.lines.0, one.lines.1).ok()).collect();
        // A type or a macro has no body, and is found where it is mentioned.
        if found.is_empty() { self.references(name) } else { Ok(found.concat()) }
    }

    fn references(&self, name: &str) -> Result<String, String> {
        let word = name.trim().rsplit([':', '.']).next().unwrap_or_default();
        let mut lines = Vec::new();
        for file in self.tree.regular_files().filter(|file| is_c(file) && !may_hold_keys(Path::new(file))) {
            let text = read_source(&self.tree.root.join(file)).unwrap_or_default();
            let mentions = text.lines().zip(1..).filter(|(line, _)| words::identifiers(line).any(|one| one == word));
            lines
                .extend(mentions.map(|(line, number)| format!("{file}:{number}: {}", abridged(line, MAX_LINE_LENGTH))));
        }
        if lines.is_empty() { Err(format!("nothing mentions `{}`", abridged(word, 80))) } else { Ok(listed(lines)) }
    }
}
