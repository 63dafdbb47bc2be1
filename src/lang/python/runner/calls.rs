//! Runs that prove nothing and store nothing: one call of an entry, or a script beside the project.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::host::Host;
use super::protocol::{Observation, RuntimeMessage, Task};
use super::{Runner, import_key};
use crate::checkout::Scratch;
use crate::domain::text::abridged;
use crate::domain::{Entry, EntryReply, Job};
use crate::process::{Access, MEMORY_BYTES, Program, excess};

const CALL_DEADLINE: Duration = Duration::from_secs(30);
const SCRIPT_DEADLINE: Duration = Duration::from_secs(320);

pub struct EntryCaller(Host);

pub struct EntryCall {
    pub reply: EntryReply,
    pub reached: bool,
}

impl EntryCaller {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self(Host::new(runner))
    }

    /// The error says why the entry could not be called at all.
    pub async fn call(&mut self, job: &Job, entry: &Entry, input: &Value) -> Result<EntryCall, String> {
        let task = Task::observe(&job.spec, entry, input);
        let mut seen = None;
        let hear = |message| {
            if let RuntimeMessage::Observed { observation, reached, .. } = message {
                seen = Some((observation, reached));
            }
        };
        let process_error = self.0.perform(job, &task, CALL_DEADLINE, hear).await?;
        let (observation, reached) =
            seen.ok_or_else(|| format!("the target {}", process_error.unwrap_or("gave no answer".into())))?;
        // Python may have written half of a surrogate pair, which is not Unicode.
        let Observation { response, error } = serde_json::from_str(&observation)
            .or_else(|_| serde_json::from_str(&observation.replace("\\ud", "\\ue")))
            .map_err(|cause| format!("the target's answer could not be read ({cause})"))?;
        let status = response.and_then(|response| response.status.trim().get(..3)?.parse().ok());
        Ok(EntryCall { reply: EntryReply { status, error }, reached })
    }
}

impl Runner {
    /// Runs a script in the root of a scratch copy, with the project's packages and none of ours. Gives its output.
    pub async fn run_script(&self, job: &Job, script: &str) -> Result<String, String> {
        let target = self.targets.get(&import_key(job)).ok_or("its packages were not installed")?;
        let project = Arc::clone(&self.project);
        let scratch = tokio::task::spawn_blocking(move || Scratch::create(&project.tree)).await;
        let scratch = scratch.map_err(std::io::Error::other).flatten().map_err(|cause| cause.to_string())?;
        let path = scratch.writable_root.join("work/script.py");
        std::fs::write(&path, script).map_err(|cause| cause.to_string())?;
        let (interpreter, packages) = (&target.installation.tools.interpreter, target.installation.folder());
        let own_packages = if interpreter.is_base { "-s" } else { "-S" };
        let mut program = Program::new(&interpreter.path, ["-B".as_ref(), own_packages.as_ref(), path.as_os_str()])
            .variable("PYTHONPATH", packages)
            .variable("PYTHONUTF8", "1")
            .variable("TMPDIR", scratch.writable_root.join("tmp"));
        (program.folder, program.clears_environment) = (Some(scratch.root.clone()), true);
        program.confinement = self.is_sandboxed.then(|| Access {
            readable: interpreter.own_files().into_iter().chain([packages.to_owned()]).collect(),
            writable: vec![scratch.writable_root.clone()],
            address_space_bytes: Some(MEMORY_BYTES),
            ..Access::default()
        });
        let mut group = program.start().await.map_err(|cause| cause.to_string())?;
        // The script makes a copy of its own.
        let limits = excess(group.id(), scratch.writable_root.clone(), 2 * scratch.bytes);
        let line = tokio::select! {
            limit = limits => Err(format!("it {limit}")),
            () = tokio::time::sleep(SCRIPT_DEADLINE) => Err("it hung".into()),
            line = group.read_line() => Ok(line),
        };
        let errors = group.take_errors();
        group.end().await;
        let last_words = || abridged(errors.lines().last().unwrap_or("it printed nothing"), 200);
        line?.map(|line| String::from_utf8_lossy(&line).into_owned()).ok_or_else(last_words)
    }
}
