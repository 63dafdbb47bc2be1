//! Runs one job: replays what was saved, searches, and has each nomination replayed and judged.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::reason::Findings;
use super::server::{Message, Mishap, Nomination, Peer, describe_exit};
use super::{Runner, import_key};
use crate::model::text::abridged;
use crate::model::{JOB_VERSION, Job, JobEvent, JobOutput, Provenance, RunResult, Violation};
use crate::runner::scratch::Scratch;
use crate::runner::{Emit, Slot};

const IMPORT_DEADLINE: Duration = Duration::from_secs(120);
/// Past the budget, for the call in progress and for minimising.
const GRACE: Duration = Duration::from_secs(20);
const MOST_NOMINATIONS: usize = 12;
const LOGGED_LINES: usize = 20;

/// Why a job cannot go on. The text is the reason that the analyst reads.
type Blocked = String;

struct Server {
    peer: Peer,
    key: String,
    can_fork: bool,
}

pub struct PythonSlot {
    runner: Arc<Runner>,
    // Processes are declared before their scratch, so that they end before it is removed.
    server: Option<Server>,
    judge: Option<Peer>,
    scratch: Option<Scratch>,
    dependencies: BTreeMap<String, String>,
    failed_imports: BTreeMap<String, Blocked>,
}

impl Slot for PythonSlot {
    async fn run(&mut self, job: &Job, emit: Emit<'_>) -> JobOutput {
        emit(JobEvent::Started { version: JOB_VERSION, budget_seconds: job.limits.budget_seconds });
        let mut findings = Findings::default();
        let outcome = self.investigate(job, &mut findings, emit).await;
        self.log_errors(emit);
        match outcome {
            Err(reason) if findings.violations.is_empty() => {
                RunResult::blocked(self.with_missing_packages(job, reason)).into()
            }
            _ => findings.conclude(job, &self.runner),
        }
    }
}

