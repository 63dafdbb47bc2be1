//! A PostgreSQL and a Redis for one of the runtime's programs alone, each started when it is first connected to.

mod installed;
mod names;
mod postgres;
mod postgres_files;
mod postgres_wire;
mod redis;
mod running;
mod switchboard;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::sync::Arc;

pub use installed::{Installed, Kind};
use switchboard::Switchboard;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::process::{Diversion, Program, Sockets};

/// Tells the runtime which servers there are.
const VARIABLE: &str = "ORACULUM_PRIVATE_SERVERS";
const MAX_CONNECTIONS: usize = 256;

pub struct Servers {
    switchboard: Arc<Switchboard>,
    /// Dropping it ends every connection, and with the last of them the servers.
    tasks: JoinSet<()>,
    excesses: mpsc::Receiver<String>,
}

impl Servers {
    /// Diverts the program's connections, if there is a server to divert them to. `saved` is what an earlier
    /// `saved_databases` gave, which the runtime may ask for.
    pub async fn attach(program: &mut Program, saved: Option<Arc<[u8]>>) -> Self {
        let installed = Installed::find(program.confinement.is_some()).await;
        let (over_limit, excesses) = mpsc::channel(1);
        let (switchboard, mut tasks) = (Arc::new(Switchboard::new(installed, saved, over_limit)), JoinSet::new());
        if let Some(access) = program.confinement.as_mut().filter(|_| !installed.kinds().is_empty()) {
            let (connections, mut arriving) = mpsc::channel(MAX_CONNECTIONS);
            access.sockets = Sockets::Diverted(Diversion { accepts: switchboard::accepts, connections });
            let kinds = serde_json::json!(installed.kinds()).to_string();
            let variables = [(VARIABLE, kinds.as_str()), names::RESOLVER_OPTIONS];
            program.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
            let switchboard = Arc::clone(&switchboard);
            tasks.spawn(async move {
                let mut open = JoinSet::new();
                while let Some((address, client)) = arriving.recv().await {
                    while open.try_join_next().is_some() {}
                    // A client sees any failure as a closed connection, and reports it.
                    if open.len() < MAX_CONNECTIONS {
                        open.spawn(Arc::clone(&switchboard).serve(address, client));
                    }
                }
            });
        }
        Self { switchboard, tasks, excesses }
    }

    /// Resolves when a server goes over a limit, worded to follow "the target".
    pub async fn excess(&mut self) -> String {
        self.excesses.recv().await.unwrap_or_default()
    }

    /// The databases as the runtime last asked for them to be kept.
    pub async fn saved_databases(&self) -> Option<Arc<[u8]>> {
        self.switchboard.saved().await
    }

    pub async fn end(mut self) {
        self.tasks.shutdown().await;
        self.switchboard.end().await;
    }
}
