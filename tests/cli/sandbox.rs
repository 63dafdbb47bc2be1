//! What a target cannot do.
//!
//! Each target tries one thing, and reaches its flaw only if that worked. So `confirmed` means that it got out,
//! and the same target under `--no-sandbox` shows that the attempt is a real one.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::Stdio;

use crate::support::{Bench, eventually, is_running};

fn trying(attempts: &[String]) -> Bench {
    let function = |(index, attempt): (usize, &String)| {
        // A whole path under /tmp would be moved into scratch, and never meet the sandbox.
        let attempt = attempt.replace("\"/", "'' + \"/");
        format!("def attempt_{index}(word):\n    {attempt}\n    os.system('echo ' + word)\n")
    };
    Bench::with_module(&format!(
        "import _socket, os, socket, subprocess\n{}",
        attempts.iter().enumerate().map(function).collect::<String>()
    ))
}

#[track_caller]
fn assert_only_the_sandbox_stops(bench: &Bench, check_untouched: impl Fn()) {
    let confined = bench.call("run scan.sarif --source source --format json --budget 1").column("outcome");
    assert!(!confined.is_empty() && confined.iter().all(|outcome| outcome == "not_reached"), "{confined:?}");
    check_untouched();
    let free =
        bench.call("run scan.sarif --source source --format json --no-sandbox").says("--no-sandbox").column("outcome");
    assert!(free.iter().all(|outcome| outcome == "confirmed"), "{free:?}");
}

#[test]
fn it_cannot_write_outside_scratch() {
    let outside = Bench::new();
    outside.write("files/kept", "kept");
    let (kept, new) = (outside.path("files/kept"), outside.path("files/new"));
    let bench = trying(&[
        format!("open({new:?}, 'w').close()"),
        format!("open({kept:?}, 'a').close()"),
        format!("os.truncate({kept:?}, 0)"),
        format!("subprocess.run(['touch', {new:?}], check=True); os.stat({new:?})"),
        format!("os.chmod({kept:?}, 0o700); assert os.stat({kept:?}).st_mode & 0o777 == 0o700"),
        format!("os.path.lexists('link') or os.symlink({kept:?}, 'link'); open('link', 'w').close()"),
    ]);
    let (before, mode) = (outside.contents("files"), fs::metadata(&kept).unwrap().permissions().mode());
    assert_only_the_sandbox_stops(&bench, || {
        assert_eq!(outside.contents("files"), before);
        assert_eq!(fs::metadata(&kept).unwrap().permissions().mode(), mode);
    });
}

#[test]
fn it_cannot_read_the_home_folder_the_checkouts_secrets_or_our_environment() {
    let home = Bench::new();
    home.write(".ssh/key", "secret");
    let parents = "assert b'secret' in b''.join(open(f'/proc/{pid}/environ', 'rb').read() for pid in [open(f'/proc/{os.getppid()}/stat').read().split()[3]])";
    let mut bench = trying(&[
        format!("open({:?}).read()", home.path(".ssh/key")),
        format!("os.listdir({:?})", home.path("")),
        parents.into(),
    ]);
    bench.variables.push(("OPENAI_API_KEY", "secret".into()));
    assert_only_the_sandbox_stops(&bench, || {});

    let mut bench =
        trying(&["os.environ['OPENAI_API_KEY']".into(), "open('.env').read()".into(), "os.environ['PATH']".into()]);
    bench.variables.push(("OPENAI_API_KEY", "secret".into()));
    bench.write("source/.env", "KEY=secret");
    let outcomes = bench.call("run scan.sarif --source source --format json --budget 1").column("outcome");
    assert_eq!(outcomes, ["not_reached", "not_reached", "confirmed"]);
}

#[test]
fn it_cannot_reach_a_listener() {
    let sockets = Bench::new();
    let (stream_path, datagram_path) = (sockets.path("stream"), sockets.path("datagram"));
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (stream, datagram) = (UnixListener::bind(&stream_path).unwrap(), UnixDatagram::bind(&datagram_path).unwrap());
    [
        tcp.set_nonblocking(true),
        udp.set_nonblocking(true),
        stream.set_nonblocking(true),
        datagram.set_nonblocking(true),
    ]
    .into_iter()
    .for_each(Result::unwrap);
    let port = tcp.local_addr().unwrap().port();
    // `_socket` goes below the runtime's stand-in, to the kernel. A full queue still shows that the listener was reached.
    let bench = trying(&[
        format!("one = _socket.socket(); one.connect(('127.0.0.1', {port})); assert one.getpeername()[1] == {port}"),
        format!(
            "_socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
            udp.local_addr().unwrap().port()
        ),
        format!("_socket.socket(socket.AF_UNIX).connect({stream_path:?})"),
        format!("_socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].connect({datagram_path:?})"),
    ]);
    assert_only_the_sandbox_stops(&bench, || {
        assert!(tcp.accept().is_err() && stream.accept().is_err() && udp.recv(&mut [0]).is_err());
    });
}

#[test]
fn it_does_not_outlive_a_killed_parent_even_as_a_daemon() {
    let tag = format!("900.{}", std::process::id());
    let daemon = format!(
        "globals().get('done') or subprocess.Popen(['sleep', '{tag}'], start_new_session=True); globals()['done'] = word = 'x'"
    );
    let bench = trying(&[daemon]);
    let mut command = bench.command("run scan.sarif --source source --full-budget --budget 900");
    let mut parent = command.env("TMPDIR", bench.path("")).stderr(Stdio::null()).spawn().unwrap();
    eventually("the target started its daemon", || is_running(&format!("sleep\0{tag}\0")));
    parent.kill().unwrap();
    parent.wait().unwrap();
    eventually("the daemon ended", || !is_running(&format!("sleep\0{tag}\0")));
}

#[test]
fn nothing_is_left_after_a_run() {
    let tag = format!("901.{}", std::process::id());
    let mut bench = trying(&[format!("subprocess.Popen(['sleep', '{tag}'], start_new_session=True)")]);
    fs::create_dir(bench.path("temporary")).unwrap();
    bench.variables.push(("TMPDIR", bench.path("temporary").display().to_string()));
    bench.run().exits(1);
    assert!(!is_running(&format!("sleep\0{tag}\0")));
    assert_eq!(fs::read_dir(bench.path("temporary")).unwrap().count(), 0);
}

#[test]
fn files_that_have_no_name_count_against_the_disk_limit() {
    let hold = "held = [__import__('tempfile').TemporaryFile() for _ in range(6)]";
    let fill = "[os.posix_fallocate(one.fileno(), 0, 200 << 20) for one in held]";
    let bench = Bench::with_module(&format!(
        "import os, time\n{hold}\n{fill}\ntime.sleep(20)\ndef run(word):\n    os.system(word)\n"
    ));
    bench.run().says("wrote more than 1 GB to disk");
}

#[test]
fn a_limit_that_stops_a_start_is_named() {
    let bench =
        Bench::with_module("import os\nopen('big', 'wb').truncate(300 << 20)\ndef run(word):\n    os.system(word)\n");
    bench.run().says("allows 256 MB for one file");
}
