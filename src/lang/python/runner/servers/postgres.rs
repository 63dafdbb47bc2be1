//! The job's PostgreSQL, which has whatever role and database a client names.

use std::io;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

use super::installed::Server;
use super::postgres_files::{self, ADMINISTRATOR};
use super::postgres_wire::{Message, Session, Startup, literal, quoted};
use super::running::{Folder, Running};

/// Nothing has to outlast a crash, and nothing may happen by itself between two calls.
const SETTINGS: &str = "listen_addresses= port=5432 unix_socket_directories=. max_connections=100 shared_buffers=32MB \
    dynamic_shared_memory_type=mmap huge_pages=off fsync=off full_page_writes=off synchronous_commit=on wal_level=minimal \
    max_wal_senders=0 min_wal_size=2MB max_wal_size=16MB wal_recycle=off autovacuum=off track_counts=off jit=off \
    max_parallel_workers=0 max_logical_replication_workers=0 max_locks_per_transaction=256 temp_file_limit=256MB \
    update_process_title=off log_min_messages=fatal log_min_error_statement=panic log_checkpoints=off";
const SOCKET: &str = ".s.PGSQL.5432";
const OWN_DATABASE: &str = "oraculum";
/// The runtime makes it for an application that has yet to say which database it wants. It then stands for any.
const ANY_DATABASE: &str = "oraculum_application";
/// A member of each of the application's roles.
const PLANTER: &str = "oraculum_planter";

pub struct Postgres {
    pub running: Running,
    administrator: Session,
    major_version: u32,
}

impl Postgres {
    pub async fn start(server: &Server, archive: Option<Arc<[u8]>>) -> io::Result<Self> {
        let empty = postgres_files::empty_folder(server).await?;
        let filled = tokio::task::spawn_blocking(move || {
            let folder = Folder::create()?;
            postgres_files::fill(&folder.data, &empty, archive.as_deref()).map(|()| folder)
        });
        let settings = SETTINGS.split_ascii_whitespace().flat_map(|setting| ["-c", setting]);
        let arguments: Vec<_> = ["-D", "."].into_iter().chain(settings).collect();
        let mut running = Running::start(server, &arguments, filled.await??, SOCKET).await?;
        let administrator = running.first(as_administrator).await?;
        release_segment(&running.folder)?;
        Ok(Self { running, administrator, major_version: server.version[0] })
    }

    /// Opens a connection for this client, once its role and its database are there.
    pub async fn admit(&mut self, mut startup: Startup) -> io::Result<UnixStream> {
        if startup.mentions(ADMINISTRATOR) {
            return Err(io::Error::other("that role is not for applications"));
        }
        if !startup.is_cancellation() {
            let user = startup.parameter("user").ok_or_else(|| io::Error::other("no user is named"))?;
            let database = startup.parameter("database").unwrap_or_else(|| user.clone());
            // When one backend crashes, the server ends them all and starts again.
            if self.administrator.run("").await.is_err() {
                self.administrator = self.running.first(as_administrator).await?;
            }
            self.provide_role(&user).await?;
            startup = startup.with("database", self.provide_database(&database, &user).await?);
        }
        let mut stream = self.running.connect().await?;
        stream.write_all(&startup.0).await.map(|()| stream)
    }

    /// One role may migrate and another serve, in either order.
    async fn provide_role(&mut self, user: &str) -> io::Result<()> {
        let known = format!("SELECT 1 FROM pg_roles WHERE rolname = {}::name", literal(user));
        if !self.administrator.run(&known).await?.is_empty() {
            return Ok(());
        }
        let earlier = format!("SELECT roleid::regrole FROM pg_auth_members WHERE member = '{PLANTER}'::regrole");
        let mut roles = self.administrator.run(&earlier).await?;
        roles.extend((self.major_version >= 14).then(|| "pg_read_all_data, pg_write_all_data".into()));
        let inherited = if roles.is_empty() { String::new() } else { format!("IN ROLE {}", roles.join(", ")) };
        let create = format!("CREATE ROLE {} LOGIN CREATEDB {inherited} ROLE {PLANTER}", quoted(user));
        self.administrator.run(&create).await.map(drop)
    }

    /// Gives the one to connect to.
    async fn provide_database<'a>(&mut self, database: &'a str, owner: &str) -> io::Result<&'a str> {
        let is_own = format!(
            "SELECT datname = {0}::name FROM pg_database WHERE datname IN ({0}::name, '{ANY_DATABASE}')",
            literal(database)
        );
        let found = self.administrator.run(&is_own).await?;
        if found.is_empty() {
            let quickly = if self.major_version >= 15 { "STRATEGY FILE_COPY" } else { "" };
            self.administrator
                .run(&format!("CREATE DATABASE {} OWNER {} {quickly}", quoted(database), quoted(owner)))
                .await?;
        }
        Ok(if found == ["f"] { ANY_DATABASE } else { database })
    }

    pub async fn archive(&mut self) -> io::Result<Arc<[u8]>> {
        self.administrator.run("CHECKPOINT").await?;
        let data = self.running.folder.data.clone();
        tokio::task::spawn_blocking(move || postgres_files::archive(&data).map(Arc::from)).await?
    }
}

async fn as_administrator(stream: UnixStream) -> io::Result<Session> {
    Session::open(stream, ADMINISTRATOR, OWN_DATABASE).await
}

/// Passes the server's greeting on. Gives the number of the process that serves the connection.
pub async fn greet(server: &mut UnixStream, client: &mut UnixStream) -> io::Result<i32> {
    let (mut greeting, mut process) = (Vec::new(), 0);
    loop {
        let message = Message::read(server).await?;
        greeting.extend(message.bytes());
        match message.kind {
            b'K' => process = message.body.first_chunk().copied().map_or(0, i32::from_be_bytes),
            b'Z' | b'E' => return client.write_all(&greeting).await.map(|()| process),
            _ => {}
        }
    }
}

/// A killed server would leave its System V segment behind. Marked now, that goes with its last process.
fn release_segment(folder: &Folder) -> io::Result<()> {
    // The seventh line has the segment's key and its number. No client has been let in yet.
    let lock = std::fs::read_to_string(folder.data.join("postmaster.pid"))?;
    let segment = lock.lines().nth(6).and_then(|line| line.split_ascii_whitespace().nth(1)?.parse().ok());
    let segment = segment.ok_or_else(|| io::Error::other("its lock file names no shared memory"))?;
    // SAFETY: this command takes no memory.
    match unsafe { libc::shmctl(segment, libc::IPC_RMID, std::ptr::null_mut()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
