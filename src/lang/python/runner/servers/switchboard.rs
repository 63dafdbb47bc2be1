//! Gives each of the target's connections to the server whose protocol it speaks, whatever address it named.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

use super::installed::{Installed, Kind, Server};
use super::postgres::{self, Postgres};
use super::postgres_wire::{Message, Startup};
use super::running::Running;
use super::{names, postgres_files, redis};
use crate::process::Address;

/// Where the runtime's own commands come.
const CONTROL: &str = "oraculum-servers";
const SOCKET_NAMES: [&str; 3] = [".s.PGSQL.", "redis", "valkey"];
/// The web, and services that speak first, whose clients would wait for us.
const OTHER_PORTS: [u16; 9] = [21, 22, 25, 80, 443, 465, 587, 993, 3306];
/// Both protocols begin with the client.
const FIRST_WORD_DEADLINE: Duration = Duration::from_secs(10);
/// A backend that is idle ends by itself when its client does.
const BACKEND_GRACE: Duration = Duration::from_millis(50);
const MAX_COMMAND_BYTES: u64 = 100;

pub fn accepts(address: &Address) -> bool {
    match address {
        Address::Port(port) => !OTHER_PORTS.contains(port),
        Address::Path(path) => path == CONTROL || SOCKET_NAMES.iter().any(|name| path.contains(name)),
    }
}

#[derive(Default)]
struct State {
    postgres: Option<Postgres>,
    redis: Option<Running>,
    saved: Option<Arc<[u8]>>,
    starts_from_saved: bool,
    watchdogs: JoinSet<()>,
}

pub struct Switchboard {
    installed: &'static Installed,
    state: Mutex<State>,
    over_limit: mpsc::Sender<String>,
}

impl Switchboard {
    pub fn new(installed: &'static Installed, saved: Option<Arc<[u8]>>, over_limit: mpsc::Sender<String>) -> Self {
        Self { installed, state: Mutex::new(State { saved, ..State::default() }), over_limit }
    }

    pub async fn saved(&self) -> Option<Arc<[u8]>> {
        self.state.lock().await.saved.clone()
    }

    pub async fn end(&self) {
        let State { postgres, redis, .. } = std::mem::take(&mut *self.state.lock().await);
        for running in postgres.map(|postgres| postgres.running).into_iter().chain(redis) {
            running.end().await;
        }
    }

    pub async fn serve(self: Arc<Self>, address: Address, client: std::os::unix::net::UnixStream) -> io::Result<()> {
        client.set_nonblocking(true)?;
        let client = UnixStream::from_std(client)?;
        if address == Address::Port(names::PORT) {
            return names::answer(client).await;
        }
        let mut client = BufReader::new(client);
        let first = tokio::time::timeout(FIRST_WORD_DEADLINE, client.fill_buf()).await??.first().copied();
        match (address, first) {
            (Address::Path(path), _) if path == CONTROL => self.control(client).await,
            // The high byte of a packet's length.
            (_, Some(0)) => self.relay_to_postgres(client).await,
            (_, Some(b'*')) => self.relay_to_redis(client).await,
            _ => Ok(()),
        }
    }

