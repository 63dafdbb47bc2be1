//! A child and all that it starts, which end together, and end with us however we end.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::sandbox::{self, Access};
use super::unprivileged;

const KEPT_ERROR_BYTES: usize = 16 << 10;
const MAX_LINE_BYTES: u64 = 64 << 20;
/// A parent-death signal reaches only the direct child. This outlives us by a moment, and ends the whole group.
/// A dying process may still add a file to its folder, so removing that is tried twice.
const GUARDIAN: &str = r#"read group || exit; read _; kill -s KILL -- "-$group"
[ -z "$1" ] || rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    pub folder: Option<PathBuf>,
    pub variables: Vec<(String, OsString)>,
    /// Whether it sees only `variables`, and none of ours.
    pub clears_environment: bool,
    pub confinement: Option<Access>,
    /// Whether it runs as `nobody` where we are root.
    pub is_unprivileged: bool,
    /// Removed if we are killed while it runs.
    pub own_folder: Option<PathBuf>,
}

pub struct Finished {
    pub succeeded: bool,
    pub output: String,
    pub errors: String,
}

pub struct Group {
    id: i32,
    child: Child,
    _guardian: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    partial_line: Vec<u8>,
    errors: Arc<Mutex<VecDeque<u8>>>,
    error_reader: JoinHandle<()>,
}

pub fn find_on_path(name: &str) -> Vec<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let folders = std::env::var_os("PATH").unwrap_or_default();
    // A relative folder on PATH could be the checkout.
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .filter(is_program)
        .collect()
}

impl Program {
    pub fn new<S: Into<OsString>>(path: impl AsRef<Path>, arguments: impl IntoIterator<Item = S>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        // Tools read settings from their working folder, which may be the checkout.
        Self { path: path.as_ref().to_owned(), arguments, folder: Some("/".into()), ..Self::default() }
    }

    pub fn variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    pub async fn start(&self) -> io::Result<Group> {
        let mut guardian = Command::new("/bin/sh");
        guardian.args(["-c", GUARDIAN, "guardian"]).args(&self.own_folder);
        guardian.env_clear().envs(std::env::var_os("PATH").map(|folders| ("PATH", folders))).current_dir("/");
        guardian.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut guardian = guardian.process_group(0).kill_on_drop(true).spawn()?;
        let mut command = Command::new(&self.path);
        if self.clears_environment {
            command.env_clear();
        }
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        if self.is_unprivileged {
            unprivileged::leave_root(&mut command);
        }
        if let Some(access) = &self.confinement {
            sandbox::confine(&mut command, access, self.is_unprivileged && unprivileged::is_root())
                .map_err(io::Error::other)?;
        }
        command.args(&self.arguments).envs(self.variables.iter().cloned()).process_group(0).kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let missing = || io::Error::other("the child has no pipes");
        let id = child.id().ok_or_else(missing)?;
        guardian.stdin.as_mut().ok_or_else(missing)?.write_all(format!("{id}\n").as_bytes()).await?;
        let errors = Arc::default();
        Ok(Group {
            id: id as i32,
            input: child.stdin.take(),
            output: BufReader::new(child.stdout.take().ok_or_else(missing)?),
            partial_line: Vec::new(),
            error_reader: tokio::spawn(keep_tail(child.stderr.take().ok_or_else(missing)?, Arc::clone(&errors))),
            errors,
            child,
            _guardian: guardian,
        })
    }

    pub async fn run(&self, deadline: Duration) -> io::Result<Finished> {
        self.run_with_output_up_to(deadline, MAX_LINE_BYTES).await
    }

    pub async fn run_with_output_up_to(&self, deadline: Duration, max_bytes: u64) -> io::Result<Finished> {
        let mut group = self.start().await?;
        group.input = None;
        let finish = async {
            let mut output = Vec::new();
            (&mut group.output).take(max_bytes).read_to_end(&mut output).await?;
            if output.len() as u64 == max_bytes {
                return Err(io::Error::other(format!("it printed more than {} MB", max_bytes >> 20)));
            }
            let _ = (&mut group.error_reader).await;
            let succeeded = group.child.wait().await?.success();
            Ok(Finished {
                succeeded,
                output: String::from_utf8(output)
                    .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()),
                errors: group.take_errors(),
            })
        };
        let late =
            |_| io::Error::new(io::ErrorKind::TimedOut, format!("it did not finish in {} s", deadline.as_secs()));
        tokio::time::timeout(deadline, finish).await.map_err(late)?
    }
}

async fn keep_tail(mut stream: impl AsyncRead + Unpin, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut chunk = vec![0; KEPT_ERROR_BYTES];
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        if let Ok(mut tail) = tail.lock() {
            tail.extend(&chunk[..length]);
            let excess = tail.len().saturating_sub(KEPT_ERROR_BYTES);
            tail.drain(..excess);
        }
    }
}

impl Group {
    pub fn id(&self) -> i32 {
        self.id
    }

    pub async fn send_line(&mut self, line: &str) -> io::Result<()> {
        let input = self.input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes()).await
    }

    /// `None` once the child has closed its output. Safe to cancel.
    pub async fn read_line(&mut self) -> Option<Vec<u8>> {
        let room = MAX_LINE_BYTES.saturating_sub(self.partial_line.len() as u64);
        (&mut self.output).take(room).read_until(b'\n', &mut self.partial_line).await.ok()?;
        self.partial_line.ends_with(b"\n").then(|| std::mem::take(&mut self.partial_line))
    }

    /// The end of what it has written to its error stream since this was last asked.
    pub fn take_errors(&self) -> String {
        let bytes: Vec<u8> = self.errors.lock().map(|mut tail| tail.drain(..).collect()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// For a child that has closed its output: its exit code, or its signal negated.
    pub async fn exit_code(&mut self) -> Option<i32> {
        use std::os::unix::process::ExitStatusExt;
        let status = tokio::time::timeout(Duration::from_secs(1), self.child.wait()).await.ok()?.ok()?;
        status.code().or(status.signal().map(|signal| -signal))
    }

    /// Asks one of its processes to end. A number that is not of this group is passed over.
    pub fn terminate(&self, process: i32) {
        // SAFETY: these touch no memory.
        unsafe {
            if process > 0 && libc::getpgid(process) == self.id {
                libc::kill(process, libc::SIGTERM);
            }
        }
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Ends every process, and waits until they can no longer touch their files.
    pub async fn end(mut self) {
        self.kill();
        let _ = self.child.wait().await;
        for _ in 0..200 {
            if super::usage::of_group(self.id).running == 0 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    fn kill(&self) {
        // SAFETY: sends a signal, and touches no memory. A fuzzer may ignore anything gentler.
        unsafe { libc::kill(-self.id, libc::SIGKILL) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.error_reader.abort();
    }
}
