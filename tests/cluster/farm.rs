//! A real Temporal server and workers, on loopback. Each worker has a folder of its own, without the source.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use crate::support::{Bench, eventually, fixture};

/// Killed when it is dropped. What it prints goes to a file.
pub struct Process {
    child: Child,
    log: PathBuf,
}

pub struct Farm {
    pub workers: Vec<Process>,
    server: Option<Process>,
    port: u16,
    pub home: Bench,
}

impl Process {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        command.stdout(File::create(log.with_extension("out")).unwrap()).stderr(File::create(&log).unwrap());
        Self { child: command.stdin(Stdio::null()).spawn().unwrap(), log }
    }

    pub fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status().unwrap().success());
    }

    pub fn finish(mut self) -> crate::support::Ran {
        eventually("the command ends", || self.child.try_wait().unwrap().is_some());
        let (code, out) =
            (self.child.wait().unwrap().code().unwrap(), fs::read_to_string(self.log.with_extension("out")).unwrap());
        crate::support::Ran { code, out, err: self.said() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn temporal() -> Command {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("temporal/bin/temporal");
    assert!(path.exists(), "Temporal is not installed; tests/run does that");
    let mut command = Command::new(path);
    command.env_clear().env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Below the range that the system hands out, so that no connection takes it while the server is down.
fn unused_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 100) as u16 * 100;
    let mut ports = std::iter::repeat_with(|| first + TAKEN.fetch_add(1, Ordering::SeqCst));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Farm {
    pub fn with_workers(count: usize) -> Self {
        let mut farm = Self { workers: Vec::new(), server: None, port: unused_port(), home: Bench::new() };
        farm.start_server();
        (0..count).for_each(|_| farm.add_worker());
        farm
    }

    pub fn flags(&self) -> String {
        format!("--temporal 127.0.0.1:{} --artifacts file://{}", self.port, self.home.path("artifacts").display())
    }

    /// The server picks its inner ports some time before it binds them, so a start can lose one to another process.
    pub fn start_server(&mut self) {
        let mut said = String::new();
        for _ in 0..4 {
            let mut command = temporal();
            command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--namespace", "other", "--port"]);
            command.arg(self.port.to_string()).arg("--db-filename").arg(self.home.path("temporal.db"));
            let mut server = Process::start(command, self.home.path("server.log"));
            let deadline = Instant::now() + Duration::from_secs(90);
            while server.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
                if self.ask("operator namespace describe --namespace default").is_some() {
                    self.server = Some(server);
                    return;
                }
                std::thread::sleep(Duration::from_millis(50));
            }
            said += &server.said();
        }
        panic!("the server does not start: {said}");
    }

    /// From now on the server is reached over TLS, with the certificates that this leaves in the farm's folder.
    pub fn go_behind_tls(&mut self) -> Process {
        let mut command = Command::new("python3");
        command.arg(fixture("cluster/tls_proxy.py")).arg(self.home.path("")).arg(self.port.to_string());
        let proxy = Process::start(command, self.home.path("proxy.log"));
        eventually("it listens", || {
            let port = proxy.said().strip_prefix("port ").and_then(|rest| rest.strip_suffix('\n')?.parse().ok());
            port.map(|port| self.port = port).is_some()
        });
        proxy
    }

    pub fn kill_server(&mut self) {
        self.server = None;
    }

    pub fn ask(&self, line: &str) -> Option<String> {
        let done =
            temporal().args(line.split(' ')).args(["--address", &format!("127.0.0.1:{}", self.port)]).output().unwrap();
        done.status.success().then(|| String::from_utf8(done.stdout).unwrap())
    }

    /// The status of each run that the server knows of.
    pub fn runs(&self) -> Vec<String> {
        let listed = self.ask("workflow list").unwrap();
        listed
            .lines()
            .filter(|line| line.contains("oraculum-"))
            .map(|line| line.split_whitespace().next().unwrap().to_owned())
            .collect()
    }

    /// In which a worker's scratch folders, and so its targets' variables, can be told from any other's.
    pub fn folder_of(&self, worker: usize) -> PathBuf {
        self.home.path(&format!("worker-{worker}"))
    }

    pub fn add_worker(&mut self) {
        let folder = self.folder_of(self.workers.len());
        fs::create_dir(&folder).unwrap();
        let mut command = self.home.command(&format!("worker --jobs 1 {}", self.flags()));
        command.current_dir(&folder).env("TMPDIR", &folder);
        let worker = Process::start(command, folder.join("worker.log"));
        eventually("the worker serves", || worker.said().contains("serving the queue"));
        self.workers.push(worker);
    }

    pub fn start(&self, bench: &Bench, line: &str) -> Process {
        Process::start(bench.command(&format!("{line} {}", self.flags())), bench.path("command.log"))
    }
}
