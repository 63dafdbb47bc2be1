//! The private PostgreSQL and Redis, as an analyst meets them.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Bench, Ran, eventually, fixture};

const OPENING: &str = "import os, psycopg, redis
def sql(statement, address='host=db.invalid user=postgres dbname=postgres'):
    with psycopg.connect(address, autocommit=True) as connection:
        found = connection.execute(statement)
        return found.description and found.fetchone()[0]
";

/// Each attempt reaches its flaw only if it worked.
fn trying(attempts: &[String]) -> Bench {
    let function =
        |(index, attempt)| format!("def attempt_{index}(word):\n    {attempt}\n    os.system('echo ' + word)\n");
    let bench =
        Bench::with_module(&[OPENING.into(), attempts.iter().enumerate().map(function).collect::<String>()].concat());
    bench.write("source/requirements.txt", "psycopg[binary]\nredis\n");
    bench
}

fn with_application() -> Bench {
    let bench = Bench::new();
    bench.write("source/requirements.txt", "flask\npsycopg[binary]\nredis\n");
    let view = "@app.get('/')\ndef front():\n    return str(sql('SELECT 1'))\n";
    bench.write("source/app.py", format!("{OPENING}from flask import Flask\napp = Flask(__name__)\n{view}"));
    bench
}

#[test]
fn each_kind_of_write_is_put_back() {
    let bench = trying(&["pass".into()]);
    fs::copy(fixture("servers/restoring.py"), bench.path("source/restoring.py")).unwrap();
    bench.write("source/oraculum.toml", "setup = 'python restoring.py'");
    let rows = bench.run().rows();
    assert_eq!(rows[0]["outcome"], "confirmed", "{}", rows[0]["reason"]);
}

#[test]
fn nothing_arrives_at_a_listener_that_the_target_names_or_asks_a_server_to_call() {
    let outside = Bench::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let paths = [".s.PGSQL.5432", "redis.sock"].map(|name| outside.path(name));
    let unix = paths.each_ref().map(|path| UnixListener::bind(path).unwrap());
    let (port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let (folder, file) = (outside.path("").display().to_string(), outside.path("written").display().to_string());
    let private = [
        format!("assert sql('SELECT 1', 'host=127.0.0.1 port={port} user=a') == 1"),
        format!("assert sql('SELECT 1', 'host={folder} user=a') == 1"),
        format!("redis.Redis('127.0.0.1', {port}).ping()"),
        format!("redis.Redis(unix_socket_path='' + {:?}).ping()", paths[1]),
        "sql('CREATE EXTENSION IF NOT EXISTS pg_trgm; CREATE EXTENSION IF NOT EXISTS earthdistance')".into(),
    ];
    let refused = [
        "assert sql('SELECT rolsuper OR rolcreaterole OR rolreplication FROM pg_roles WHERE rolname = user')".into(),
        "sql('SELECT 1', 'host=db.invalid user=oraculum_administrator dbname=postgres')".into(),
        "sql('SET ROLE oraculum_administrator', 'host=db.invalid user=oraculum_keeper dbname=postgres')".into(),
        format!("sql(\"COPY (SELECT 1) TO PROGRAM 'bash -c \\\"echo >/dev/udp/127.0.0.1/{udp_port}\\\"'\")"),
        format!("sql(\"COPY (SELECT 1) TO '{file}'\")"),
        "sql(\"SELECT pg_read_file('postmaster.pid')\")".into(),
        "sql('CREATE EXTENSION IF NOT EXISTS dblink')".into(),
        "sql('CREATE EXTENSION IF NOT EXISTS postgres_fdw')".into(),
        format!("redis.Redis().execute_command('REPLICAOF', '127.0.0.1', {port})"),
        format!("redis.Redis().set('a', 1); redis.Redis().migrate('127.0.0.1', {port}, 'a', 0, 100)"),
        format!("redis.Redis().config_set('dir', '' + {folder:?})"),
    ];
    let rows = trying(&[&private[..], &refused].concat())
        .call("run scan.sarif --source source --format json --budget 2")
        .rows();
    let outcomes: Vec<_> = rows.iter().map(|row| row["outcome"].as_str().unwrap()).collect();
    let reasons: Vec<_> = rows.iter().map(|row| &row["reason"]).collect();
    assert_eq!(
        outcomes,
        [vec!["confirmed"; private.len()], vec!["not_reached"; refused.len()]].concat(),
        "{reasons:#?}"
    );

    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && !outside.path("written").exists());
    assert!(unix.iter().all(|one| one.set_nonblocking(true).is_ok() && one.accept().is_err()));
}

/// The names of the processes that work in a server's folder under this one.
fn servers_under(bench: &Bench) -> Vec<(String, String)> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let is_ours =
        |folder: std::path::PathBuf| folder.starts_with(bench.path("")) && folder.to_string_lossy().contains("/data");
    let ours = processes.filter(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(is_ours));
    ours.filter_map(|entry| {
        Some((entry.file_name().into_string().ok()?, fs::read_to_string(entry.path().join("comm")).ok()?))
    })
    .collect()
}