impl PythonSlot {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self {
            runner,
            server: None,
            judge: None,
            scratch: None,
            dependencies: BTreeMap::new(),
            failed_imports: BTreeMap::new(),
        }
    }

    async fn investigate(&mut self, job: &Job, findings: &mut Findings, emit: Emit<'_>) -> Result<(), Blocked> {
        for saved in &job.saved {
            let Violation { signature, entry, inputs, .. } = saved.clone();
            // What was saved under an entry that the analyst has since replaced proves nothing about the new one.
            if job.replay_only || job.spec.entries.iter().any(|own| own.is_same_door(&entry)) {
                self.replay(job, Nomination { signature, entry, inputs, needs_new_import: false }, findings, emit)
                    .await?;
            }
        }
        if job.replay_only {
            return Ok(());
        }
        findings.forget_failures();
        let mut known: Vec<String> = findings.violations.iter().map(|violation| violation.signature.clone()).collect();
        let mut left = job.limits.budget_seconds;
        while (job.limits.full_budget || findings.violations.is_empty()) && left > 0.0 && known.len() < MOST_NOMINATIONS
        {
            self.start_server(job).await?;
            let started = Instant::now();
            let Some(nomination) = self.search(job, left, &known, findings, emit).await? else { break };
            left -= started.elapsed().as_secs_f64();
            known.push(nomination.signature.clone());
            self.replay(job, nomination, findings, emit).await?;
        }
        Ok(())
    }

    async fn search(
        &mut self,
        job: &Job,
        seconds: f64,
        known: &[String],
        findings: &mut Findings,
        emit: Emit<'_>,
    ) -> Result<Option<Nomination>, Blocked> {
        let corpus = if findings.corpus.is_empty() { &job.corpus } else { &findings.corpus };
        let task = json!({
            "task": "search", "harness": job.harness, "seconds": seconds, "full_budget": job.limits.full_budget,
            "seed": job.limits.seed, "known": known, "corpus": corpus.iter().map(|input| to_hex(input)).collect::<Vec<_>>(),
            "folder": self.scratch.as_ref().map(|scratch| scratch.yard.join("work")),
        });
        let mut nomination = None;
        findings.begin_round();
        let mishap = self.perform(job, &task, Duration::from_secs_f64(seconds) + GRACE, |message| match message {
            Message::Checked { reached } => {
                findings.is_checked = true;
                emit(JobEvent::Checked { reached });
            }
            Message::Progress(progress) => emit(JobEvent::Progress(findings.add(progress))),
            Message::Nominated(found) => nomination = Some(*found),
            Message::Finished { why, corpus, files } => {
                findings.finish(why, corpus.iter().map(|input| from_hex(input)).collect(), files)
            }
            _ => {}
        });
        findings.mishap = mishap.await?;
        match &findings.mishap {
            Some(mishap) if !findings.is_checked && !findings.progress.reached => {
                Err(format!("the target {mishap} on harmless input; choose another way in with `override --entry`"))
            }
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
        let Nomination { signature, entry, inputs, needs_new_import } = nomination;
        if let Some(server) = self.server.take_if(|_| needs_new_import) {
            server.peer.end().await;
        }
        let spec = &job.spec;
        if !job.replay_only && !spec.entries.iter().any(|own| own.is_same_door(&entry)) {
            findings.fail(format!(
                "it enters by {entry}, which is not this finding's entry; choose that with `override --entry`"
            ));
            return Ok(());
        }
        // Which arguments are an outsider's is the spec's to say too.
        let entry = spec
            .entries
            .iter()
            .find(|own| own.is_same_door(&entry))
            .map_or(entry.clone(), |own| entry.with_slots_of(own));
        let mut observations = BTreeMap::new();
        for (role, input) in [("harmless", &inputs.harmless), ("control", &inputs.control), ("probe", &inputs.probe)] {
            let task = json!({
                "task": "observe", "entry": entry, "sink": spec.sink, "oracle": spec.oracle, "strategy": spec.strategy, "input": input,
            });
            let mishap = self.perform(job, &task, GRACE, |message| {
                if let Message::Observed { observation, reached, seconds } = message {
                    findings.add_replayed_call(reached, seconds);
                    observations.insert(role, observation);
                }
            });
            if let Some(mishap) = mishap.await? {
                findings.fail(format!("the target {mishap}"));
                return Ok(());
            }
        }
        let request =
            json!({ "oracle": spec.oracle, "strategy": spec.strategy, "inputs": inputs, "observations": observations });
        match self.ask_judge(request).await.map_err(|mishap| format!("the judge {mishap}; run `oraculum check-env`"))? {
            Message::Proven(proof) => {
                let provenance =
                    Provenance { dependencies: self.dependencies.clone(), ..self.runner.provenance.clone() };
                let violation = Violation { signature, proof: *proof, entry, inputs, provenance };
                emit(JobEvent::Violation(Box::new(violation.clone())));
                findings.violations.push(violation);
            }
            Message::Unproven { reason } => findings.fail(reason),
            _ => {}
        }
        Ok(())
    }

    async fn ask_judge(&mut self, mut request: Value) -> Result<Message, Mishap> {
        let scratch = self.scratch.as_ref().ok_or("has no scratch folder")?;
        request["root"] = json!(scratch.root);
        request["scratch"] = json!(scratch.yard);
        let mut judge = match self.judge.take() {
            Some(judge) => judge,
            None => Peer::judge(&self.runner, scratch).await?,
        };
        judge.send(&request).await?;
        let verdict = judge.receive(Instant::now() + IMPORT_DEADLINE).await?;
        self.judge = Some(judge);
        Ok(verdict)
    }

    /// Has a fresh worker do one task. Gives what went wrong with the target, if the worker did not finish.
    async fn perform(
        &mut self,
        job: &Job,
        task: &Value,
        allowed: Duration,
        mut hear: impl FnMut(Message) + Send,
    ) -> Result<Option<Mishap>, Blocked> {
        self.start_server(job).await?;
        self.with_scratch(Scratch::restore).await?;
        let mut server = self.server.take().ok_or("the server did not start")?;
        let deadline = Instant::now() + allowed;
        let (mut is_finished, mut blocked, mut is_reusable) = (false, None, false);
        let mut mishap = server.peer.send(task).await.err();
        while mishap.is_none() && (server.can_fork || !is_finished) {
            match server.peer.receive(deadline).await {
                Ok(Message::Ended { code, is_silent, has_strays }) if server.can_fork => {
                    is_reusable = !has_strays;
                    mishap = Some(if is_silent { "hung".into() } else { describe_exit(Some(code)) });
                }
                Ok(Message::Blocked { reason }) => (is_finished, blocked) = (true, Some(reason)),
                Ok(message) => {
                    is_finished |= matches!(message, Message::Finished { .. } | Message::Observed { .. });
                    hear(message);
                }
                Err(failure) => mishap = Some(failure),
            }
        }
        if is_reusable {
            self.server = Some(server);
        } else {
            server.peer.end().await;
        }
        blocked.map_or(Ok(mishap.filter(|_| !is_finished)), Err)
    }

    async fn start_server(&mut self, job: &Job) -> Result<(), Blocked> {
        let key = import_key(job);
        if self.server.as_ref().is_some_and(|server| server.key == key) {
            return Ok(());
        }
        if let Some(reason) = self.failed_imports.get(key) {
            return Err(reason.clone());
        }
        if let Some(server) = self.server.take() {
            server.peer.end().await;
        }
        self.with_scratch(Scratch::reset).await?;
        let server = self
            .import(job)
            .await
            .inspect_err(|reason| drop(self.failed_imports.insert(key.to_owned(), reason.clone())))?;
        self.server = Some(server);
        self.with_scratch(Scratch::snapshot).await
    }

    async fn import(&mut self, job: &Job) -> Result<Server, Blocked> {
        let key = import_key(job);
        let (Some(scratch), Some(target)) = (&self.scratch, self.runner.targets.get(key)) else {
            return Err("the job was not among those that the runner was prepared for".into());
        };
        let failed = |mishap: Mishap, errors: String| {
            let last_words = errors
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .map(|line| format!(" after `{}`", abridged(line, 160)));
            format!(
                "while {key} was imported, the target {mishap}{}; make it importable without running it",
                last_words.unwrap_or_default()
            )
        };
        let mut peer = Peer::server(&self.runner, scratch, &target.environment.folder)
            .await
            .map_err(|mishap| failed(mishap, String::new()))?;
        let setup = json!({
            "root": scratch.root, "scratch": scratch.yard, "sites": target.sites, "oracles": target.oracles, "target": job.spec.entries.first(),
        });
        let answer = async {
            peer.send(&setup).await?;
            peer.receive(Instant::now() + IMPORT_DEADLINE).await
        };
        let reason = match answer.await {
            Ok(Message::Ready { can_fork, dependencies }) => {
                self.dependencies = dependencies;
                return Ok(Server { peer, key: key.to_owned(), can_fork });
            }
            Ok(Message::Blocked { reason }) => reason,
            Ok(_) => failed("wrote to the channel that results come by".into(), String::new()),
            Err(mishap) => failed(mishap, peer.take_errors()),
        };
        peer.end().await;
        Err(reason)
    }

    async fn with_scratch(&mut self, work: fn(&mut Scratch) -> io::Result<()>) -> Result<(), Blocked> {
        let (scratch, project) = (self.scratch.take(), Arc::clone(&self.runner.project));
        let done = tokio::task::spawn_blocking(move || {
            let mut scratch = scratch.map_or_else(|| Scratch::create(&project.tree), Ok)?;
            work(&mut scratch).map(|()| scratch)
        });
        match done.await.map_err(io::Error::other).flatten() {
            Ok(scratch) => self.scratch = Some(scratch),
            Err(cause) => {
                self.server = None;
                return Err(format!("the scratch copy could not be made ({cause}); free some room, or set TMPDIR"));
            }
        }
        Ok(())
    }

    fn log_errors(&self, emit: Emit<'_>) {
        let errors = self.server.as_ref().map(|server| server.peer.take_errors()).unwrap_or_default();
        let lines: Vec<_> = errors.lines().collect();
        for line in &lines[lines.len().saturating_sub(LOGGED_LINES)..] {
            emit(JobEvent::Log { line: abridged(line, 300) });
        }
    }

    fn with_missing_packages(&self, job: &Job, reason: String) -> String {
        let left_out = self.runner.targets.get(import_key(job)).map(|target| target.environment.left_out.join(", "));
        match left_out.filter(|names| !names.is_empty() && reason.contains("ModuleNotFoundError")) {
            Some(names) => format!("{reason} (no wheel was found for {names}; --allow-builds builds from source)"),
            None => reason,
        }
    }
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn from_hex(text: &str) -> Vec<u8> {
    text.as_bytes().chunks(2).filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}
