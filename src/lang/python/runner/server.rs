//! Talks to the runtime's programs: those that hold the target or its tests, and the judge that never does.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::packages::{Installation, Role};
use super::protocol::RuntimeMessage;
use super::servers::Servers;
use crate::checkout::Scratch;
use crate::process::{Group, excess};

/// How a process failed, worded to follow "the target".
pub type ProcessError = String;

pub struct Peer {
    group: Group,
    servers: Servers,
    limits: Pin<Box<dyn Future<Output = String> + Send>>,
}

pub fn describe_exit(code: Option<i32>) -> ProcessError {
    match code {
        Some(signal @ ..0) => format!("crashed the interpreter (signal {})", -signal),
        Some(code) => format!("ended the process (exit code {code})"),
        None => "closed the channel that results come by".into(),
    }
}

impl Peer {
    pub async fn start(
        role: Role,
        installation: &Installation,
        scratch: &Scratch,
        is_sandboxed: bool,
        saved_databases: Option<Arc<[u8]>>,
    ) -> Result<Self, ProcessError> {
        let packages = (!matches!(role, Role::Judge)).then(|| installation.folder());
        let mut program = installation.tools.program(role, packages, scratch, is_sandboxed);
        let servers = Servers::attach(&mut program, saved_databases).await;
        let group = program.start().await.map_err(|cause| format!("could not be started ({cause})"))?;
        Ok(Self { limits: Box::pin(excess(group.id(), scratch.writable_root.clone(), scratch.bytes)), group, servers })
    }

    pub async fn send(&mut self, request: &(impl Serialize + Sync)) -> Result<(), ProcessError> {
        let line = serde_json::to_string(request).map_err(|cause| format!("could not be sent its task ({cause})"))?;
        let sending = tokio::time::timeout(Duration::from_secs(30), self.group.send_line(&line)).await;
        match sending {
            Ok(Ok(())) => Ok(()),
            _ => Err(describe_exit(self.group.exit_code().await)),
        }
    }

    /// After an error the peer is of no more use.
    pub async fn receive(&mut self, deadline: Instant) -> Result<RuntimeMessage, ProcessError> {
        self.receive_as(deadline).await
    }

    pub async fn receive_as<T: DeserializeOwned>(&mut self, deadline: Instant) -> Result<T, ProcessError> {
        loop {
            let line = tokio::select! {
                biased;
                limit = &mut self.limits => return Err(limit),
                limit = self.servers.excess() => return Err(limit),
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

    pub async fn saved_databases(&mut self) -> Option<Arc<[u8]>> {
        self.servers.saved_databases().await
    }

    pub async fn end(self) {
        self.group.end().await;
        self.servers.end().await;
    }
}
