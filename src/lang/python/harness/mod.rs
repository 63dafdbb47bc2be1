//! Renders a spec as an Atheris program.

pub mod by_model;
mod read;
mod render;

pub use read::read;
pub use render::render;

use crate::domain::{Author, Harness, OracleSpec, Record, Stage};

pub fn generate(
    record: &Record,
    spec: &OracleSpec,
    by_rules: Option<&OracleSpec>,
    replace_edits: bool,
    time: &str,
) -> Harness {
    let mut harness = record.harness.clone().unwrap_or_default();
    let is_edited = record.harness.as_ref().is_some_and(Harness::is_edited);
    if is_edited {
        harness.remember(Author::Analyst, None, spec, time);
    }
    if !is_edited || replace_edits {
        let text = render(&record.finding, spec);
        let model = record.departures().last().filter(|_| by_rules != Some(spec)).map(|(_, one)| one.model.clone());
        // The rules' version goes just before a model's, so that the newest diff is the one between them.
        if let Some(by_rules) = by_rules.filter(|_| model.is_some() && (is_edited || text != harness.text)) {
            harness.text = render(&record.finding, by_rules);
            harness.remember(Author::Rules, None, by_rules, time);
        }
        harness.text = text;
        harness.remember(if model.is_some() { Author::Model } else { Author::Rules }, model, spec, time);
    }
    harness.history.basis = record.basis(Stage::Harness);
    harness
}

pub fn syntax_error(text: &str) -> Option<String> {
    super::source::Module::parse("", text.to_owned(), String::new()).syntax_error
}
