//! Runs one job: replays what was saved, searches, and has each nomination replayed and judged.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::findings::Findings;
use super::host::{Blocked, Host};
use super::map::Need;
use super::protocol::{Nomination, Observations, RuntimeMessage, Task};
use super::reason::with_missing_packages;
use super::{Runner, crawl, import_key, library, map};
use crate::domain::{Entry, Inputs, JOB_VERSION, Job, JobEvent, JobOutput, RunResult, Setup, Violation};
use crate::lang::{Emit, Executor};

/// Past the budget, for warming up, for slow requests and for minimising.
const GRACE: Duration = Duration::from_secs(100);
/// How long the runtime lets a first call take, as `call_seconds` is multiplied there, and its usual value.
const FIRST_CALL_FACTOR: f64 = 7.0;
const USUAL_CALL_SECONDS: f64 = 3.0;
const MAX_NOMINATIONS: usize = 12;
/// Of the budget, for calling callbacks directly where no request has run them.
const SHARE_FOR_CALLBACKS: f64 = 0.2;
const MIN_SECRET_LENGTH: usize = 8;
const KNOWS_THE_REQUESTS: &str = "whoever sends one of the analyst's requests knows the values in it";

pub struct PythonExecutor {
    runner: Arc<Runner>,
    host: Host,
    waiting: Waiting,
}

/// One search.
struct Round<'a> {
    entries: Option<&'a [Entry]>,
    seconds: f64,
    /// The signatures that have been dealt with.
    known: Vec<String>,
    /// Whether an earlier search ended with the target's process.
    is_careful: bool,
}

/// What a job does when it needs the map while another is making it.
#[derive(PartialEq)]
enum Waiting {
    Waits,
    MayGiveWay,
    HasGivenWay,
}

impl Executor for PythonExecutor {
    async fn run(&mut self, job: &Job, emit: Emit<'_>) -> JobOutput {
        self.waiting = Waiting::Waits;
        self.conclude(job, emit).await
    }

    async fn run_unless_waiting(&mut self, job: &Job, emit: Emit<'_>) -> Option<JobOutput> {
        self.waiting = Waiting::MayGiveWay;
        let output = self.conclude(job, emit).await;
        (self.waiting != Waiting::HasGivenWay).then_some(output)
    }
}

