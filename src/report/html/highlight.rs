//! Splits a line of code into pieces, each with a class of the page's style.

use std::collections::HashMap;
use std::sync::LazyLock;

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};

/// A longer line is generated, and can take a grammar minutes.
const MAX_LINE_LENGTH: usize = 500;
/// The first that fits the innermost scope counts.
const CLASSES: [(&str, &str); 9] = [
    ("comment", "comment"),
    ("string", "string"),
    ("constant", "constant"),
    ("keyword.operator", ""),
    ("keyword", "keyword"),
    ("storage", "keyword"),
    ("entity.name", "function"),
    ("variable.function", "function"),
    ("support.function", "function"),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

type Pieces = Vec<(&'static str, String)>;

/// Findings share many lines, so each is parsed once.
#[derive(Default)]
pub struct Highlighter(HashMap<String, Pieces>);

impl Highlighter {
    pub fn line(&mut self, code: &str, ending: &str) -> Pieces {
        self.0
            .entry(code.to_owned())
            .or_insert_with(|| pieces(code, ending).unwrap_or_else(|| vec![("", code.into())]))
            .clone()
    }
}

fn pieces(code: &str, ending: &str) -> Option<Pieces> {
    let syntax = SYNTAXES.find_syntax_by_extension(ending).filter(|_| code.len() <= MAX_LINE_LENGTH)?;
    let line = format!("{code}\n");
    let operations = ParseState::new(syntax).parse_line(&line, &SYNTAXES).ok()?;
    let (mut scopes, mut pieces) = (ScopeStack::new(), Pieces::new());
    for (text, operation) in ScopeRegionIterator::new(&operations, &line) {
        scopes.apply(operation).ok()?;
        let mut names = scopes.as_slice().iter().rev().map(|scope| scope.build_string());
        let found = names.find_map(|name| CLASSES.iter().find(|(start, _)| name.starts_with(start)));
        let (class, text) = (found.map_or("", |(_, class)| class), text.trim_end_matches('\n'));
        match pieces.last_mut() {
            Some((last, joined)) if *last == class => joined.push_str(text),
            _ if text.is_empty() => {}
            _ => pieces.push((class, text.to_owned())),
        }
    }
    Some(pieces)
}
