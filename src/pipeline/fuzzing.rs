//! Makes jobs of prepared findings, and runs those that have something to add.

use std::sync::Mutex;

use super::batch::Batch;
use super::dispatch;
use super::fixes::{around_saved, saved_violations};
use super::{Emit, Event, Force, Pipeline, PipelineError};
use crate::config::RunSettings;
use crate::domain::{Job, Limits, Record, RunResult, Stage, digest_of};
use crate::lang::Codebase;
use crate::lang::python::runner::job_of;
use crate::lang::python::runtime;
use crate::stages::fuzz::{self, Order};
use crate::stages::harness;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Search(Force),
    /// Only the saved violations.
    Replay,
    /// The saved violations, and then a search that also tries inputs close to them.
    AroundSaved,
}

impl Pipeline {
    /// Runs prepared findings. To cancel, drop the future: what has finished is stored.
    pub async fn fuzz(
        &self,
        codebase: Codebase,
        records: Vec<Record>,
        mode: Mode,
        settings: &RunSettings,
        emit: Emit<'_>,
    ) -> Result<(), PipelineError> {
        self.fuzz_steered(codebase, records, mode, settings, &fuzz::Steering::new(settings.jobs), emit).await
    }

    /// For a batch that runs beside others, or whose jobs may be withdrawn one by one.
    pub async fn fuzz_steered(
        &self,
        codebase: Codebase,
        records: Vec<Record>,
        mode: Mode,
        settings: &RunSettings,
        steering: &fuzz::Steering,
        emit: Emit<'_>,
    ) -> Result<(), PipelineError> {
        let file_digests = codebase.tree().file_digests();
        let batch = Batch {
            pipeline: self,
            source_digest: digest_of(&file_digests),
            file_digests: file_digests.into_iter().collect(),
            startup_digest: codebase.startup_digest(),
            codebase,
            mode,
            settings,
            steering,
            emit,
            records: Mutex::default(),
            broken: Mutex::default(),
            repaired: Mutex::default(),
            waiting: Mutex::default(),
            past_repairs: Default::default(),
            failure: Mutex::default(),
        };
        let (mut orders, mut unrunnable, mut only_to_repair) = (Vec::new(), Vec::new(), Vec::new());
        for record in records {
            let record = batch.without_weaker_strategy(record)?;
            let is_settled = |job: &Job| {
                batch.is_settled(&record, job) && matches!(mode, Mode::Search(force) if !force.covers(Stage::Fuzz))
            };
            let syntax_error = harness::syntax_error(&record).filter(|_| mode != Mode::Replay);
            match (batch.job_for(&record), syntax_error) {
                (Some(job), _) if mode == Mode::Replay && job.saved.is_empty() => {
                    return Err(PipelineError::NothingToReplay(record.finding.id));
                }
                (Some(job), Some(error)) => unrunnable.push((job, error)),
                (Some(job), None) if !is_settled(&job) => {
                    orders.push(Order { fallback: batch.rules_job(&record, &job), job });
                }
                _ => only_to_repair.extend(batch.wants_repair(&record).then(|| record.clone())),
            }
            batch.remember(record);
        }
        let jobs = orders.iter().map(|order| &order.job).chain(unrunnable.iter().map(|(job, _)| job));
        let queued = jobs.map(|job| &job.target_id).chain(only_to_repair.iter().map(|one| &one.finding.target_id));
        emit(Event::Queued(queued.cloned().collect()));
        for (job, error) in unrunnable {
            let reason =
                format!("the harness does not compile ({error}); fix it, or make it again with `harness --force`");
            fuzz::Listener::finished(&batch, &job, RunResult::blocked(reason).into(), None);
        }
        dispatch::run(batch.codebase.clone(), batch.without_duplicates(orders)?, settings, steering, &batch).await?;
        dispatch::run(batch.codebase.clone(), batch.still_waiting(), settings, steering, &batch).await?;
        only_to_repair.extend(batch.broken.lock().map(|mut broken| std::mem::take(&mut *broken)).unwrap_or_default());
        batch.repair_all(only_to_repair).await;
        batch.failure.into_inner().ok().flatten().map_or(Ok(()), Err)
    }
}

impl Batch<'_> {
    pub(super) fn job_for(&self, record: &Record) -> Option<Job> {
        let budget_seconds = record.decisions.current.budget.unwrap_or(self.settings.limits.budget_seconds);
        let bare = job_of(record, Limits { budget_seconds, ..self.settings.limits })?;
        let job = Job {
            source_digest: self.source_digest.clone(),
            saved: saved_violations(record),
            corpus: self.pipeline.store.corpus(&bare.target_id),
            replay_only: self.mode == Mode::Replay,
            ..bare
        };
        Some(match self.codebase {
            Codebase::Python(_) if self.mode == Mode::AroundSaved => around_saved(job),
            Codebase::Python(_) | Codebase::C(_) => job,
        })
    }

    /// A run that knows which files its calls used outlasts an edit to a function in any other.
    pub(super) fn conditions(&self, job: &Job, knows_files: bool) -> String {
        static RUNTIME: std::sync::LazyLock<String> = std::sync::LazyLock::new(runtime::digest);
        let source = self.startup_digest.as_ref().filter(|_| knows_files).unwrap_or(&self.source_digest);
        // Workers go by their own settings, whatever this command's are.
        let (usual, engine) = (RunSettings::default(), self.settings.engine);
        let RunSettings { python, sandbox, allow_builds, .. } =
            if self.settings.cluster.is_some() { &usual } else { self.settings };
        match &self.codebase {
            Codebase::C(project) => digest_of(&(source, job.limits, sandbox, engine, &project.library.recipe)),
            Codebase::Python(_) => digest_of(&(source, job.limits, python, sandbox, allow_builds, &*RUNTIME)),
        }
    }
}