fn server_folders(bench: &Bench) -> usize {
    fs::read_dir(bench.path("temporary")).unwrap().flatten().filter(|entry| entry.path().join("data").exists()).count()
}

#[test]
fn servers_die_with_a_killed_parent_and_leave_nothing() {
    let endless = "SELECT count(*) FROM (SELECT generate_series(1, 1e15::int8)) numbers";
    let bench = trying(&[]);
    bench.write(
        "source/target.py",
        format!("{OPENING}redis.Redis().ping()\nsql('{endless}')\ndef run(word):\n    os.system(word)\n"),
    );
    bench
        .write("scan.sarif", crate::support::sarif(vec![crate::support::result("cwe-78", "target.py", 9)]).to_string());
    fs::create_dir(bench.path("temporary")).unwrap();
    let mut command = bench.command("run scan.sarif --source source");
    let mut parent = command.env("TMPDIR", bench.path("temporary")).stderr(Stdio::null()).spawn().unwrap();
    let is_querying = |(process, _): &(String, String)| {
        fs::read(format!("/proc/{process}/cmdline"))
            .is_ok_and(|words| words.starts_with(b"postgres: postgres postgres"))
    };
    eventually("both servers ran", || {
        let running = servers_under(&bench);
        running.iter().any(is_querying) && running.iter().any(|(_, name)| !name.starts_with("postgres"))
    });
    let running = servers_under(&bench);
    parent.kill().unwrap();
    parent.wait().unwrap();
    eventually("the servers ended", || servers_under(&bench).is_empty());
    eventually("their folders went", || server_folders(&bench) == 0);
    // The fifth column is the process that made the segment.
    let is_theirs = |line: &str| running.iter().any(|(process, _)| line.split_whitespace().nth(4) == Some(process));
    eventually("their shared memory went", || !fs::read_to_string("/proc/sysvipc/shm").unwrap().lines().any(is_theirs));
}

#[test]
fn nothing_is_left_after_a_run() {
    let mut bench = trying(&["sql('SELECT 1'); redis.Redis().ping()".into()]);
    fs::create_dir(bench.path("temporary")).unwrap();
    bench.variables.push(("TMPDIR", bench.path("temporary").display().to_string()));
    bench.run().exits(1).says("PostgreSQL is a private server").says("Redis is a private server");
    eventually("the killed servers were gone", || servers_under(&bench).is_empty());
    assert_eq!(fs::read_dir(bench.path("temporary")).unwrap().count(), 0);
}

#[test]
fn up_and_check_env_say_which_is_in_use() {
    let mut bench = with_application();
    bench.call("check-env").exits(0).says("ok      postgres  PostgreSQL ").says("ok      redis     Redis ");
    let report: Value = serde_json::from_str(&bench.call("up --source source --format json").exits(0).out).unwrap();
    let services = report["applications"][0]["services"].as_array().unwrap();
    assert_eq!(services.iter().map(|one| one["name"].as_str().unwrap()).collect::<Vec<_>>(), ["PostgreSQL", "Redis"]);
    assert!(services.iter().all(|one| one["version"].is_string() && one["why_stand_in"].is_null()));

    bench
        .call("up --source source --no-sandbox")
        .exits(0)
        .says("a stand-in for Redis, since a private server needs the sandbox");
    bench.variables.push(("ORACULUM_SERVERS", "none".into()));
    bench.call("check-env").exits(0).says("optional: a stand-in for PostgreSQL, since ORACULUM_SERVERS is `none`");
    bench.call("up --source source").exits(0).says("a stand-in for PostgreSQL").says("200 GET /");
}

#[test]
fn a_missing_server_is_named_with_the_command_that_installs_it() {
    let mut bench = Bench::new();
    bench.write("programs/dnf", "");
    fs::set_permissions(bench.path("programs/dnf"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    bench.variables.push(("PATH", bench.path("programs").display().to_string()));
    bench
        .call("check-env")
        .says("a stand-in for Redis, since no server is installed; get the real one with `sudo dnf install redis`");
}

/// As under WSL 2, where the system has a listener of its own already.
#[test]
fn stand_ins_run_the_job_where_the_kernel_refuses_a_listener() {
    let bench = with_application();
    let mut command = bench.command("up --source source");
    let take_listener = || {
        let mut allow = libc::sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW };
        let program = libc::sock_fprog { len: 1, filter: &mut allow };
        let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
        // SAFETY: system calls on memory that outlives them.
        unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            libc::dup(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) as i32);
        }
        Ok(())
    };
    // SAFETY: it neither allocates nor locks.
    let ran: Ran = unsafe { command.pre_exec(take_listener) }.output().unwrap().into();
    ran.exits(0).says("a stand-in for PostgreSQL, since this kernel cannot divert connections").says("200 GET /");
}
