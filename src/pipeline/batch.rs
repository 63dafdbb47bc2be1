//! Hears a batch of jobs, and stores what they show as soon as they show it.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::advisor::past_repairs::PastRepairs;
use super::fuzzing::Mode;
use super::sharing::Waiting;
use super::{Emit, Event, Pipeline, PipelineError, edits};
use crate::checkout::Tree;
use crate::config::RunSettings;
use crate::domain::{Entry, Job, JobEvent, JobOutput, Outcome, Record, RunResult, Stage, StoredRun, Violation};
use crate::lang::Codebase;
use crate::lang::python::harness;
use crate::stages::fuzz::{self, Steering};

pub(super) struct Batch<'a> {
    pub pipeline: &'a Pipeline,
    pub codebase: Codebase,
    pub source_digest: String,
    /// Taken when the jobs were made, so that an edit during a long run makes its results stale.
    pub file_digests: HashMap<String, Option<String>>,
    pub startup_digest: Option<String>,
    pub mode: Mode,
    pub settings: &'a RunSettings,
    pub steering: &'a Steering,
    pub emit: Emit<'a>,
    pub records: Mutex<HashMap<String, Record>>,
    /// Findings that the agent is still to try. They have not been reported as finished.
    pub broken: Mutex<Vec<Record>>,
    /// Findings that the agent has been given, so that none goes round twice.
    pub repaired: Mutex<HashSet<String>>,
    pub waiting: Mutex<Waiting>,
    pub past_repairs: PastRepairs,
    pub failure: Mutex<Option<PipelineError>>,
}

impl Batch<'_> {
    /// The rest of the batch goes on, and the first failure is reported at its end.
    pub fn fail(&self, failure: impl Into<PipelineError>) {
        if let Ok(mut first) = self.failure.lock() {
            first.get_or_insert(failure.into());
        }
    }

    pub fn record(&self, target_id: &str) -> Option<Record> {
        self.records.lock().ok()?.get(target_id).cloned()
    }

    pub fn remember(&self, record: Record) {
        if let Ok(mut records) = self.records.lock() {
            records.insert(record.finding.target_id.clone(), record);
        }
    }

    /// Reports the finding as finished, unless the agent is to try it first.
    pub fn conclude(&self, record: Record) {
        match self.wants_repair(&record).then(|| self.broken.lock().ok()).flatten() {
            Some(mut broken) => broken.push(record),
            None => (self.emit)(Event::Finished(Box::new(record))),
        }
    }

    /// `is_whole` is false while the search may still add to the result.
    pub fn store(&self, job: &Job, mut output: JobOutput, is_whole: bool, shared_from: Option<&str>) -> Option<Record> {
        let mut records = self.records.lock().ok()?;
        let record = records.get_mut(&job.target_id)?;
        note_models_texts(record, &mut output.result);
        let functions = edits::functions_run(&self.codebase, record, &output);
        if let Some(text) =
            output.repaired_harness.filter(|_| record.harness.as_ref().is_some_and(|own| !own.is_edited()))
        {
            let harness = record.revised_harness(&job.spec, Some((text, None)), &super::now());
            self.pipeline.store.save_harness(&job.target_id, &harness).unwrap_or_else(|failure| self.fail(failure));
            record.harness = Some(harness);
        }
        if let Err(failure) = self.write_scenarios_out(record, &output.scenarios) {
            self.fail(failure);
        }
        let anchored = record.finding.context.anchor.iter().flat_map(|anchor| anchor.files.keys().cloned());
        // A saved proof that still holds is not traced again, and rests on the files that it did before.
        let is_replayed = !output.has_every_file && !output.result.violations.is_empty();
        let earlier = record.run.iter().filter(|_| is_replayed).flat_map(|run| run.files.keys().cloned());
        let digest = |file: String| {
            let known = self.file_digests.get(&file).cloned();
            Some((known.unwrap_or_else(|| Tree::digest_of_file(&self.pipeline.source, &file))?, file))
        };
        let is_inside = |file: &String| !file.starts_with('/') && !file.split('/').any(|part| part == "..");
        let is_gone = |saved: &&Violation| output.result.violations.iter().all(|one| one.signature != saved.signature);
        let basis = record.basis(Stage::Fuzz);
        let earlier_coverage = || record.run.as_ref().filter(|run| run.basis == basis)?.coverage.clone();
        let run = StoredRun {
            former_violations: job.saved.iter().filter(is_gone).cloned().collect(),
            is_fixed: output.result.violations.is_empty() && record.run.as_ref().is_some_and(|run| run.is_fixed),
            conditions: if is_whole { self.conditions(job, output.has_every_file) } else { String::new() },
            files: output
                .files
                .into_iter()
                .filter(is_inside)
                .chain(anchored)
                .chain(earlier)
                .filter_map(digest)
                .map(|(digest, file)| (file, digest))
                .collect(),
            functions,
            proven_spec: match output.result.violations.is_empty() {
                true => record.run.as_ref().and_then(|run| run.proven_spec.clone()),
                false => Some(job.spec.clone()),
            },
            result: output.result,
            coverage: output.coverage.or_else(earlier_coverage),
            basis,
            shared_from: shared_from.map(str::to_owned),
        };
        let store = &self.pipeline.store;
        if let Err(failure) =
            store.save_run(&job.target_id, &run).and_then(|()| store.add_to_corpus(&job.target_id, &output.corpus))
        {
            self.fail(failure);
        }
        if let Some(Err(failure)) = output.attempts.map(|attempts| store.save_attempts(&job.target_id, attempts)) {
            self.fail(failure);
        }
        (record.run, record.source_changed) = (Some(run), false);
        Some(record.clone())
    }

    /// Comes before the run's basis is taken, so that the new text does not make the run stale.
    fn write_scenarios_out(&self, record: &mut Record, scenarios: &[Entry]) -> Result<(), PipelineError> {
        let revised = harness::with_scenarios(record, scenarios, &super::now());
        let Some(revised) = revised.filter(|_| matches!(self.mode, Mode::Search(_))) else { return Ok(()) };
        let target_id = &record.finding.target_id;
        // The analyst may have edited it during the run.
        if self.pipeline.records(std::slice::from_ref(target_id))?.iter().all(|now| now.harness == record.harness) {
            self.pipeline.store.save_harness(target_id, &revised)?;
            record.harness = Some(revised);
        }
        Ok(())
    }

    /// The violations that this job has already reported.
    fn reported(&self, job: &Job) -> Vec<Violation> {
        let records = self.records.lock().ok();
        let run = records.as_ref().and_then(|records| records.get(&job.target_id)?.run.as_ref());
        run.filter(|run| run.result.reason == CUT_SHORT).map(|run| run.result.violations.clone()).unwrap_or_default()
    }
}

