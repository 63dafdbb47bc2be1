//! Kills, full disks, closed folders and rivals: the store stays whole through each.
#![allow(clippy::unwrap_used)]

#[expect(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Instant;

use crate::support::{Bench, Ran, eventually, is_running};

const KILLS: usize = 100;
const KILLS_A_STORE: usize = 5;
const RUN: &str = "run scan.sarif --source source --format json";

#[test]
fn a_kill_at_any_point_loses_nothing_and_leaves_nothing() {
    let mut bench = Bench::with_shop();
    let scratch = bench.path("scratch");
    fs::create_dir(&scratch).unwrap();
    bench.variables.push(("TMPDIR", scratch.display().to_string()));
    bench.run().exits(1);
    fs::remove_dir_all(bench.path("output")).unwrap();
    let started = Instant::now();
    let whole = bench.run().column("outcome");
    let (length, mut chance) = (started.elapsed(), fastrand::Rng::with_seed(1));
    let mut note = None;
    for kill in 0..KILLS {
        if kill % KILLS_A_STORE == 0 {
            fs::remove_dir_all(bench.path("output")).unwrap();
            note = None;
        }
        let mut command = bench.command(&format!("{RUN} --force"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        // The early stages take a small part of the time, so points are denser there.
        std::thread::sleep(length.mul_f64(chance.f64().powi(3)));
        child.kill().unwrap();
        let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        eventually("no child is left", || !is_running(scratch.to_str().unwrap()));

        let report = bench.call("report --format json");
        if note.is_none() && report.code == 2 {
            report.says("nothing is stored");
        } else {
            let rows = report.rows();
            for row in rows.iter().filter(|row| said.contains(&format!("confirmed shop/views.py:{}", row["line"]))) {
                assert!(row["outcome"] == "confirmed" && row["violations"][0].is_object(), "kill {kill}: {row}");
            }
            assert_eq!(rows[0]["note"].as_str(), note.as_deref(), "kill {kill}");
            note = Some(format!("after-{kill}"));
            bench.call(&format!("override --finding-id 0 --note after-{kill}")).exits(0);
        }
        if (kill + 1) % KILLS_A_STORE == 0 {
            assert_eq!(bench.run().column("outcome"), whole, "kill {kill}");
        }
    }
    bench.call(&format!("{RUN} --force")).exits(1);
    let left = fs::read_dir(&scratch).unwrap().flatten().filter(|entry| entry.path().join("scratch").exists());
    assert_eq!(left.count(), 0);
}

/// `hinder` runs in the child, before the program starts.
fn hindered(bench: &Bench, line: &str, hinder: fn()) -> Ran {
    let mut command = bench.command(line);
    // SAFETY: each `hinder` makes system calls only.
    unsafe {
        command.pre_exec(move || {
            hinder();
            Ok(())
        })
    };
    command.output().unwrap().into()
}

fn assert_refused_and_whole(bench: &Bench, hinder: fn()) {
    let before = bench.contents("output");
    for line in ["override --finding-id 0 --note lost", "ingest more.sarif --source source"] {
        hindered(bench, line, hinder).exits(2).says("cannot write").says("--output-dir");
    }
    assert_eq!(bench.contents("output"), before);
    assert_eq!(hindered(bench, "report --format json", hinder).exits(0).column("note")[0], "kept");
}

fn with_a_decision() -> Bench {
    let bench = Bench::with_shop();
    bench.ingest().exits(0);
    bench.call("override --finding-id 0 --note kept").exits(0);
    fs::copy(crate::support::fixture("inputs/sarif/multiple-runs.sarif"), bench.path("more.sarif")).unwrap();
    bench
}

#[test]
fn a_disk_that_fills_in_the_middle_of_a_file_damages_nothing() {
    // SAFETY: sets a limit and a signal's disposition, on memory that outlives the calls.
    assert_refused_and_whole(&with_a_decision(), || unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 20, rlim_max: 20 });
    });
}

#[test]
fn a_read_only_store_can_be_read_and_refuses_the_rest() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let bench = with_a_decision();
    let set_mode = |mode| {
        for entry in walkdir::WalkDir::new(bench.path("output")) {
            fs::set_permissions(entry.unwrap().path(), Permissions::from_mode(mode)).unwrap();
        }
    };
    set_mode(0o555);
    // SAFETY: takes no memory. Without it, root may write anywhere.
    assert_refused_and_whole(&bench, || unsafe { _ = libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0) });
    set_mode(0o755);
}

#[test]
fn commands_on_one_store_at_once_all_take_effect() {
    let bench = Bench::with_shop();
    bench.ingest().exits(0);
    let decisions = (0..3).flat_map(|id| {
        ["--note kept", "--verdict real", "--budget 9"].map(|change| format!("override --finding-id {id} {change}"))
    });
    let lines: Vec<_> = [RUN.into(), RUN.into()].into_iter().chain(decisions).collect();
    std::thread::scope(|scope| {
        for line in &lines {
            scope.spawn(|| bench.call(line).exits(i32::from(line.starts_with("run"))));
        }
    });
    for row in bench.run().rows() {
        assert_eq!([&row["outcome"], &row["note"], &row["verdict"]], ["confirmed", "kept", "real"]);
    }
}

#[test]
fn after_an_edit_only_the_findings_that_it_can_touch_run_again() {
    let bench = Bench::new();
    let view =
        "import os, limits, names\ndef run(word):\n    word = word[: limits.LONGEST]\n    os.system('echo ' + word)\n";
    bench.write("source/one.py", view);
    bench.write("source/two.py", view.replace("+ word", "+ names.tidy(word)"));
    bench.write("source/names.py", "def tidy(word):\n    return word.strip()\n");
    bench.write("source/limits.py", "def _longest():\n    return 80\nLONGEST = _longest()\n");
    let results = ["one.py", "two.py"].map(|file| crate::support::result("cwe-78", file, 4));
    bench.write("scan.sarif", crate::support::sarif(results.into()).to_string());
    let run_again = || {
        let said = bench.run().err;
        ["one.py:4", "two.py:4"].map(|place| said.contains(place))
    };
    assert_eq!(run_again(), [true, true]);
    bench.write("source/README.md", "New.");
    assert_eq!(run_again(), [false, false]);
    for (before, after) in [("strip", "lstrip"), ("lstrip", "rstrip")] {
        bench.edit("source/names.py", before, after);
        assert_eq!(run_again(), [false, true]);
    }
    assert_eq!(bench.report()[1]["executions"], 3, "the saved violation and its two controls");
    bench.edit("source/limits.py", "80", "1");
    assert_eq!(run_again(), [true, true]);
    assert_eq!(bench.run().column("outcome"), ["not_reproduced", "not_reproduced"]);
}
