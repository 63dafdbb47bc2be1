//! Spares the longest searches, those that settled nothing, a second run after an edit to a function that they never ran.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::checkout::Tree;
use crate::domain::{Detail, FunctionsRun, JobOutput, Record};
use crate::lang::Codebase;
use crate::lang::python::source::read_modules;

/// With those on the finding's data flow, whether they ran or not.
pub fn functions_run(codebase: &Codebase, record: &Record, output: &JobOutput) -> BTreeMap<String, FunctionsRun> {
    let is_unsettled = matches!(output.result.detail(), Detail::Stopped | Detail::Inconclusive);
    let (Codebase::Python(project), true) = (codebase, is_unsettled && output.has_every_file) else {
        return BTreeMap::new();
    };
    let is_cited = |file: &str| {
        let mut stops = output.attempts.iter().flatten().filter_map(|attempt| attempt.stopped_at());
        record.finding.context.anchor.iter().any(|anchor| anchor.files.contains_key(file))
            || output.result.reason.contains(file)
            || stops.any(|(own, _)| own == file)
    };
    let context = &record.finding.context;
    let sites = context.sink.iter().flat_map(|sink| sink.all_sites()).map(|site| (&site.file, site.span[0]));
    let on_the_way: Vec<_> = sites.chain(context.data_flow.iter().map(|step| (&step.file, step.line))).collect();
    let part = |(file, ran): (&String, &BTreeSet<String>)| {
        let module = project.module(file)?;
        let lines: Vec<_> = on_the_way.iter().filter(|(own, _)| *own == file).map(|(_, line)| *line).collect();
        let names = ran.iter().cloned().chain(module.functions_holding(&lines)).collect();
        Some((file.clone(), module.part(names, is_cited(file))))
    };
    output.functions.iter().filter_map(part).collect()
}

/// Takes back `source_changed` where each edited file has changed only in functions that did not run.
pub fn overlook_other_functions(source: &Path, records: &mut [Record]) {
    let (mut digests, mut modules) = (HashMap::new(), HashMap::new());
    for record in records.iter_mut().filter(|record| record.source_changed) {
        let Some(run) = record.run.as_ref().filter(|run| !run.functions.is_empty()) else { continue };
        record.source_changed = run.files.iter().any(|(file, then)| {
            let now = digests.entry(file.clone()).or_insert_with(|| Tree::digest_of_file(source, file));
            now.as_ref().is_some_and(|now| now != then)
                && run.functions.get(file).is_none_or(|ran| {
                    let read = modules.entry(file.clone()).or_insert_with(|| read_modules(source, &[file]));
                    !read.iter().all(|module| module.still_has(ran))
                })
        });
    }
}