fn note_models_texts(record: &Record, result: &mut RunResult) {
    for violation in &result.violations {
        for assumption in record.suggestions().flat_map(|(_, suggestion)| suggestion.assumptions_of(violation)) {
            if !result.assumptions.contains(&assumption) {
                result.assumptions.push(assumption);
            }
        }
    }
}

const CUT_SHORT: &str = "a violation was replayed and judged before the run was interrupted";

impl fuzz::Listener for Batch<'_> {
    fn setting_up(&self, step: String) {
        (self.emit)(Event::SettingUp(step));
    }

    fn event(&self, job: &Job, event: JobEvent) {
        // Stored before it is shown, so that no interruption can lose what the analyst has seen.
        if let JobEvent::Violation(violation) = &event {
            let mut violations = self.reported(job);
            violations.retain(|earlier| earlier.signature != violation.signature);
            violations.push((**violation).clone());
            let assumptions = job.spec.assumptions.iter().chain(&violation.proof.assumptions).cloned().collect();
            let evidence = Some(violation.proof.evidence);
            let result = RunResult {
                evidence,
                violations,
                assumptions,
                ..RunResult::without_run(Outcome::Confirmed, CUT_SHORT)
            };
            self.store(job, result.into(), false, None);
        }
        (self.emit)(Event::Job { target_id: job.target_id.clone(), event });
    }

    fn finished(&self, job: &Job, output: JobOutput, fallback: Option<(&Job, JobOutput)>) {
        let (job, output) = match fallback {
            Some((other, theirs)) if self.falls_back(&job.target_id, &output, &theirs) => (other, theirs),
            _ => (job, output),
        };
        let is_whole = !job.replay_only || (output.result.outcome == Outcome::Confirmed && !job.limits.full_budget);
        if let Some(record) = self.store(job, output, is_whole, None) {
            self.share(&record, job);
            self.conclude(record);
        }
    }
}
