//! Renders a spec as an Atheris program, and keeps every version of it.

mod render;

pub use render::render;

use crate::model::{Author, Harness, OracleSpec, Record, Revision, Stage};

/// The first revision and the latest ones are kept, and every edit by the analyst.
const MOST_GENERATED_REVISIONS: usize = 20;

/// The harness for the record's spec. An edited one stays unless `replace_edits`; either way the edit is in the history.
pub fn generate(record: &Record, spec: &OracleSpec, replace_edits: bool, time: &str) -> Harness {
    let mut harness = record.harness.clone().unwrap_or(Harness { text: String::new(), history: Default::default() });
    let is_edited = record.harness.as_ref().is_some_and(Harness::is_edited);
    if is_edited {
        remember(&mut harness, Author::Analyst, spec, time);
    }
    if !is_edited || replace_edits {
        harness.text = render(&record.finding, spec);
        remember(&mut harness, Author::Rules, spec, time);
    }
    harness.history.basis = record.basis(Stage::Harness);
    harness
}

fn remember(harness: &mut Harness, by: Author, spec: &OracleSpec, time: &str) {
    let spec = serde_json::to_string_pretty(spec).unwrap_or_default();
    let revisions = &mut harness.history.revisions;
    if revisions.last().is_some_and(|last| last.harness == harness.text && (by == Author::Analyst || last.spec == spec))
    {
        return;
    }
    revisions.push(Revision { time: time.to_owned(), by, harness: harness.text.clone(), spec });
    let generated: Vec<_> = (0..revisions.len()).filter(|index| revisions[*index].by != Author::Analyst).collect();
    if generated.len() > MOST_GENERATED_REVISIONS {
        revisions.remove(generated[1]);
    }
}

/// Why the harness does not compile.
pub fn syntax_error(harness: &Harness) -> Option<String> {
    crate::source::Module::parse("", harness.text.clone(), String::new()).syntax_error
}
