#![allow(clippy::unwrap_used)]

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use super::postgres::Postgres;
use super::postgres_files::ADMINISTRATOR;
use super::postgres_wire::Session;
use super::running::Folder;
use super::*;
use crate::process::Access;

const DEADLINE: Duration = Duration::from_secs(300);

/// No role of the target's can do these things. This is what a flaw in the server would come to.
#[tokio::test]
async fn even_a_superuser_reaches_nothing() {
    let server = Installed::find(true).await.get(Kind::Postgres).expect("PostgreSQL is installed");
    let outside = tempfile::tempdir().unwrap();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let unix = UnixListener::bind(outside.path().join(".s.PGSQL.5432")).unwrap();
    let (tcp_port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let (folder, datagram) = (outside.path().display(), format!("echo >/dev/udp/127.0.0.1/{udp_port}"));
    std::fs::write(outside.path().join("secret"), "").unwrap();

    let postgres = Postgres::start(server, None).await.unwrap();
    let mut session =
        Session::open(postgres.running.connect().await.unwrap(), ADMINISTRATOR, "oraculum").await.unwrap();
    session.run("CREATE EXTENSION dblink SCHEMA public; COPY (SELECT 1) TO PROGRAM '/bin/cat >inside'").await.unwrap();
    for attempt in [
        format!("SELECT public.dblink_connect('host=127.0.0.1 port={tcp_port} connect_timeout=2')"),
        format!("SELECT public.dblink_connect('host={folder} connect_timeout=2')"),
        format!("COPY (SELECT 1) TO PROGRAM '/bin/bash -c \"{datagram}\"'"),
        format!("COPY (SELECT 1) TO '{folder}/written'"),
        format!("SELECT pg_read_file('{folder}/secret')"),
    ] {
        assert!(session.run(&attempt).await.is_err(), "{attempt}");
    }
    // Redis has no such superuser, so a shell takes its place under the same confinement.
    let redis = Installed::find(true).await.get(Kind::Redis).expect("Redis is installed");
    let (own, script) = (Folder::create().unwrap(), format!("{datagram}; echo >/dev/tcp/127.0.0.1/{tcp_port}"));
    let mut shell = redis.program(&["-c", &script], Some(&own.data));
    shell.path = "/bin/bash".into();
    assert!(shell.run(DEADLINE).await.unwrap().errors.contains("not permitted"));

    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(unix.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && unix.accept().is_err());
    assert!(Program { confinement: None, ..shell }.run(DEADLINE).await.unwrap().succeeded);
    assert!(tcp.accept().is_ok() && udp.recv(&mut [0]).is_ok(), "the attempts are no real ones");
}

#[tokio::test]
async fn an_unpatched_client_gets_the_role_and_database_that_it_names() {
    let server = Installed::find(true).await.get(Kind::Postgres).expect("PostgreSQL is installed");
    let question = "SELECT user, current_database(), current_setting('is_superuser')";
    let mut client = Program::new(server.path.with_file_name("psql"), ["-XAtc", question]);
    client = client.variable("PGHOST", "db.invalid").variable("PGPORT", "7777");
    client = client.variable("PGUSER", "o'neil \"jr\"").variable("PGDATABASE", "shop");
    let prefix = server.path.ancestors().nth(2).unwrap().to_owned();
    (client.confinement, client.clears_environment) =
        (Some(Access { readable: vec![prefix], ..Access::default() }), true);
    let servers = Servers::attach(&mut client, None).await;
    let done = client.run(DEADLINE).await.unwrap();
    servers.end().await;
    assert_eq!(done.output, "o'neil \"jr\"|shop|off\n", "{}", done.errors);
}

/// Root runs the others again as a user with no rights. For anyone else they have just shown it.
#[tokio::test]
async fn it_works_for_an_ordinary_user() {
    let home = tempfile::tempdir_in("/tmp").unwrap();
    let (copy, is_root) = (home.path().join("tests"), home.path().metadata().unwrap().uid() == 0);
    std::fs::copy(std::env::current_exe().unwrap(), &copy).unwrap();
    crate::process::give_to_unprivileged(home.path()).unwrap();
    let as_nobody = if is_root { "setpriv --reuid=65534 --regid=65534 --clear-groups" } else { "" };
    let script = format!("exec {as_nobody} \"$0\" servers::tests:: --skip ordinary_user");
    let tests = Program::new("/bin/sh", ["-c".as_ref(), script.as_ref(), copy.as_os_str()]);
    let done =
        tests.variable("ORACULUM_CACHE_DIR", home.path()).variable("TMPDIR", home.path()).run(DEADLINE).await.unwrap();
    assert!(done.output.contains("test result: ok. 2 passed"), "{}{}", done.output, done.errors);
}