    fn server(&self, kind: Kind) -> io::Result<&'static Server> {
        self.installed.get(kind).ok_or_else(|| io::Error::other("none is installed"))
    }

    fn watch(&self, watchdogs: &mut JoinSet<()>, kind: Kind, running: &Running) {
        let (excess, over_limit) = (running.excess(), self.over_limit.clone());
        watchdogs.spawn(async move {
            let _ = over_limit.send(format!("made its {} go over a limit: it {}", kind.name(), excess.await)).await;
        });
    }

    async fn postgres<'a>(&self, state: &'a mut State) -> io::Result<&'a mut Postgres> {
        let postgres = match state.postgres.take() {
            Some(postgres) => postgres,
            None => {
                let saved = state.saved.clone().filter(|_| state.starts_from_saved);
                let started = Postgres::start(self.server(Kind::Postgres)?, saved).await.map_err(not_started)?;
                self.watch(&mut state.watchdogs, Kind::Postgres, &started.running);
                started
            }
        };
        Ok(state.postgres.insert(postgres))
    }

    async fn relay_to_postgres(&self, mut client: BufReader<UnixStream>) -> io::Result<()> {
        let startup = Startup::read(&mut client).await?;
        let admitted = async { self.postgres(&mut *self.state.lock().await).await?.admit(startup).await };
        let mut server = match admitted.await {
            Ok(server) => server,
            Err(cause) => return client.write_all(&Message::refusal(&cause.to_string()).bytes()).await,
        };
        let backend = postgres::greet(&mut server, client.get_mut()).await?;
        if relay(client, &mut server).await == Closer::Client {
            let ended =
                async { server.shutdown().await.and(tokio::io::copy(&mut server, &mut tokio::io::sink()).await) };
            if tokio::time::timeout(BACKEND_GRACE, ended).await.is_err() {
                self.terminate(backend).await;
            }
        }
        Ok(())
    }

    /// The server cannot do so itself: it signals a backend's process group, and none may leave ours.
    async fn terminate(&self, backend: i32) {
        self.state.lock().await.postgres.iter().for_each(|postgres| postgres.running.group.terminate(backend));
    }

    async fn relay_to_redis(&self, mut client: BufReader<UnixStream>) -> io::Result<()> {
        let greeting = redis::greeting(&mut client).await?;
        let admitted = async {
            let State { redis, watchdogs, .. } = &mut *self.state.lock().await;
            let running = match redis.take() {
                Some(running) => running,
                None => {
                    let started = redis::start(self.server(Kind::Redis)?).await.map_err(not_started)?;
                    self.watch(watchdogs, Kind::Redis, &started);
                    started
                }
            };
            redis.insert(running).connect().await
        };
        let mut server = match admitted.await {
            Ok(server) => server,
            Err(cause) => {
                return client.write_all(format!("-ERR {}\r\n", cause.to_string().escape_debug()).as_bytes()).await;
            }
        };
        server.write_all(&greeting).await?;
        relay(client, &mut server).await;
        Ok(())
    }

    /// One line each way. The target can send these too, and gains nothing by them.
    async fn control(&self, mut client: BufReader<UnixStream>) -> io::Result<()> {
        let mut command = String::new();
        (&mut client).take(MAX_COMMAND_BYTES).read_line(&mut command).await?;
        let answer = self.obey(command.trim_end()).await.unwrap_or_else(|cause| json!({ "error": cause.to_string() }));
        client.write_all(format!("{answer}\n").as_bytes()).await
    }

    async fn obey(&self, command: &str) -> io::Result<Value> {
        if let Some(backend) = command.strip_prefix("terminate ") {
            self.terminate(backend.parse().map_err(io::Error::other)?).await;
        }
        let state = &mut *self.state.lock().await;
        match (command, &mut state.postgres) {
            ("prepare", _) => drop(postgres_files::empty_folder(self.server(Kind::Postgres)?).await?),
            ("save", Some(postgres)) => state.saved = Some(postgres.archive().await?),
            ("save", None) => state.saved = None,
            ("recall", None) if state.saved.is_some() => {
                state.starts_from_saved = true;
                self.postgres(state).await?;
            }
            _ => {}
        }
        Ok(json!({ "postgres": state.postgres.is_some(), "redis": state.redis.is_some() }))
    }
}

fn not_started(cause: io::Error) -> io::Error {
    io::Error::other(format!("the private server did not start ({cause}); ORACULUM_SERVERS=none uses a stand-in"))
}

#[derive(PartialEq)]
enum Closer {
    Client,
    Server,
}

async fn relay(client: BufReader<UnixStream>, server: &mut UnixStream) -> Closer {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (tokio::io::split(client), server.split());
    tokio::select! {
        _ = tokio::io::copy(&mut from_client, &mut to_server) => Closer::Client,
        copied = tokio::io::copy(&mut from_server, &mut to_client) => if copied.is_ok() { Closer::Server } else { Closer::Client },
    }
}