impl PythonExecutor {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { host: Host::new(Arc::clone(&runner)), runner, waiting: Waiting::Waits }
    }

    async fn conclude(&mut self, job: &Job, emit: Emit<'_>) -> JobOutput {
        emit(JobEvent::Started { version: JOB_VERSION, budget_seconds: job.limits.budget_seconds });
        self.host.begin_job();
        let mut findings = Findings::default();
        // Boxed, since its state would otherwise be copied into every future above it, on a thread's small stack.
        let outcome = Box::pin(self.investigate(job, &mut findings, emit)).await;
        self.host.log_errors(emit);
        match outcome {
            Err(reason) if findings.violations.is_empty() => {
                let reason = match self.runner.targets.get(&import_key(job)) {
                    Some(target) if target.start.is_none() => with_missing_packages(&target.installation, reason),
                    _ => reason,
                };
                let result = RunResult { versions: self.host.versions(job), ..RunResult::blocked(reason) };
                JobOutput { attempts: Some(Vec::new()), ..result.into() }
            }
            _ => findings.conclude(job, &self.runner, self.host.versions(job)),
        }
    }

    async fn investigate(&mut self, job: &Job, findings: &mut Findings, emit: Emit<'_>) -> Result<(), Blocked> {
        for saved in &job.saved {
            let Violation { signature, entry, inputs, .. } = saved.clone();
            // What was saved under an entry that the analyst has since replaced proves nothing about the new one.
            if job.replay_only || job.spec.entries.iter().any(|own| admits(own, &entry)) {
                let nomination = Nomination { signature, entry, inputs, needs_new_import: false, longer: None };
                match self.replay(job, nomination, findings, emit).await {
                    // Its calls may name what the library has since dropped, and the search can find others.
                    Err(why) if !job.replay_only && saved.entry.is_function() => findings.fail(why),
                    other => other?,
                }
            }
        }
        if job.replay_only {
            return Ok(());
        }
        findings.forget_failures();
        if job.spec.test.is_some() && (job.limits.full_budget || findings.violations.is_empty()) {
            match crawl::ways_by_test(job, &self.runner, &mut self.host, emit).await? {
                ways if ways.is_reached => findings.ways = Some(ways),
                // The crawl then has its turn, as it would without the test.
                ways => findings.mishaps.push(
                    ["the named test did not lead to the sink".into()]
                        .into_iter()
                        .chain(ways.mishaps)
                        .collect::<Vec<_>>()
                        .join(": "),
                ),
            }
        }
        if findings.ways.is_none() && map::has_given_way(job, &self.runner).await {
            self.host.start_server(job).await?;
            self.consult_map(job, findings, emit).await?;
        }
        let callbacks = job.spec.reach.callbacks();
        let has_second_part = !callbacks.is_empty() && callbacks != job.spec.entries;
        let kept = if has_second_part { job.limits.budget_seconds * SHARE_FOR_CALLBACKS } else { 0.0 };
        self.search_and_replay(job, None, job.limits.budget_seconds - kept, findings, emit).await?;
        findings.mishaps.extend(findings.ways.iter().flat_map(|ways| ways.mishaps.clone()));
        if has_second_part && !findings.progress.reached {
            let mut direct = Findings::default();
            let only_logs = |event| {
                if matches!(event, JobEvent::Log { .. }) {
                    emit(event);
                }
            };
            if let Err(why) = self.search_and_replay(job, Some(callbacks), kept, &mut direct, &only_logs).await {
                findings.mishaps.push(format!("it could not be called directly: {why}"));
            }
            findings.demonstrations = direct.demonstrations;
        }
        Ok(())
    }

    async fn search_and_replay(
        &mut self,
        job: &Job,
        entries: Option<&[Entry]>,
        mut left: f64,
        findings: &mut Findings,
        emit: Emit<'_>,
    ) -> Result<(), Blocked> {
        let mut round = Round { entries, seconds: left, known: Vec::new(), is_careful: false };
        round.known.extend(findings.violations.iter().map(|violation| violation.signature.clone()));
        // A library may still have a flaw through another argument, and a tool through another file.
        let is_library = library::is_library(job, &self.runner);
        let is_over = |findings: &Findings| {
            !findings.violations.is_empty()
                || !(findings.demonstrations.iter().all(|one| one.entry.is_tool())
                    || is_library
                    || job.spec.reach.is_library)
        };
        while (job.limits.full_budget || !is_over(findings)) && left > 0.0 && round.known.len() < MAX_NOMINATIONS {
            self.host.start_server(job).await?;
            let started = Instant::now();
            round.seconds = left;
            let nomination = self.search(job, &round, findings, emit).await?;
            if findings.needs_map() && findings.ways.is_none() {
                match is_library {
                    true => findings.ways = Some(library::ways_to(job, &self.runner, &mut self.host, emit).await?),
                    false => self.consult_map(job, findings, emit).await?,
                }
                continue;
            }
            // What was mapped before an edit may no longer lead there.
            if findings.ways.as_ref().is_some_and(|ways| ways.is_old) && !findings.progress.reached {
                findings.ways = map::ways_to(job, &self.runner, &mut self.host, Need::New, emit).await?;
                continue;
            }
            left -= started.elapsed().as_secs_f64();
            match nomination {
                Some(nomination) => {
                    round.known.push(nomination.signature.clone());
                    self.replay(job, nomination, findings, emit).await?;
                }
                None if findings.process_error.is_some() && !round.is_careful => round.is_careful = true,
                None => break,
            }
        }
        self.runner.spare_time.give(left);
        Ok(())
    }

    async fn consult_map(&mut self, job: &Job, findings: &mut Findings, emit: Emit<'_>) -> Result<(), Blocked> {
        let may_give_way = self.waiting == Waiting::MayGiveWay && findings.violations.is_empty();
        let need = if may_give_way { Need::UnlessWaiting } else { Need::Any };
        findings.ways = map::ways_to(job, &self.runner, &mut self.host, need, emit).await?;
        if findings.ways.is_none() {
            self.waiting = Waiting::HasGivenWay;
            return Err("the application is being mapped".into());
        }
        Ok(())
    }

    async fn search(
        &mut self,
        job: &Job,
        round: &Round<'_>,
        findings: &mut Findings,
        emit: Emit<'_>,
    ) -> Result<Option<Nomination>, Blocked> {
        let Round { entries, seconds, ref known, is_careful } = *round;
        let corpus = if findings.corpus.is_empty() { &job.corpus } else { &findings.corpus };
        let ways = findings.ways.clone();
        let borrowed = findings.borrowed_seconds;
        let may_borrow = !job.limits.full_budget && entries.is_none();
        let spare_seconds =
            self.runner.spare_time.take(if may_borrow { job.limits.budget_seconds - borrowed } else { 0.0 });
        let runner = Arc::clone(&self.runner);
        let dead_ends = runner.targets.get(&import_key(job)).filter(|_| entries.is_none()).map(|one| &one.dead_ends);
        let offered = dead_ends.map(|all| all.for_job(job)).unwrap_or_default();
        let task = Task::Search {
            harness: &job.harness,
            seconds,
            spare_seconds,
            full_budget: job.limits.full_budget,
            seed: job.limits.seed,
            known,
            corpus: corpus.iter().map(|input| to_hex(input)).collect(),
            folder: self.host.work_folder(),
            entries,
            is_careful,
            scenarios: if entries.is_some() { Some(&[]) } else { ways.as_ref().map(|ways| &ways.scenarios[..]) },
            unanswered: ways.as_ref().and_then(|ways| ways.unanswered.as_deref()),
            may_be_stored: map::may_be_stored(&job.spec),
            is_library: library::is_library(job, &self.runner),
            dead_ends: offered.iter().map(|one| one.as_seen_by(job)).collect(),
        };
        let mut nomination = None;
        findings.begin_round();
        let process_error =
            self.host.perform(job, &task, Duration::from_secs_f64(seconds + spare_seconds) + grace(job), |message| {
                match message {
                    RuntimeMessage::Checked { reached } => {
                        findings.is_checked = true;
                        emit(JobEvent::Checked { reached });
                    }
                    RuntimeMessage::Progress(progress) => emit(JobEvent::Progress(findings.add(progress))),
                    RuntimeMessage::Nominated(found) => nomination = Some(*found),
                    RuntimeMessage::Attempted { attempt } => findings.add_attempt(*attempt),
                    RuntimeMessage::Finished(ending) => {
                        let corpus = ending.corpus.iter().map(|input| from_hex(input)).collect();
                        findings.finish(ending, corpus);
                    }
                    _ => {}
                }
            });
        let process_error = process_error.await;
        self.runner.spare_time.give(spare_seconds - (findings.borrowed_seconds - borrowed));
        findings.process_error = process_error?;
        if let Some(dead_ends) = dead_ends {
            findings.share_calls(job, &offered, dead_ends);
        }
        match &findings.process_error {
            Some(process_error) if !findings.is_checked && findings.progress.executions == 0 => Err(format!(
                "the target {process_error} on harmless input; choose another way in with `override --entry`"
            )),
            _ => Ok(nomination),
        }
    }

    /// Each input gets a fresh worker and clean files. The sink and the oracle are the spec's, never the harness's.
    async fn replay(
        &mut self,
        job: &Job,
        nomination: Nomination,
        findings: &mut Findings,
        emit: Emit<'_>,
    ) -> Result<(), Blocked> {
        let Nomination { signature, entry, inputs, needs_new_import, longer } = nomination;
        if needs_new_import {
            self.host.forget_secrets().await;
        }
        let spec = &job.spec;
        let is_among = |entries: &[Entry]| entries.iter().any(|own| admits(own, &entry));
        let is_inner = entry.is_function()
            && ((is_among(spec.reach.callbacks()) && library::calls_by_name(&entry)) || !is_among(&spec.entries));
        let has_caller = spec.reach.is_library || (!entry.calls().is_empty() && spec.reach.unexposed.is_some());
        if !job.replay_only && !is_among(&spec.entries) && !is_among(spec.reach.callbacks()) {
            findings.fail(format!(
                "it enters by {entry}, which is not this finding's entry; choose that with `override --entry`"
            ));
            return Ok(());
        }
        if let Some(name) = borrowed_variable(&spec.setup, &inputs) {
            findings.fail(format!("it holds the value that the set-up gave {name}, which no outsider knows"));
            return Ok(());
        }
        // Which arguments are an outsider's is the spec's to say too.
        let entry = spec
            .entries
            .iter()
            .find(|own| own.is_same_entry(&entry))
            .map_or(entry.clone(), |own| entry.with_slots_of(own));
        let mut observations = Observations::default();
        let Observations { harmless, control, probe } = &mut observations;
        for (seen, input) in [(harmless, &inputs.harmless), (control, &inputs.control), (probe, &inputs.probe)] {
            let task = Task::observe(spec, &entry, input);
            let mut hear = |message| {
                if let RuntimeMessage::Observed { observation, reached, seconds } = message {
                    findings.add_replayed_call(reached, seconds);
                    *seen = observation;
                }
            };
            let mut process_error = self.host.perform(job, &task, grace(job), &mut hear).await?;
            if process_error.is_some() {
                process_error = self.host.perform(job, &task, grace(job), &mut hear).await?;
            }
            if let Some(process_error) = process_error {
                findings.fail(format!("the target {process_error}, and did so again on a second try"));
                return Ok(());
            }
        }
        match self
            .host
            .ask_judge(spec, &inputs, &observations)
            .await
            .map_err(|process_error| format!("the judge {process_error}; run `oraculum check-env`"))?
        {
            RuntimeMessage::Proven(proof) => {
                let provenance = self.host.provenance();
                let mut violation = Violation { signature, proof: *proof, entry, inputs, provenance };
                // A proof keeps this after the requests have been changed or removed.
                let is_analysts = match job.saved.iter().find(|saved| saved.entry == violation.entry) {
                    Some(saved) => saved.proof.assumptions.iter().any(|one| one == KNOWS_THE_REQUESTS),
                    None => !spec.requests.is_empty() && !violation.entry.steps().is_empty(),
                };
                violation.proof.assumptions.extend(is_analysts.then(|| KNOWS_THE_REQUESTS.to_owned()));
                let may_choose = match violation.entry {
                    Entry::Function { .. } => has_caller,
                    ref other => other.is_tool(),
                };
                // What has been seen to be the caller's choice stays so, whichever probe fires there next.
                let shows_choice =
                    |one: &Violation| one.proof.is_chosen_by_caller && one.proof.slot == violation.proof.slot;
                let is_chosen = shows_choice(&violation) || findings.demonstrations.iter().any(shows_choice);
                if is_inner || (may_choose && is_chosen) {
                    findings.demonstrations.push(violation);
                } else {
                    emit(JobEvent::Violation(Box::new(violation.clone())));
                    findings.violations.push(violation);
                }
            }
            RuntimeMessage::Unproven { reason } => match longer {
                Some(entry) => {
                    let again = Nomination { signature, entry, inputs, needs_new_import: false, longer: None };
                    Box::pin(self.replay(job, again, findings, emit)).await?;
                }
                None => findings.fail(reason),
            },
            _ => {}
        }
        Ok(())
    }
}

/// A scenario is played on the deployed application from its start, so it may take any way in.
fn admits(own: &Entry, entry: &Entry) -> bool {
    own.is_same_entry(entry)
        || (!entry.steps().is_empty() && !own.is_function() && own.import_key() == entry.import_key())
}

/// Only the last resort. A call's own limit counts processor time, and this cannot.
fn grace(job: &Job) -> Duration {
    GRACE + Duration::from_secs_f64(FIRST_CALL_FACTOR * job.spec.setup.call_seconds.unwrap_or(USUAL_CALL_SECONDS))
}

/// A model chooses both its set-up and its seeds, and the fuzzer copies what input is compared with.
fn borrowed_variable<'a>(setup: &'a Setup, inputs: &Inputs) -> Option<&'a String> {
    let sent = inputs.probe.to_string();
    let is_sent =
        |value: &String| value.len() >= MIN_SECRET_LENGTH && sent.contains(json!(value).to_string().trim_matches('"'));
    setup.environment.iter().find(|(_, value)| setup.keeps_code && is_sent(value)).map(|(name, _)| name)
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn from_hex(text: &str) -> Vec<u8> {
    text.as_bytes().chunks(2).filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}
