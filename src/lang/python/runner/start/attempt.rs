//! One look at an application, in a scratch copy and a process of its own.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Installed, Saved, Start};
use crate::checkout::Scratch;
use crate::domain::text::abridged;
use crate::domain::{Failure, Setup, StartReport, Versions};
use crate::lang::python::runner::packages::{Installation, Role};
use crate::lang::python::runner::protocol::{Checked, RuntimeMessage};
use crate::lang::python::runner::server::{Peer, ProcessError};
use crate::lang::python::source::{ApplicationReference, Project};

/// The runtime ends a start that waits or spins long before this.
pub const START_DEADLINE: Duration = Duration::from_secs(20 * 60);
/// Both are in scratch, where the runtime writes them.
pub const SAVED_FILES: &str = "work/saved-files";
const LOG_FILE: &str = "work/log";
const MAX_LOG_LINES: usize = 60;

pub struct Trial<'a> {
    pub project: &'a Arc<Project>,
    pub installation: &'a Installation,
    pub application: Option<&'a str>,
    pub references: &'a [ApplicationReference],
    pub setup: &'a Setup,
    pub is_sandboxed: bool,
}

pub struct Attempt {
    pub start: Start,
    pub missing_module: Option<String>,
    pub blames_python: bool,
    /// The launch, with what this one lacked.
    pub repaired: Option<Value>,
}

impl Trial<'_> {
    /// The candidates in order, and what could not be read.
    pub async fn survey(&self) -> Result<(Vec<Value>, Vec<String>), String> {
        let scratch = self.scratch(None).await?;
        let mut peer = self.ask(&scratch, "survey", &Start::default()).await?;
        let answer = peer.receive(Instant::now() + START_DEADLINE).await;
        let errors = peer.take_errors();
        peer.end().await;
        match answer {
            Ok(RuntimeMessage::Surveyed { launches, problems }) => Ok((launches, problems)),
            _ => Err(format!("reading how it is deployed failed: {}", errors.lines().last().unwrap_or_default())),
        }
    }

    pub async fn check(&self, start: &Start) -> Attempt {
        let (mut checked, mut log, mut saved) = (Checked::default(), String::new(), Saved::default());
        let ending = async {
            let scratch = self.scratch(start.saved.files.clone()).await?;
            let mut peer = self.ask(&scratch, "check", start).await?;
            let heard = hear(&mut peer, &mut checked).await;
            log = peer.take_errors();
            let databases = peer.saved_databases().await;
            peer.end().await;
            log += &String::from_utf8_lossy(&scratch.read(LOG_FILE).unwrap_or_default());
            log = scratch.portable(&log);
            saved = scratch
                .read(SAVED_FILES)
                .map_or(start.saved.clone(), |files| Saved { files: Some(files.into()), databases });
            heard.map_err(|process_error| format!("the target {process_error}"))
        };
        let cut_short = ending.await.err();
        let lines: Vec<_> = log.lines().collect();
        let log: Vec<_> =
            lines[lines.len().saturating_sub(MAX_LOG_LINES)..].iter().map(|one| abridged(one, 400)).collect();
        let Checked { launch, subcommand, packages, failure, report, wanted_servers, .. } = checked;
        let servers = Installed::find(self.is_sandboxed).await;
        let (missing_module, repaired) =
            failure.as_ref().map(|one| (one.missing_module.clone(), one.repaired.clone())).unzip();
        let has_crashed =
            cut_short.as_ref().is_some_and(|process_error| process_error.contains("crashed the interpreter"));
        let blames_python = has_crashed || failure.as_ref().is_some_and(|one| one.blames_python);
        let failure =
            failure.map(|one| one.failure).or(cut_short.map(|reason| Failure { reason, ..Failure::default() }));
        let launch = if launch.is_null() { start.launch.clone() } else { launch };
        let text_of = |name: &str| launch[name].as_str().unwrap_or_default().to_owned();
        let installation = self.installation;
        let report = StartReport {
            entry: [text_of("entry")].into_iter().chain(subcommand).collect::<Vec<_>>().join(" "),
            why: text_of("why"),
            versions: Versions {
                python: installation.tools.interpreter.version.clone(),
                origin: installation.origin.clone(),
                packages,
                missing_modules: serde_json::from_value(launch["stubbed_modules"].clone()).unwrap_or_default(),
            },
            assumptions: installation.departures.iter().cloned().chain(report.assumptions).collect(),
            services: wanted_servers.into_iter().map(|kind| servers.choice(kind)).collect(),
            failure: failure.map(|failure| Failure { log: log.join("\n"), ..self.with_missing_packages(failure) }),
            ..report
        };
        let start = Start { launch, report, saved, packages: installation.folder().into(), ..start.clone() };
        Attempt { start, blames_python, missing_module: missing_module.flatten(), repaired: repaired.flatten() }
    }

    fn with_missing_packages(&self, failure: Failure) -> Failure {
        Failure {
            reason: crate::lang::python::runner::reason::with_missing_packages(self.installation, failure.reason),
            ..failure
        }
    }

    async fn scratch(&self, saved_files: Option<Arc<[u8]>>) -> Result<Scratch, String> {
        let project = Arc::clone(self.project);
        let made = tokio::task::spawn_blocking(move || {
            let scratch = Scratch::create(&project.tree)?;
            saved_files.map_or(Ok(()), |content| scratch.write(SAVED_FILES, &content)).map(|()| scratch)
        });
        let advice = |cause| format!("the scratch copy could not be made ({cause}); free some room, or set TMPDIR");
        made.await.map_err(io::Error::other).flatten().map_err(advice)
    }

    async fn ask(&self, scratch: &Scratch, purpose: &str, start: &Start) -> Result<Peer, String> {
        let request = json!({
            "purpose": purpose, "root": scratch.root, "scratch": scratch.writable_root, "packages": self.installation.runtime_setup,
            "setup": self.setup, "application": self.application, "references": self.references, "launch": start.launch,
            // The analyst's own commands run at every start, and would meet what they made the time before.
            "saves": self.setup.commands.is_empty(),
        });
        let failed = |process_error| format!("the target {process_error}");
        let mut peer =
            Peer::start(Role::Server, self.installation, scratch, self.is_sandboxed, start.saved.databases.clone())
                .await
                .map_err(failed)?;
        peer.send(&request).await.map_err(failed)?;
        Ok(peer)
    }
}

/// Keeps the latest report, which stands if the target ends the process.
async fn hear(peer: &mut Peer, latest: &mut Checked) -> Result<(), ProcessError> {
    let deadline = Instant::now() + START_DEADLINE;
    while !latest.is_final {
        if let RuntimeMessage::Started(checked) = peer.receive(deadline).await? {
            *latest = *checked;
        }
    }
    Ok(())
}
