//! The fourth stage: writes the program that tests a spec.

use crate::domain::{Harness, Language, OracleSpec, Record};
use crate::lang::{Codebase, c, python};

/// An edited harness stays unless `replace_edits`; either way the edit is in the history.
/// `by_rules` is the spec that the rules alone would have made, where a model has had a say.
pub fn generate(
    record: &Record,
    spec: &OracleSpec,
    by_rules: Option<&OracleSpec>,
    codebase: &Codebase,
    replace_edits: bool,
    time: &str,
) -> Harness {
    match codebase {
        Codebase::Python(_) => python::harness::generate(record, spec, by_rules, replace_edits, time),
        Codebase::C(project) => c::harness::generate(record, spec, &project.library, replace_edits, time),
    }
}

/// Why the record's harness does not compile, where that is known before it is run.
pub fn syntax_error(record: &Record) -> Option<String> {
    match record.language {
        Language::Python => python::harness::syntax_error(&record.harness.as_ref()?.text),
        Language::C => None,
    }
}
