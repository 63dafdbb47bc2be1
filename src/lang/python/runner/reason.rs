//! Adds up what a job's searches and replays showed, and says it as an outcome with a reason.

use super::packages::Installation;
use super::server::ProcessError;
use super::{Runner, import_key};
use crate::domain::text::{abridged, counted};
use crate::domain::{Health, Job, JobOutput, Outcome, Progress, RunResult, StartReport, Stop, Versions, Violation};

#[derive(Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    pub progress: Progress,
    pub corpus: Vec<Vec<u8>>,
    pub is_checked: bool,
    /// What cut the last search short.
    pub process_error: Option<ProcessError>,
    /// Each search counts from zero.
    before_round: Progress,
    ending: String,
    files: Vec<String>,
    /// Why a nominated input did not hold up.
    failure: Option<String>,
}

impl Findings {
    pub fn begin_round(&mut self) {
        self.before_round = self.progress.clone();
    }

    pub fn add(&mut self, round: Progress) -> Progress {
        let before = &self.before_round;
        let mut arrived_by = before.arrived_by.clone();
        arrived_by.extend(round.arrived_by.iter().filter(|slot| !before.arrived_by.contains(slot)).cloned());
        self.progress = Progress {
            executions: before.executions.saturating_add(round.executions),
            seconds: before.seconds + round.seconds,
            probes: before.probes.saturating_add(round.probes),
            edges: before.edges.max(round.edges),
            reached: before.reached || round.reached,
            captured: before.captured || round.captured,
            arrived_by,
            ..round
        };
        self.progress.clone()
    }

    pub fn add_replayed_call(&mut self, reached: bool, seconds: f64) {
        self.progress.executions = self.progress.executions.saturating_add(1);
        self.progress.seconds += seconds;
        self.progress.reached |= reached;
    }

    pub fn finish(&mut self, why: String, corpus: Vec<Vec<u8>>, files: Vec<String>) {
        self.ending = why;
        self.files.extend(files);
        if !corpus.is_empty() {
            self.corpus = corpus;
        }
    }

    pub fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    pub fn forget_failures(&mut self) {
        self.failure = None;
    }

    pub fn conclude(mut self, job: &Job, runner: &Runner, versions: Option<Versions>) -> JobOutput {
        let (outcome, mut reason) = match self.violations.first() {
            Some(first) if first.proof.slot.is_empty() => (Outcome::Confirmed, first.proof.summary.clone()),
            Some(first) => (Outcome::Confirmed, format!("{}, through {}", first.proof.summary, first.proof.slot)),
            None if job.replay_only => {
                let outcome = if self.progress.reached { Outcome::NotReproduced } else { Outcome::NotReached };
                (outcome, format!("the saved input no longer proves it: {}", self.failure.take().unwrap_or_default()))
            }
            None if self.progress.reached => (Outcome::NotReproduced, self.why_it_held(job)),
            None => (Outcome::NotReached, why_not_reached(self.progress.stop.as_ref(), runner)),
        };
        if outcome != Outcome::Confirmed {
            reason.extend(
                self.failure.iter().map(|why| format!("; an input was nominated and did not hold up on replay: {why}")),
            );
            reason.extend(
                self.process_error
                    .iter()
                    .map(|process_error| format!("; the search was cut short when the target {process_error}")),
            );
            if self.ending == "no_atheris" {
                reason.push_str("; Atheris has no wheel for this platform, so only the first three steps ran");
            }
        }
        let mut assumptions = job.spec.assumptions.clone();
        let of_target = runner.targets.get(&import_key(job)).into_iter().flat_map(|target| target.assumptions());
        for assumption in of_target.chain(self.violations.iter().flat_map(|violation| &violation.proof.assumptions)) {
            if !assumptions.contains(assumption) {
                assumptions.push(assumption.clone());
            }
        }
        self.files.extend(
            self.violations.iter().flat_map(|violation| &violation.proof.trace).map(|frame| frame.file.clone()),
        );
        let result = RunResult {
            outcome,
            evidence: self.violations.first().map(|first| first.proof.evidence),
            reason,
            assumptions,
            violations: self.violations,
            executions: self.progress.executions,
            seconds: (self.progress.seconds * 1e4).round() / 1e4,
            versions,
        };
        let (has_every_file, arrived) = (!self.ending.is_empty(), !self.progress.arrived_by.is_empty());
        JobOutput { corpus: self.corpus, files: self.files, has_every_file, arrived, ..result.into() }
    }

    fn why_it_held(&self, job: &Job) -> String {
        let progress = &self.progress;
        let calls = counted(progress.executions as usize, "call");
        if job.spec.sink.weakness.is_observed() {
            format!("the line ran, and in {calls} it was never seen that {}", job.spec.violation)
        } else if !progress.arrived_by.is_empty() {
            let probes = counted(progress.probes as usize, "probe");
            format!(
                "input arrived at the sink through {}, and it held against {probes} in {calls}",
                progress.arrived_by.join(", ")
            )
        } else if self.ending == "no_inputs" {
            "the sink ran, and the entry reads no input that could arrive there".into()
        } else if progress.captured {
            format!("the sink ran, and no input arrived there in {calls}")
        } else {
            format!("the sink ran, but the {} strategy saw nothing to judge there in {calls}", job.spec.strategy)
        }
    }
}

pub fn of_start(report: &StartReport) -> String {
    match report.health {
        Health::Failed => format!(
            "`{}` did not start: {}; `oraculum up` shows the traceback, what was tried, and what to put in oraculum.toml",
            report.entry,
            report.reason()
        ),
        Health::Sound => format!("`{}` is up, with {}", report.entry, counted(report.routes.len(), "route")),
        Health::Loaded | Health::Up => format!("`{}` has started, but {}", report.entry, report.reason()),
    }
}

pub fn with_missing_packages(installation: &Installation, reason: String) -> String {
    match installation.left_out.join(", ") {
        names if names.is_empty() || !reason.contains("ModuleNotFoundError") => reason,
        names => format!("{reason} (no wheel was found for {names}; --allow-builds builds from source)"),
    }
}

fn why_not_reached(stop: Option<&Stop>, runner: &Runner) -> String {
    let mut reason = "the sink never ran".to_owned();
    let Some(stop) = stop else { return reason };
    match stop.file.as_ref().zip(stop.line) {
        Some((file, line)) => {
            let code = runner.project.module(file).map_or("", |module| module.line_text(line));
            reason += &format!("; the furthest input stopped at {file}:{line} (`{}`)", abridged(code, 70));
        }
        None => reason += "; the request was turned away before any of the project's code",
    }
    reason.extend(stop.status.map(|status| format!(", with status {status}")));
    if let Some(error) = &stop.error {
        reason += &format!(", after {error}");
        if error.starts_with("PermissionError") && runner.is_sandboxed {
            reason += " (the sandbox allows no network, and no files outside the source's copy)";
        }
    }
    reason + advice(stop)
}

fn advice(stop: &Stop) -> &'static str {
    let error = stop.error.as_deref().unwrap_or_default();
    match stop.status {
        Some(301..=303 | 307 | 401 | 403) => "; if it takes an account, set `login` in oraculum.toml",
        Some(404) if stop.file.is_some() => "; if it takes data, add that with `setup` in oraculum.toml",
        _ if !error.is_empty() => "; if it lacks a setting or data, use `environment` or `setup` in oraculum.toml",
        _ => {
            "; a value that passes can be given with `override --seed-input`, and another way in with `override --entry`"
        }
    }
}
