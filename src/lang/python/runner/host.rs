//! Keeps a scratch copy, a warm server and a judge, and replaces whichever a target has spoilt.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::packages::{Installation, Role};
use super::protocol::{JudgeRequest, Observations, RuntimeMessage, ServeRequest, Task};
use super::server::{Peer, ProcessError, describe_exit};
use super::start::{SAVED_FILES, START_DEADLINE};
use super::{Runner, WayIn, import_key, imported_by, reason};
use crate::checkout::Scratch;
use crate::domain::text::abridged;
use crate::domain::{Health, Inputs, Job, JobEvent, OracleSpec, Provenance, Versions};
use crate::lang::Emit;

const IMPORT_DEADLINE: Duration = Duration::from_secs(120);
const LOGGED_LINES: usize = 20;

/// Why a job cannot go on. The text is the reason that the analyst reads.
pub type Blocked = String;

struct Server {
    peer: Peer,
    key: String,
    can_fork: bool,
}

pub struct Host {
    runner: Arc<Runner>,
    // Processes are declared before their scratch, so that they end before it is removed.
    server: Option<Server>,
    judge: Option<Peer>,
    scratch: Option<Scratch>,
    installation: Option<Arc<Installation>>,
    dependencies: BTreeMap<String, String>,
    failed_imports: BTreeMap<String, Blocked>,
    uses_saved_files: bool,
}

