//! One server, in a folder of its own that the target cannot see.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::time::Instant;

use super::installed::Server;
use crate::checkout::ClaimedFolder;
use crate::domain::text::abridged;
use crate::process::{Group, excess, pin_socket};

const START_DEADLINE: Duration = Duration::from_secs(60);
const RETRY_INTERVAL: Duration = Duration::from_millis(4);

pub struct Folder {
    claimed: ClaimedFolder,
    /// All that the server may write to.
    pub data: PathBuf,
}

impl Folder {
    pub fn create() -> io::Result<Self> {
        let claimed = ClaimedFolder::create()?;
        let data = claimed.path().canonicalize()?.join("data");
        fs::DirBuilder::new().mode(0o700).create(&data)?;
        Ok(Self { claimed, data })
    }

    pub fn whole(&self) -> &Path {
        self.claimed.path()
    }
}

pub struct Running {
    // Before its folder, so that it ends before that is removed.
    pub group: Group,
    socket: File,
    pub folder: Folder,
}

impl Running {
    /// Waits until the server has made its socket, which has this name in its folder.
    pub async fn start(server: &Server, arguments: &[&str], folder: Folder, socket: &str) -> io::Result<Self> {
        let mut program = server.program(arguments, Some(&folder.data));
        program.own_folder = Some(folder.whole().to_owned());
        let (mut group, deadline) = (program.start().await?, Instant::now() + START_DEADLINE);
        loop {
            match pin_socket(&folder.data.join(socket)) {
                Ok(socket) => return Ok(Self { group, socket, folder }),
                Err(_) => pause(&mut group, deadline).await?,
            }
        }
    }

    /// Tries until the server is ready for it.
    pub async fn first<T>(&mut self, attempt: impl AsyncFn(UnixStream) -> io::Result<T>) -> io::Result<T> {
        let deadline = Instant::now() + START_DEADLINE;
        loop {
            if let Ok(stream) = self.connect().await
                && let Ok(result) = attempt(stream).await
            {
                return Ok(result);
            }
            pause(&mut self.group, deadline).await?;
        }
    }

    /// By the handle, which also keeps the path within the 107 bytes that an address may have.
    pub async fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect(format!("/proc/self/fd/{}", self.socket.as_raw_fd())).await
    }

    /// Resolves when it goes over a limit, and says which.
    pub fn excess(&self) -> impl Future<Output = String> + use<> {
        excess(self.group.id(), self.folder.data.clone(), 0)
    }

    pub async fn end(self) {
        self.group.end().await;
        let folder = self.folder;
        let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
    }
}

async fn pause(group: &mut Group, deadline: Instant) -> io::Result<()> {
    let is_over = group.has_ended() || Instant::now() > deadline;
    // Its last words may still be on their way.
    tokio::time::sleep(RETRY_INTERVAL * if is_over { 25 } else { 1 }).await;
    if is_over { Err(last_words(&group.take_errors())) } else { Ok(()) }
}

pub fn last_words(errors: &str) -> io::Error {
    let lines = || errors.lines().rev().filter(|line| !line.trim().is_empty());
    let line = lines().find(|line| line.contains("FATAL")).or_else(|| lines().next());
    io::Error::other(abridged(line.unwrap_or("it did not say why"), 300))
}
