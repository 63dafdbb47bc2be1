//! Makes jobs of prepared findings, and stores what they show as soon as they show it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Emit, Event, Force, Pipeline, PipelineError};
use crate::config::RunSettings;
use crate::model::{
    JOB_VERSION, Job, JobEvent, JobOutput, Limits, Outcome, Record, RunResult, Stage, StageState, StoredRun, digest_of,
};
use crate::source::{Project, Tree};
use crate::store::StoreError;
use crate::{fuzz, harness, runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Search(Force),
    /// Only the saved violations.
    Replay,
}

struct Batch<'a> {
    pipeline: &'a Pipeline,
    settings: &'a RunSettings,
    records: Mutex<HashMap<String, Record>>,
    failure: Mutex<Option<StoreError>>,
    emit: Emit<'a>,
}

impl Pipeline {
    /// Runs prepared findings. To cancel, drop the future: what has finished is stored.
    pub async fn fuzz(
        &self,
        project: Arc<Project>,
        records: Vec<Record>,
        mode: Mode,
        settings: &RunSettings,
        emit: Emit<'_>,
    ) -> Result<(), PipelineError> {
        self.fuzz_steered(project, records, mode, settings, &fuzz::Steering::new(settings.jobs), emit).await
    }

    /// For a batch that runs beside others, or whose jobs may be withdrawn one by one.
    pub async fn fuzz_steered(
        &self,
        project: Arc<Project>,
        records: Vec<Record>,
        mode: Mode,
        settings: &RunSettings,
        steering: &fuzz::Steering,
        emit: Emit<'_>,
    ) -> Result<(), PipelineError> {
        let source_digest = project.tree.digest();
        let mut jobs = Vec::new();
        let mut unrunnable = Vec::new();
        for record in &records {
            let Some(job) = self.job_for(record, &source_digest, mode, settings) else { continue };
            if mode == Mode::Replay && job.saved.is_empty() {
                return Err(PipelineError::NothingToReplay(record.finding.id.clone()));
            }
            let is_settled = record.state(Stage::Fuzz) == StageState::Done
                && record.run.as_ref().is_some_and(|run| run.conditions == conditions(&job, settings));
            match record.harness.as_ref().and_then(harness::syntax_error).filter(|_| mode != Mode::Replay) {
                Some(error) => unrunnable.push((job, error)),
                None if is_settled && matches!(mode, Mode::Search(force) if !force.covers(Stage::Fuzz)) => {}
                None => jobs.push(job),
            }
        }
        let queued = jobs.iter().chain(unrunnable.iter().map(|(job, _)| job));
        emit(Event::Queued(queued.map(|job| job.target_id.clone()).collect()));
        let records = records.into_iter().map(|record| (record.finding.target_id.clone(), record)).collect();
        let batch = Batch { pipeline: self, settings, records: Mutex::new(records), failure: Mutex::default(), emit };
        for (job, error) in unrunnable {
            let reason =
                format!("the harness does not compile ({error}); mend it, or make it afresh with `harness --force`");
            fuzz::Listener::finished(&batch, &job, RunResult::blocked(reason).into());
        }
        fuzz::run(project, jobs, settings, steering, &batch).await?;
        batch.failure.into_inner().ok().flatten().map_or(Ok(()), |failure| Err(failure.into()))
    }

    fn job_for(&self, record: &Record, source_digest: &str, mode: Mode, settings: &RunSettings) -> Option<Job> {
        let target_id = &record.finding.target_id;
        let budget_seconds = record.decisions.current.budget.unwrap_or(settings.limits.budget_seconds);
        Some(Job {
            version: JOB_VERSION,
            target_id: target_id.clone(),
            source_digest: source_digest.to_owned(),
            spec: record.spec()?.clone(),
            harness: record.harness.as_ref()?.text.clone(),
            limits: Limits { budget_seconds, ..settings.limits },
            saved: record
                .run
                .iter()
                .flat_map(|run| run.result.violations.iter().chain(&run.former_violations))
                .cloned()
                .collect(),
            corpus: self.store.corpus(target_id),
            replay_only: mode == Mode::Replay,
        })
    }
}

fn conditions(job: &Job, settings: &RunSettings) -> String {
    static RUNTIME: std::sync::LazyLock<String> = std::sync::LazyLock::new(runtime::digest);
    digest_of(&(&job.source_digest, job.limits, &settings.python, settings.sandbox, settings.allow_builds, &*RUNTIME))
}

impl Batch<'_> {
    /// `is_whole` is false while the search may still add to the result.
    fn store(&self, job: &Job, output: JobOutput, is_whole: bool) -> Option<Record> {
        let mut records = self.records.lock().ok()?;
        let record = records.get_mut(&job.target_id)?;
        let anchored = record.finding.context.anchor.iter().flat_map(|anchor| anchor.files.keys().cloned());
        let digest = |file: String| Some((Tree::digest_of_file(&self.pipeline.source, &file)?, file));
        let is_inside = |file: &String| !file.starts_with('/') && !file.split('/').any(|part| part == "..");
        let is_gone = |saved: &&crate::model::Violation| {
            output.result.violations.iter().all(|one| one.signature != saved.signature)
        };
        let run = StoredRun {
            former_violations: job.saved.iter().filter(is_gone).cloned().collect(),
            basis: record.basis(Stage::Fuzz),
            conditions: if is_whole { conditions(job, self.settings) } else { String::new() },
            files: output
                .files
                .into_iter()
                .filter(is_inside)
                .chain(anchored)
                .filter_map(digest)
                .map(|(digest, file)| (file, digest))
                .collect(),
            result: output.result,
        };
        let store = &self.pipeline.store;
        if let Err(failure) =
            store.save_run(&job.target_id, &run).and_then(|()| store.add_to_corpus(&job.target_id, &output.corpus))
        {
            self.failure.lock().ok()?.get_or_insert(failure);
        }
        (record.run, record.source_changed) = (Some(run), false);
        Some(record.clone())
    }

    /// The violations that this job has already reported.
    fn reported(&self, job: &Job) -> Vec<crate::model::Violation> {
        let records = self.records.lock().ok();
        let run = records.as_ref().and_then(|records| records.get(&job.target_id)?.run.as_ref());
        run.filter(|run| run.result.reason == CUT_SHORT).map(|run| run.result.violations.clone()).unwrap_or_default()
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
            self.store(job, result.into(), false);
        }
        (self.emit)(Event::Job { target_id: job.target_id.clone(), event });
    }

    fn finished(&self, job: &Job, output: JobOutput) {
        let is_whole = !job.replay_only || (output.result.outcome == Outcome::Confirmed && !job.limits.full_budget);
        if let Some(record) = self.store(job, output, is_whole) {
            (self.emit)(Event::Finished(Box::new(record)));
        }
    }
}