impl Host {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self {
            runner,
            server: None,
            judge: None,
            scratch: None,
            installation: None,
            dependencies: BTreeMap::new(),
            failed_imports: BTreeMap::new(),
            uses_saved_files: true,
        }
    }

    pub fn provenance(&self) -> Provenance {
        let python = self.installation.iter().map(|one| one.tools.interpreter.version.as_str()).collect();
        Provenance { python, dependencies: self.dependencies.clone(), ..self.runner.provenance.clone() }
    }

    /// Where a search keeps its corpus.
    pub fn work_folder(&self) -> Option<PathBuf> {
        self.scratch.as_ref().map(|scratch| scratch.writable_root.join("work"))
    }

    /// The next server starts from nothing, so whatever the target has made up for itself is made up again.
    pub async fn forget_secrets(&mut self) {
        self.stop_server().await;
        self.uses_saved_files = false;
    }

    pub fn begin_job(&mut self) {
        self.uses_saved_files = true;
    }

    pub fn versions(&self, job: &Job) -> Option<Versions> {
        let key = import_key(job);
        let target = self.runner.targets.get(&key)?;
        let (installation, start) = (&target.installation, target.start.iter());
        Some(Versions {
            missing_modules: start.flat_map(|(_, start)| start.report.versions.missing_modules.clone()).collect(),
            python: installation.tools.interpreter.version.clone(),
            origin: installation.origin.clone(),
            packages: if self.failed_imports.contains_key(&key) { BTreeMap::new() } else { self.dependencies.clone() },
        })
    }

    async fn stop_server(&mut self) {
        if let Some(server) = self.server.take() {
            server.peer.end().await;
        }
    }

    pub async fn ask_judge(
        &mut self,
        spec: &OracleSpec,
        inputs: &Inputs,
        observations: &Observations,
    ) -> Result<RuntimeMessage, ProcessError> {
        let scratch = self.scratch.as_ref().ok_or("has no scratch folder")?;
        let installation = self.installation.as_ref().ok_or("has no interpreter")?;
        let request = JudgeRequest {
            root: &scratch.root,
            scratch: &scratch.writable_root,
            oracle: &spec.oracle,
            strategy: spec.strategy,
            inputs,
            observations,
        };
        let mut judge = match self.judge.take() {
            Some(judge) => judge,
            None => Peer::start(Role::Judge, installation, scratch, self.runner.is_sandboxed, None).await?,
        };
        judge.send(&request).await?;
        let verdict = judge.receive(Instant::now() + IMPORT_DEADLINE).await?;
        self.judge = Some(judge);
        Ok(verdict)
    }

    /// Has a fresh worker do one task. Gives what went wrong with the target, if the worker did not finish.
    pub async fn perform(
        &mut self,
        way: &dyn WayIn,
        task: &Task<'_>,
        allowed: Duration,
        mut hear: impl FnMut(RuntimeMessage) + Send,
    ) -> Result<Option<ProcessError>, Blocked> {
        self.start_server(way).await?;
        self.with_scratch(Scratch::restore).await?;
        let mut server = self.server.take().ok_or("the server did not start")?;
        let deadline = Instant::now() + allowed;
        let (mut is_finished, mut blocked, mut is_reusable) = (false, None, false);
        let mut process_error = server.peer.send(task).await.err();
        while process_error.is_none() && (server.can_fork || !is_finished) {
            match server.peer.receive(deadline).await {
                Ok(RuntimeMessage::Ended { code, is_silent, has_strays }) if server.can_fork => {
                    is_reusable = !has_strays;
                    process_error = Some(if is_silent { "hung".into() } else { describe_exit(Some(code)) });
                }
                Ok(RuntimeMessage::Blocked { reason }) => (is_finished, blocked) = (true, Some(reason)),
                Ok(message) => {
                    is_finished |= matches!(
                        message,
                        RuntimeMessage::Finished(_) | RuntimeMessage::Observed { .. } | RuntimeMessage::Mapped(_)
                    );
                    hear(message);
                }
                Err(failure) => process_error = Some(failure),
            }
        }
        if is_reusable {
            self.server = Some(server);
        } else {
            server.peer.end().await;
        }
        blocked.map_or(Ok(process_error.filter(|_| !is_finished)), Err)
    }

    /// Has the server itself do a task, and keep what that leaves. `hear` gives the answer once it has come.
    pub async fn ask_server<T>(
        &mut self,
        way: &dyn WayIn,
        task: &Task<'_>,
        allowed: Duration,
        mut hear: impl FnMut(RuntimeMessage) -> Option<T> + Send,
    ) -> Result<T, Blocked> {
        self.start_server(way).await?;
        let mut server = self.server.take().ok_or("the server did not start")?;
        let (deadline, failed) = (Instant::now() + allowed, |how| format!("the target {how}"));
        server.peer.send(task).await.map_err(failed)?;
        loop {
            if let Some(answer) = hear(server.peer.receive(deadline).await.map_err(failed)?) {
                self.server = Some(server);
                return Ok(answer);
            }
        }
    }

    pub async fn start_server(&mut self, way: &dyn WayIn) -> Result<(), Blocked> {
        let key = import_key(way);
        if self.server.as_ref().is_some_and(|server| server.key == key) {
            return Ok(());
        }
        if let Some(reason) = self.failed_imports.get(&key) {
            return Err(reason.clone());
        }
        self.stop_server().await;
        self.with_scratch(Scratch::reset).await?;
        let server =
            self.import(way).await.inspect_err(|reason| drop(self.failed_imports.insert(key, reason.clone())))?;
        self.server = Some(server);
        self.with_scratch(Scratch::snapshot).await
    }

    async fn import(&mut self, way: &dyn WayIn) -> Result<Server, Blocked> {
        let key = import_key(way);
        let (Some(scratch), Some(target)) = (&self.scratch, self.runner.targets.get(&key)) else {
            return Err("the job was not among those that the runner was prepared for".into());
        };
        let (application, start) = target.start.as_ref().map(|(name, start)| (name, start)).unzip();
        if let Some(start) = start.filter(|start| start.report.health == Health::Failed) {
            return Err(reason::of_start(&start.report));
        }
        let saved = start.map(|start| start.saved.clone()).filter(|_| self.uses_saved_files).unwrap_or_default();
        if let Some(content) = &saved.files {
            scratch
                .write(SAVED_FILES, content)
                .map_err(|cause| format!("the scratch copy could not be made ({cause})"))?;
        }
        let failed = |process_error: ProcessError, errors: String| {
            let last_words = errors
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .map(|line| format!(" after `{}`", abridged(line, 160)));
            format!(
                "while {} was imported, the target {process_error}{}; make it importable without running it",
                imported_by(way),
                last_words.unwrap_or_default()
            )
        };
        // The judge parses code as the target's own interpreter would.
        let before = self.installation.replace(Arc::clone(&target.installation));
        if before.is_some_and(|before| before.tools.interpreter.path != target.installation.tools.interpreter.path) {
            self.judge = None;
        }
        let mut peer =
            Peer::start(Role::Server, &target.installation, scratch, self.runner.is_sandboxed, saved.databases)
                .await
                .map_err(|process_error| failed(process_error, String::new()))?;
        let setup = ServeRequest {
            root: &scratch.root,
            scratch: &scratch.writable_root,
            sites: &target.sites,
            oracles: &target.oracles,
            target: way.entry(),
            setup: way.setup(),
            application,
            launch: start.map(|start| &start.launch),
            packages: &target.installation.runtime_setup,
        };
        let answer = async {
            peer.send(&setup).await?;
            peer.receive(Instant::now() + if start.is_some() { START_DEADLINE } else { IMPORT_DEADLINE }).await
        };
        let reason = match answer.await {
            Ok(RuntimeMessage::Ready { can_fork, dependencies }) => {
                self.dependencies = dependencies;
                return Ok(Server { peer, key, can_fork });
            }
            Ok(RuntimeMessage::Blocked { reason }) => reason,
            Ok(_) => failed("wrote to the channel that results come by".into(), String::new()),
            Err(process_error) => failed(process_error, peer.take_errors()),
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

    pub fn log_errors(&self, emit: Emit<'_>) {
        let errors = self.server.as_ref().map(|server| server.peer.take_errors()).unwrap_or_default();
        let lines: Vec<_> = errors.lines().collect();
        for line in &lines[lines.len().saturating_sub(LOGGED_LINES)..] {
            emit(JobEvent::Log { line: abridged(line, 300) });
        }
    }
}
