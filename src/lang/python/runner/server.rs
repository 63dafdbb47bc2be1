//! Talks to the runtime's two programs: the server that holds the target, and the judge that never does.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::packages::{Installation, Role};
use crate::checkout::Scratch;
use crate::domain::{Entry, Failure, Inputs, Progress, Proof, StartReport};
use crate::process::{Group, Program, excess};

#[derive(Debug, Deserialize)]
pub struct Nomination {
    pub signature: String,
    pub entry: Entry,
    pub inputs: Inputs,
    /// Whether the input may rest on something that only this import of the target knows.
    #[serde(default)]
    pub needs_new_import: bool,
}

/// How far the check of a launch has come.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Checked {
    pub launch: Value,
    pub subcommand: Vec<String>,
    pub packages: BTreeMap<String, String>,
    pub failure: Option<Diagnosis>,
    pub is_final: bool,
    #[serde(flatten)]
    pub report: StartReport,
}

#[derive(Debug, Deserialize)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub failure: Failure,
    pub missing_module: Option<String>,
    /// Whether the code expects what another version of Python has.
    pub blames_python: bool,
    pub repaired: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Message {
    Ready {
        can_fork: bool,
        dependencies: BTreeMap<String, String>,
    },
    Surveyed {
        launches: Vec<Value>,
        problems: Vec<String>,
    },
    Started(Box<Checked>),
    Blocked {
        reason: String,
    },
    Checked {
        reached: bool,
    },
    Progress(Progress),
    Nominated(Box<Nomination>),
    Finished {
        why: String,
        corpus: Vec<String>,
        files: Vec<String>,
    },
    Observed {
        observation: String,
        reached: bool,
        seconds: f64,
    },
    /// The worker is gone. A negative code is a signal.
    Ended {
        code: i32,
        is_silent: bool,
        has_strays: bool,
    },
    Proven(Box<Proof>),
    Unproven {
        reason: String,
    },
}

/// How a process failed, worded to follow "the target".
pub type Mishap = String;

pub struct Peer {
    group: Group,
    limits: Pin<Box<dyn Future<Output = String> + Send>>,
}

pub fn describe_exit(code: Option<i32>) -> Mishap {
    match code {
        Some(signal @ ..0) => format!("crashed the interpreter (signal {})", -signal),
        Some(code) => format!("ended the process (exit code {code})"),
        None => "closed the channel that results come by".into(),
    }
}

impl Peer {
    pub async fn server(installation: &Installation, scratch: &Scratch, is_sandboxed: bool) -> Result<Self, Mishap> {
        let packages = Some(installation.folder());
        Self::start(installation.tools.program(Role::Server, packages, scratch, is_sandboxed), scratch).await
    }

    pub async fn judge(installation: &Installation, scratch: &Scratch, is_sandboxed: bool) -> Result<Self, Mishap> {
        Self::start(installation.tools.program(Role::Judge, None, scratch, is_sandboxed), scratch).await
    }

    async fn start(program: Program, scratch: &Scratch) -> Result<Self, Mishap> {
        let group = program.start().await.map_err(|cause| format!("could not be started ({cause})"))?;
        Ok(Self { limits: Box::pin(excess(group.id(), scratch.yard.clone(), scratch.bytes)), group })
    }

    pub async fn send(&mut self, request: &Value) -> Result<(), Mishap> {
        let sending = tokio::time::timeout(Duration::from_secs(30), self.group.send_line(&request.to_string())).await;
        match sending {
            Ok(Ok(())) => Ok(()),
            _ => Err(describe_exit(self.group.exit_code().await)),
        }
    }

    /// After an error the peer is of no more use.
    pub async fn receive(&mut self, deadline: Instant) -> Result<Message, Mishap> {
        loop {
            let line = tokio::select! {
                biased;
                limit = &mut self.limits => return Err(limit),
                () = tokio::time::sleep_until(deadline) => return Err("hung".into()),
                line = self.group.read_line() => line,
            };
            let Some(line) = line else { return Err(describe_exit(self.group.exit_code().await)) };
            if let Ok(message) = serde_json::from_slice(&line) {
                return Ok(message);
            }
        }
    }

    pub fn take_errors(&self) -> String {
        self.group.take_errors()
    }

    pub async fn end(self) {
        self.group.end().await;
    }
}
