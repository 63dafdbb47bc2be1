//! Exploring in the real workbench, in a pseudo-terminal.

#[expect(dead_code, reason = "the workbench's own tests use the rest")]
#[path = "../workbench/pty.rs"]
mod pty;

use std::fs;

use pty::{Pty, oraculum};

use crate::support::{Bench, eventually};
use crate::{json_of, small_library};

const HEADER: &str = "int small_sum(const char *data, size_t size);\nint small_odd(void *handle, ...);";
/// Reads past its data, if that begins with `!`.
const CODE: &str = "int small_sum(const char *data, size_t size) {
    if (size > 1 && data[0] == '!') return data[size];
    return size > 2 && data[1] == 'x' ? 2 : 0;
}
int small_odd(void *handle, ...) { return 0; }";

fn open(bench: &Bench, more: &[&str]) -> Pty {
    let arguments = [&["--lang", "c", "--source", "source", "--jobs", "1"], more].concat();
    let mut pty = Pty::start(oraculum(&bench.path(""), &arguments), 170, 48);
    pty.press("", "D explore");
    pty
}

/// Those that work in a scratch folder of this test's.
fn processes(bench: &Bench) -> usize {
    let root = bench.path("").canonicalize().unwrap();
    let folders = fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read_link(entry.ok()?.path().join("cwd")).ok());
    folders.filter(|folder| folder.starts_with(&root) && *folder != root).count()
}

/// With a budget that no test waits out.
fn explore_until_fuzzing(pty: &mut Pty) {
    pty.press("D", "Seconds to explore for");
    pty.press("3000\r", "Exploring: fuzzing");
}

#[test]
fn a_bare_checkout_is_explored_watched_and_stopped() {
    let bench = small_library(HEADER, CODE);
    let mut pty = open(&bench, &[]);
    assert!(!bench.path("output").exists(), "looking stores nothing");
    explore_until_fuzzing(&mut pty);
    pty.press("", " left of 50:00");
    pty.wait_until("the flaw's row", |pty| {
        pty.screen().lines().any(|row| row.contains("#0") && row.contains("heap-buffer-overflow") && row.contains('■'))
    });
    pty.press("X", "Stopped exploring: 1 flaw; 1 harness covers");
    for shown in ["Findings 1/2", "small_odd", "Run, public: 1"] {
        pty.press("", shown);
    }
    pty.send("q");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn quitting_or_a_signal_stores_the_harnesses_and_leaves_no_process() {
    for is_signalled in [false, true] {
        let bench = small_library(HEADER, CODE);
        bench.write("inputs/one", "axe");
        let mut pty = open(&bench, &["--seeds", "inputs"]);
        explore_until_fuzzing(&mut pty);
        // By then the harness has inputs that matter, and so is kept.
        pty.press("", "1 flaw");
        eventually("the fuzzer runs", || processes(&bench) > 0);
        if is_signalled {
            // SAFETY: signals the child that this test started.
            unsafe { libc::kill(pty.child.process_id().unwrap() as i32, libc::SIGTERM) };
        } else {
            pty.press("q", "stores the harnesses first");
            pty.send("y");
        }
        assert_eq!(pty.finish(), if is_signalled { 130 } else { 0 });
        eventually("no process is left", || processes(&bench) == 0);
        let report = json_of(&bench.call("report --lang c --format json"));
        assert_eq!(report["harnesses"].as_array().map(Vec::len), Some(1), "{report}");
    }
}

#[test]
fn a_build_that_hangs_is_named_and_can_be_stopped() {
    let bench = small_library(HEADER, CODE);
    bench.write("source/Makefile", "all:\n\tsleep 3000\n");
    let mut pty = open(&bench, &[]);
    pty.press("D\r", "running the project's build with make");
    assert!(pty.screen().contains("Exploring: configuring"), "{}", pty.screen());
    eventually("make runs", || processes(&bench) > 0);
    pty.press("X", "Stopped exploring before any harness was ready");
    eventually("make has ended", || processes(&bench) == 0);
    pty.press("D\r", "Exploring: configuring");
    eventually("make runs again", || processes(&bench) > 0);
    pty.send("qy");
    assert_eq!(pty.finish(), 0);
    eventually("no process is left", || processes(&bench) == 0);
}

#[test]
fn a_library_that_does_not_build_is_shown_with_the_cause_and_its_flags_are_taken() {
    let bench = small_library(HEADER, &format!("#ifndef WIDTH\n#error no_width\n#endif\n{CODE}"));
    let mut pty = open(&bench, &[]);
    pty.press("D\r", "Exploring: failed");
    assert!(pty.screen().contains("no_width"), "{}", pty.screen());
    let mut pty = open(&bench, &["--define", "WIDTH", "--budget", "3000"]);
    pty.press("D\r", " left of 50:00");
    pty.send("qy");
    assert_eq!(pty.finish(), 0);
}
