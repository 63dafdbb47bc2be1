//! Adds up what a job's searches and replays showed, and concludes no more than that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::dead_ends::{DeadEnds, SpentSearch};
use super::map::Ways;
use super::protocol::{Ending, LinesRun, Why};
use super::reason::{self, FAILED_REPLAY};
use super::server::ProcessError;
use super::{Runner, import_key};
use crate::domain::text::{abridged, counted};
use crate::domain::{
    Attempt, Detail, Entry, Evidence, Job, JobOutput, Lines, Origin, Progress, RunResult, Versions, Violation,
};

const MAX_GAPS_SAID: usize = 3;

#[derive(Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    pub demonstrations: Vec<Violation>,
    pub progress: Progress,
    pub corpus: Vec<Vec<u8>>,
    pub is_checked: bool,
    /// What cut the last search short.
    pub process_error: Option<ProcessError>,
    /// From the map, once a search has asked for it.
    pub ways: Option<Ways>,
    /// What went wrong beside the search, each as a clause.
    pub mishaps: Vec<String>,
    /// Of other jobs' budgets.
    pub borrowed_seconds: f64,
    /// Of the last search that had any, after those that have fired the oracle.
    attempts: Vec<Attempt>,
    has_new_round: bool,
    /// Each search counts from zero.
    before_round: Progress,
    ending: Ending,
    lines: Vec<LinesRun>,
    /// Why a nominated input did not hold up.
    failure: Option<String>,
}

impl Findings {
    pub fn begin_round(&mut self) {
        self.before_round = self.progress.clone();
        (self.ending.why, self.has_new_round) = (Why::Unfinished, true);
    }

