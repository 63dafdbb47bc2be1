//! Renders a spec as an Atheris program, and keeps every version of it.

pub mod by_model;
mod read;
mod render;

pub use read::read;
pub use render::render;

use crate::domain::{Author, Harness, Language, OracleSpec, Record, Revision, Stage};

/// The first revision and the latest ones are kept, and every edit by the analyst.
const MOST_GENERATED_REVISIONS: usize = 20;

/// The harness for the record's spec. An edited one stays unless `replace_edits`; either way the edit is in the history.
/// `by_rules` is the spec that the rules alone would have made, where a model has had a say.
pub fn generate(
    record: &Record,
    spec: &OracleSpec,
    by_rules: Option<&OracleSpec>,
    replace_edits: bool,
    time: &str,
) -> Harness {
    let mut harness = record.harness.clone().unwrap_or(Harness { text: String::new(), history: Default::default() });
    let is_edited = record.harness.as_ref().is_some_and(Harness::is_edited);
    if is_edited {
        remember(&mut harness, Author::Analyst, None, spec, time);
    }
    if !is_edited || replace_edits {
        let text = render(&record.finding, spec);
        let model = record.departures().last().filter(|_| by_rules != Some(spec)).map(|(_, one)| one.model.clone());
        // The rules' version goes just before a model's, so that the newest diff is the one between them.
        if let Some(by_rules) = by_rules.filter(|_| model.is_some() && (is_edited || text != harness.text)) {
            harness.text = render(&record.finding, by_rules);
            remember(&mut harness, Author::Rules, None, by_rules, time);
        }
        harness.text = text;
        remember(&mut harness, if model.is_some() { Author::Model } else { Author::Rules }, model, spec, time);
    }
    harness.history.basis = record.basis(Stage::Harness);
    harness
}

pub fn remember(harness: &mut Harness, by: Author, model: Option<String>, spec: &OracleSpec, time: &str) {
    let spec = serde_json::to_string_pretty(spec).unwrap_or_default();
    let revisions = &mut harness.history.revisions;
    if revisions.last().is_some_and(|last| last.harness == harness.text && (by == Author::Analyst || last.spec == spec))
    {
        return;
    }
    revisions.push(Revision { time: time.to_owned(), by, model, harness: harness.text.clone(), spec });
    let generated: Vec<_> = (0..revisions.len()).filter(|index| revisions[*index].by != Author::Analyst).collect();
    if generated.len() > MOST_GENERATED_REVISIONS {
        revisions.remove(generated[1]);
    }
}

/// Why the harness does not compile. For C, only its run can tell.
pub fn syntax_error(harness: &Harness) -> Option<String> {
    if harness.language() == Language::C {
        return None;
    }
    crate::lang::python::source::Module::parse("", harness.text.clone(), String::new()).syntax_error
}
