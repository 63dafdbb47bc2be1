//! Finds the system's PostgreSQL and Redis, and whether they can be used here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::domain::ServiceChoice;
use crate::domain::text::abridged;
use crate::process::{Access, Program, Sockets, diversion_support, find_on_path};

const SWITCH: &str = "ORACULUM_SERVERS";
/// Where packages put each version's programs, which are then not on PATH.
const POSTGRES_FOLDERS: [(&str, &str); 3] = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-"), ("/usr/local", "pgsql")];
/// Each package manager, its command, and the packages of PostgreSQL and of Redis.
const INSTALLERS: [(&str, &str, [&str; 2]); 5] = [
    ("apt-get", "sudo apt-get install", ["postgresql", "redis-server"]),
    ("dnf", "sudo dnf install", ["postgresql-server postgresql-contrib", "redis"]),
    ("zypper", "sudo zypper install", ["postgresql-server postgresql-contrib", "redis"]),
    ("pacman", "sudo pacman -S", ["postgresql", "valkey"]),
    ("conda", "conda install -c conda-forge", ["postgresql", "redis-server"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Postgres,
    Redis,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Postgres, Self::Redis];

    pub fn name(self) -> &'static str {
        ["PostgreSQL", "Redis"][self as usize]
    }

    /// Older ones have no trusted extensions, and no rules for a user's channels.
    fn least_version(self) -> [u32; 2] {
        [[13, 0], [6, 2]][self as usize]
    }

    fn candidates(self) -> Vec<PathBuf> {
        if self == Self::Redis {
            return [find_on_path("redis-server"), find_on_path("valkey-server")].concat();
        }
        let mut packaged = Vec::new();
        for (parent, prefix) in POSTGRES_FOLDERS {
            let folders = std::fs::read_dir(parent).into_iter().flatten().flatten();
            let named = folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(prefix));
            packaged.extend(named.map(|folder| folder.path().join("bin/postgres")));
        }
        packaged.sort_by(|one, other| other.cmp(one));
        find_on_path("postgres").into_iter().chain(packaged).filter_map(|path| path.canonicalize().ok()).collect()
    }

    fn install_command(self) -> String {
        let [others @ .., conda] = &INSTALLERS;
        let (_, command, packages) = others.iter().find(|(name, ..)| !find_on_path(name).is_empty()).unwrap_or(conda);
        format!("{command} {}", packages[self as usize])
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub kind: Kind,
    pub path: PathBuf,
    pub version: Vec<u32>,
}

impl Server {
    /// It may listen in its own folder, and reach nothing else.
    pub fn program(&self, arguments: &[&str], folder: Option<&Path>) -> Program {
        let mut program = Program::new(&self.path, arguments);
        let real = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/usr"));
        let readable = ["lib", "lib64", "share"].iter().map(|name| prefix.join(name)).chain([real.clone()]).collect();
        let writable = folder.map(Path::to_owned).into_iter().collect();
        program.confinement = Some(Access { readable, writable, sockets: Sockets::Listening, ..Access::default() });
        program.folder = folder.map(Path::to_owned).or(program.folder);
        (program.clears_environment, program.is_unprivileged) = (true, self.kind == Kind::Postgres);
        program
    }

    fn version_text(&self) -> String {
        self.version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }
}

#[derive(Debug, Serialize)]
struct Missing {
    why: String,
    install: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Installed(BTreeMap<Kind, Result<Server, Missing>>);

impl Installed {
    /// Found out once. Without the sandbox nothing diverts a target's connections.
    pub async fn find(is_sandboxed: bool) -> &'static Self {
        static FOUND: [OnceCell<Installed>; 2] = [const { OnceCell::const_new() }; 2];
        let find = async || {
            let hindrance = hindrance(is_sandboxed).await;
            let mut all = BTreeMap::new();
            for kind in Kind::ALL {
                let found = match hindrance.clone() {
                    Some(why) => Err(Missing { why, install: None }),
                    None => first_usable(kind).await,
                };
                all.insert(kind, found);
            }
            Self(all)
        };
        FOUND[usize::from(is_sandboxed)].get_or_init(|| Box::pin(find())).await
    }

    pub fn get(&self, kind: Kind) -> Option<&Server> {
        self.0.get(&kind)?.as_ref().ok()
    }

    pub fn kinds(&self) -> Vec<Kind> {
        Kind::ALL.into_iter().filter(|kind| self.get(*kind).is_some()).collect()
    }

    pub fn choice(&self, kind: Kind) -> ServiceChoice {
        let (server, missing) = (self.get(kind), self.0.get(&kind).and_then(|found| found.as_ref().err()));
        ServiceChoice {
            name: kind.name().into(),
            version: server.map(Server::version_text),
            program: server.map(|server| server.path.display().to_string()),
            why_stand_in: missing.map(|missing| missing.why.clone()),
            install: missing.and_then(|missing| missing.install.clone()),
        }
    }
}

async fn hindrance(is_sandboxed: bool) -> Option<String> {
    match std::env::var(SWITCH).unwrap_or_default().as_str() {
        "" if !is_sandboxed => Some("a private server needs the sandbox".into()),
        "" => diversion_support().await.err().map(|cause| format!("this kernel cannot divert connections ({cause})")),
        "none" => Some(format!("{SWITCH} is `none`")),
        other => Some(format!("{SWITCH} is `{other}`, and its only value is `none`")),
    }
}

async fn first_usable(kind: Kind) -> Result<Server, Missing> {
    let mut first_failure = None;
    for path in kind.candidates() {
        let mut server = Server { kind, path, version: Vec::new() };
        let failure = match version_of(&server).await {
            Ok(version) if version[..] >= kind.least_version()[..] => {
                server.version = version;
                return Ok(server);
            }
            Ok(_) => format!("is older than {}", kind.least_version().map(|part| part.to_string()).join(".")),
            Err(cause) => format!("cannot run in the sandbox ({cause})"),
        };
        first_failure.get_or_insert(format!("{} {failure}", server.path.display()));
    }
    Err(Missing {
        why: first_failure.unwrap_or("no server is installed".into()),
        install: Some(kind.install_command()),
    })
}

/// Asked as the server would be run, so that a refusal shows now.
async fn version_of(server: &Server) -> Result<Vec<u32>, String> {
    let done =
        server.program(&["--version"], None).run(Duration::from_secs(30)).await.map_err(|why| why.to_string())?;
    // `postgres (PostgreSQL) 15.4 (Debian 15.4-1)`, or `Redis server v=7.0.15 sha=00000000:0`.
    let word = done.output.split([' ', '=', '\n']).find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let numbers = word.map(|word| word.split(|one: char| !one.is_ascii_digit()).map_while(|part| part.parse().ok()));
    numbers.map(Iterator::collect).ok_or_else(|| abridged(done.errors.lines().last().unwrap_or("no version"), 200))
}
