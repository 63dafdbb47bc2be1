//! Tries an agent's draft: reads it, lets it in, runs it, and finds out what its set-up really does.

use std::sync::Mutex;

use super::fallback::cause;
use crate::domain::{
    Job, JobEvent, JobOutput, OracleSpec, Outcome, Progress, Record, RunResult, SpecPatch, Step, Suggestion, Violation,
};
use crate::lang::python::brief::with_places;
use crate::lang::python::source::Project;
use crate::lang::python::{harness, research};
use crate::llm::agent::{Draft, Validation};
use crate::pipeline::batch::Batch;
use crate::pipeline::dispatch;
use crate::pipeline::stages::with_harness;
use crate::stages::fuzz::{self, Order};

/// A trial only has to come to the sink. The finding's own budget is for the run after it.
const MAX_TRIAL_SECONDS: f64 = 10.0;
const MAX_FILES_SHOWN: usize = 12;
const REFUSALS: [u16; 6] = [301, 302, 303, 307, 401, 403];

/// A patch that reaches the sink, and what its trial found there.
pub type Repair = (SpecPatch, Vec<Violation>);

pub struct Trials<'a> {
    pub batch: &'a Batch<'a>,
    pub project: &'a Project,
    /// These three are as they were before any repair.
    pub record: &'a Record,
    pub spec: &'a OracleSpec,
    pub draft: &'a str,
    pub model: String,
}

struct Seen {
    result: RunResult,
    progress: Progress,
}

#[derive(Default)]
struct Watcher {
    progress: Mutex<Progress>,
    result: Mutex<Option<RunResult>>,
}

impl Trials<'_> {
    pub async fn validate(&self, draft: Draft) -> Validation<Repair> {
        let environment = draft.environment.into_iter().map(|one| (one.name, one.value)).collect();
        match harness::read(&draft.harness, self.draft) {
            Ok(declared) => self.try_patch(SpecPatch { environment, commands: draft.commands, ..declared }).await,
            Err(why) => Validation::Failed(format!("refused: {why}")),
        }
    }

    pub async fn try_patch(&self, patch: SpecPatch) -> Validation<Repair> {
        let patch = patch.beyond(self.spec);
        match research::admit(&patch, self.record, self.project) {
            Ok(()) => self.with_least_setup(patch).await.unwrap_or_else(Validation::Impossible),
            Err(why) => Validation::Failed(format!("refused: {why}")),
        }
    }

    /// Set-up may bring input to the sink. If input gets there without a part, that part can only weaken the target.
    async fn with_least_setup(&self, mut patch: SpecPatch) -> Result<Validation<Repair>, String> {
        let mut seen = self.run(&patch).await?;
        if !seen.is_at_sink() {
            return Ok(Validation::Failed(with_places(&seen.report(), self.project)));
        }
        let (mut needed, mut dropped) = (Vec::new(), String::new());
        while let Some((part, rest)) = patch.without_each_part().into_iter().find(|(part, _)| !needed.contains(part)) {
            let without = self.run(&rest).await?;
            if without.is_at_sink() {
                dropped += &format!("\n`{part}` is not needed to reach the sink, and was dropped");
                (patch, seen) = (rest, without);
            } else if without.is_turned_away() {
                let why = cause(&without.result.reason);
                return Ok(Validation::Failed(format!("refused: `{part}` opens an access check. Without it, {why}")));
            } else {
                needed.push(part);
            }
        }
        let told = seen.report() + &dropped;
        Ok(Validation::Passed((patch, seen.result.violations), told))
    }

    async fn run(&self, patch: &SpecPatch) -> Result<Seen, String> {
        let Batch { codebase, settings, steering, .. } = self.batch;
        let mut record = self.record.clone();
        let suggestion = Suggestion { model: self.model.clone(), patch: patch.clone(), ..Suggestion::default() };
        record.advice.steps.insert(Step::Repair, suggestion);
        let record = with_harness(&record, codebase);
        let Some(mut job) = self.batch.job_for(&record) else {
            return Ok(Seen { result: record.result().into_owned(), progress: Progress::default() });
        };
        job.limits.budget_seconds = job.limits.budget_seconds.min(MAX_TRIAL_SECONDS);
        job.limits.full_budget = false;
        let (orders, watcher) = (vec![Order { job, fallback: None }], Watcher::default());
        dispatch::run(codebase.clone(), orders, settings, steering, &watcher).await.map_err(|why| why.to_string())?;
        let result = watcher.result.into_inner().ok().flatten().ok_or("the run was withdrawn")?;
        Ok(Seen { result, progress: watcher.progress.into_inner().unwrap_or_default() })
    }
}

impl Seen {
    fn is_at_sink(&self) -> bool {
        matches!(self.result.outcome, Outcome::Confirmed | Outcome::NotReproduced)
    }

    /// The sandbox's own refusals carry an error number, and the target's do not.
    fn is_turned_away(&self) -> bool {
        const WORDS: [&str; 5] = ["Permission", "Forbidden", "Unauthori", "AccessDenied", "Authentication"];
        let is_refusal = |error: &str| !error.contains("[Errno") && WORDS.iter().any(|word| error.contains(word));
        self.progress.stop.as_ref().is_some_and(|stop| {
            stop.status.is_some_and(|status| REFUSALS.contains(&status))
                || stop.error.as_deref().is_some_and(is_refusal)
        })
    }

    fn report(&self) -> String {
        let files = self.progress.lines.iter().take(MAX_FILES_SHOWN);
        let lines: String =
            files.map(|(file, lines)| format!("\nlines reached in {file}: {}", ranges(lines))).collect();
        format!("{}: {}{lines}", self.result.outcome, cause(&self.result.reason))
    }
}

/// Such as `3-5, 9`.
fn ranges(lines: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|one, next| one.checked_add(1) == Some(*next)).map(range).collect::<Vec<_>>().join(", ")
}

impl fuzz::Listener for Watcher {
    fn setting_up(&self, _: String) {}

    fn event(&self, _: &Job, event: JobEvent) {
        if let (JobEvent::Progress(now), Ok(mut progress)) = (event, self.progress.lock()) {
            *progress = now;
        }
    }

    fn finished(&self, _: &Job, output: JobOutput, _: Option<(&Job, JobOutput)>) {
        if let Ok(mut result) = self.result.lock() {
            *result = Some(output.result);
        }
    }
}
