//! The harness of a finding in C. Once written it stays, since runs repair it, until it no longer fits the library.

use super::source::Library;
use super::synthesis::{aimed_at, drafts, recognised, render};
use crate::domain::{Author, Entry, Harness, OracleSpec, Record, Stage};

pub fn generate(record: &Record, spec: &OracleSpec, library: &Library, replace_edits: bool, time: &str) -> Harness {
    let before = record.harness.as_ref();
    let generated =
        before.and_then(|harness| harness.history.revisions.iter().rfind(|revision| revision.by != Author::Analyst));
    let is_current = before.is_some_and(|harness| harness.history.basis == record.basis(Stage::Harness));
    let goal = spec.sink.sites.first().and_then(|site| library.definition_at(&site.file, site.span[0]));
    let stays = generated.filter(|revision| {
        revision.by == Author::Model
            || (goal.is_none() || (is_current && !replace_edits)) && recognised(library, &revision.harness).is_some()
    });
    let by_rules = || {
        let named = match (&record.decisions.current.entry, spec.entries.first()) {
            (Some(_), Some(Entry::Function { target, .. })) => target.rsplit(':').next(),
            _ => None,
        };
        let same_name = || drafts(library).into_iter().find(|draft| draft.name == spec.sink.name);
        goal.map_or_else(same_name, |goal| aimed_at(library, goal, named)).map(|design| (render(&design), None))
    };
    let keeps_edit = before.is_some_and(Harness::is_edited) && !replace_edits;
    let written = stays.map(|revision| (revision.harness.clone(), revision.model.clone())).or_else(by_rules);
    record.revised_harness(spec, written.filter(|_| !keeps_edit), time)
}