    pub fn add_attempt(&mut self, attempt: Attempt) {
        if std::mem::take(&mut self.has_new_round) {
            self.attempts.retain(|earlier| earlier.fired);
        }
        self.attempts.push(attempt);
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

    pub fn finish(&mut self, ending: Ending, corpus: Vec<Vec<u8>>) {
        self.lines.push(ending.lines.clone());
        self.borrowed_seconds += ending.borrowed_seconds;
        self.ending = ending;
        if !corpus.is_empty() {
            self.corpus = corpus;
        }
    }

    /// Takes the calls of the search whose dead end this one has come to, or else offers its own to later ones.
    pub fn share_calls(&mut self, job: &Job, offered: &[Arc<SpentSearch>], dead_ends: &DeadEnds) {
        match (self.ending.why, self.ending.dead_end.and_then(|index| offered.get(index))) {
            (Why::DeadEnd, Some(other)) => {
                let (sink, calls) = (&other.sink, counted(other.calls as usize, "call"));
                self.mishaps
                    .push(format!("the search for {sink} had got no further in {calls}, so this one ended early"));
                self.lines.push(other.lines.clone());
            }
            (Why::Budget | Why::Plateau, _) if !self.progress.reached => {
                dead_ends.add(job, &self.progress, &self.ending)
            }
            _ => {}
        }
    }

    pub fn needs_map(&self) -> bool {
        self.ending.why == Why::NeedsMap
    }

    pub fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    pub fn forget_failures(&mut self) {
        self.failure = None;
    }

    pub fn conclude(mut self, job: &Job, runner: &Runner, versions: Option<Versions>) -> JobOutput {
        self.violations.sort_by_key(Violation::access);
        let (detail, reason) = match (self.violations.first(), self.demonstrations.first()) {
            (Some(first), _) if first.proof.evidence == Evidence::Observed => {
                (Detail::Observed, reason::of_proof(first))
            }
            (Some(first), _) => (Detail::Proved, reason::of_proof(first)),
            (None, Some(first)) if first.entry.is_tool() => reason::of_tools_purpose(first, job.spec.sink.weakness),
            (None, Some(first)) => (Detail::Unguarded, reason::of_demonstration(first, &job.spec.reach)),
            (None, None) if job.replay_only => {
                let detail = if self.progress.reached { Detail::Inconclusive } else { Detail::Stopped };
                (detail, format!("the saved input no longer proves it: {}", self.failure.take().unwrap_or_default()))
            }
            (None, None) if self.progress.reached => self.at_sink(job),
            (None, None) => self.short_of_sink(job, runner),
        };
        let mut assumptions = job.spec.assumptions.clone();
        let of_target = runner.targets.get(&import_key(job)).into_iter().flat_map(|target| target.assumptions());
        for assumption in of_target.chain(self.violations.iter().flat_map(|violation| &violation.proof.assumptions)) {
            if !assumptions.contains(assumption) {
                assumptions.push(assumption.clone());
            }
        }
        let shown = self.violations.iter().chain(&self.demonstrations);
        let mut files: BTreeSet<_> = shown.flat_map(|one| &one.proof.trace).map(|frame| frame.file.clone()).collect();
        let mut functions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (file, lines) in self.lines.iter().flatten() {
            files.insert(file.clone());
            if let Some(module) = runner.project.module(file) {
                functions.entry(file.clone()).or_default().extend(module.functions_holding(lines));
            }
        }
        let proven = self.violations.iter().map(|one| one.entry.clone()).filter(Entry::is_scenario);
        let tried = self.ways.iter().filter(|ways| ways.is_reached).flat_map(|ways| ways.scenarios.iter().cloned());
        let scenarios = if self.violations.is_empty() { tried.collect() } else { proven.collect() };
        // A saved proof that still holds needs no search, and its attempt is stored already.
        let attempts =
            (!self.attempts.is_empty() || (self.violations.is_empty() && !job.replay_only)).then_some(self.attempts);
        let result = RunResult {
            evidence: self.violations.first().map(|first| first.proof.evidence),
            assumptions,
            demonstrations: if self.violations.is_empty() { self.demonstrations } else { Vec::new() },
            violations: self.violations,
            executions: self.progress.executions,
            seconds: (self.progress.seconds * 1e4).round() / 1e4,
            versions,
            ..RunResult::of(detail, reason)
        };
        let (has_every_file, arrived) =
            (![Why::Unfinished, Why::NotServed].contains(&self.ending.why), !self.progress.arrived_by.is_empty());
        JobOutput {
            corpus: self.corpus,
            files: files.into_iter().collect(),
            functions,
            has_every_file,
            arrived,
            scenarios,
            attempts,
            ..result.into()
        }
    }

    /// What went wrong with the run itself.
    fn faults(&self) -> Vec<String> {
        let replay = self.failure.iter().map(|why| format!("{FAILED_REPLAY}: {why}"));
        replay
            .chain(self.process_error.iter().map(|how| format!("the search was cut short when the target {how}")))
            .chain(self.mishaps.iter().cloned())
            .collect()
    }

    fn short_of_sink(&self, job: &Job, runner: &Runner) -> (Detail, String) {
        let stop = || reason::of_stop(self.progress.stop.as_ref(), runner);
        let (detail, said) = match &job.spec.reach.unexposed {
            _ if self.ending.why == Why::NotServed => (Detail::Stopped, self.ending.gaps.concat()),
            Some(unexposed) if unexposed.is_uncalled => {
                (Detail::NoCaller, format!("{}, and no request ran it", unexposed.why))
            }
            Some(unexposed) => (Detail::Stopped, format!("{}, and {}", unexposed.why, stop())),
            None => (Detail::Stopped, stop()),
        };
        (detail, [vec![said], self.faults()].concat().join("; "))
    }

    fn at_sink(&self, job: &Job) -> (Detail, String) {
        let (progress, origin) = (&self.progress, job.spec.reach.origin.as_ref());
        let calls = counted(progress.executions as usize, "call");
        let mut gaps = self.faults();
        let (detail, seen) = if job.spec.sink.weakness.is_observed() {
            (Detail::Held, format!("the line ran, and in {calls} it was never seen that {}", job.spec.violation))
        } else if !progress.arrived_by.is_empty() {
            let (slots, probes) = (progress.arrived_by.join(", "), counted(progress.probes as usize, "probe"));
            (
                Detail::Held,
                format!("input arrived at the sink through {slots}, and it held against {probes} in {calls}"),
            )
        } else if !progress.captured {
            let strategy = job.spec.strategy;
            (
                Detail::Inconclusive,
                format!("the sink ran, but the {strategy} strategy saw nothing to judge there in {calls}"),
            )
        } else {
            let seen = match self.ending.why {
                Why::NoInputs => "the sink ran, and the entry reads no input that could arrive there".into(),
                _ if job.spec.entries.iter().all(Entry::is_tool) => format!(
                    "the sink ran, and in {calls} nothing arrived there but the operator's arguments and configuration"
                ),
                _ => format!("the sink ran, and no input arrived there in {calls}"),
            };
            match self.ending.sink_texts.as_ref().and_then(|texts| texts.split_first()) {
                Some((first, rest)) => {
                    let others = and_others(rest.len(), "other text");
                    (Detail::NoInput, format!("{seen}; it was given only `{}`{others}", abridged(first, 80)))
                }
                None => (Detail::Inconclusive, format!("{seen}, though its value varied")),
            }
        };
        match origin {
            // The source has shown it for every caller, so what the search left out cannot matter.
            Some(Origin::Constant { callers }) if detail == Detail::NoInput && gaps.is_empty() => {
                let given =
                    if callers.is_empty() { String::new() } else { format!(", passed at {}", callers.join(", ")) };
                return (detail, format!("{seen}; the source builds that from constants{given}"));
            }
            _ => gaps.extend(self.gaps(job)),
        }
        if gaps.is_empty() {
            return (detail, seen);
        }
        let more = gaps.len().checked_sub(MAX_GAPS_SAID + 1).map(|more| format!("and {} more", more + 1));
        let said: Vec<_> = gaps.into_iter().take(MAX_GAPS_SAID).chain(more).collect();
        (Detail::Inconclusive, format!("{seen}; but {}", said.join("; ")))
    }

    /// What was left untried.
    fn gaps(&self, job: &Job) -> Vec<String> {
        let (reach, mut gaps) = (&job.spec.reach, self.ending.gaps.clone());
        match self.ending.why {
            Why::NoAtheris => {
                gaps.push("Atheris has no wheel for this platform, so only the first three steps ran".into())
            }
            Why::Nominated | Why::Unfinished | Why::NeedsMap if self.process_error.is_none() => {
                gaps.push("the search did not come to its end".into())
            }
            _ => {}
        }
        if let Some((first, rest)) = reach.left_out.split_first() {
            let others = and_others(rest.len(), "other");
            gaps.push(format!("a way in was left out: {first}{others}"));
        }
        let has_run = |Lines { file, first, last }: &Lines| {
            let ran = self
                .progress
                .lines
                .get(file)
                .is_some_and(|lines| lines.iter().any(|line| (first..=last).contains(&line)));
            ran && !self.ending.failing_lines.iter().any(|(own, line)| own == file && (first..=last).contains(&line))
        };
        match &reach.origin {
            _ if job.spec.sink.weakness.is_observed() => {}
            Some(Origin::Constant { .. }) => {}
            Some(Origin::Input { statements }) => {
                let missed = statements.iter().find(|lines| !has_run(lines) && !self.progress.lines.is_empty());
                gaps.extend(missed.map(|one| {
                    format!("no input got through {}:{}, which carries it to the sink", one.file, one.first)
                }));
            }
            Some(Origin::Unknown { code }) => {
                gaps.push(format!("the value also depends on `{code}`, which the search may not have varied"));
            }
            None => gaps.push("where else the value comes from is not known".into()),
        }
        gaps
    }
}

/// What follows the first of a list, such as " and 2 others".
fn and_others(count: usize, noun: &str) -> String {
    if count == 0 { String::new() } else { format!(" and {}", counted(count, noun)) }
}
