//! Runs on other machines: the real binary, a real Temporal server, and two workers.
#![allow(clippy::unwrap_used)]

mod farm;
#[expect(dead_code, reason = "the workbench's tests use the rest")]
#[path = "../workbench/pty.rs"]
mod pty;
#[expect(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

use farm::Farm;
use pty::{Pty, oraculum};
use serde_json::{Value, json};
use support::{Bench, Ran, copy_folder, eventually, fixture, is_running, result, sarif};

const RUN: &str = "run scan.sarif --source source --format json";
/// Two flaws, a sink that holds, one that is never reached, and one with no way in.
const MIXED: &str = "import os
import shlex


def first(name):
    os.system('echo ' + name)


def second(name):
    os.system('ls ' + name)


def quoted(name):
    os.system('echo ' + shlex.quote(name))


def never(name):
    if len(name) < 0:
        os.system(name)
";
const ONE_FLAW: &str = "import os\n\n\ndef greet(name):\n    os.system('echo ' + name)\n";

/// What must be the same wherever a finding is run.
fn outcomes(ran: &Ran) -> Vec<Value> {
    let inputs =
        |row: &Value| row["violations"].as_array().unwrap().iter().map(|one| one["input"].clone()).collect::<Vec<_>>();
    ran.rows()
        .iter()
        .map(|row| json!([row["target_id"], row["outcome"], row["evidence"], row["assumptions"], inputs(row)]))
        .collect()
}

fn has_confirmed(bench: &Bench) -> bool {
    bench.call("report").out.contains("confirmed (")
}

fn is_at_work(farm: &Farm, worker: usize) -> bool {
    is_running(&format!("={}/oraculum-", farm.folder_of(worker).display()))
}

#[test]
fn two_workers_give_the_outcomes_of_a_local_run() {
    let farm = Farm::with_workers(2);
    for bench in [Bench::with_shop(), Bench::with_module(MIXED)] {
        let local = bench.call(&format!("{RUN} --output-dir local")).exits(1);
        let remote = farm.start(&bench, RUN).finish().exits(1);
        assert_eq!(outcomes(&remote), outcomes(&local));
        assert_eq!(outcomes(&bench.call("report --format json")), outcomes(&local));
    }
    assert!(farm.workers.iter().all(|worker| worker.said().contains("done")), "both have worked");
}

#[test]
fn a_killed_worker_loses_nothing_and_doubles_nothing() {
    let (mut farm, bench) = (Farm::with_workers(2), Bench::with_module(MIXED));
    let line = format!("{RUN} --full-budget --budget 6");
    let local = bench.call(&format!("{line} --output-dir local")).exits(1);
    let command = farm.start(&bench, &line);
    eventually("both work, and a violation has arrived", || {
        has_confirmed(&bench) && is_at_work(&farm, 0) && is_at_work(&farm, 1)
    });
    farm.workers.remove(0);
    eventually("its targets have died with it", || !is_at_work(&farm, 0));
    assert_eq!(outcomes(&command.finish().exits(1).says("tried again")), outcomes(&local));
}

#[test]
fn a_restart_of_the_server_loses_nothing() {
    let (mut farm, bench) = (Farm::with_workers(2), Bench::with_module(MIXED));
    let line = format!("{RUN} --full-budget --budget 6");
    let local = bench.call(&format!("{line} --output-dir local")).exits(1);
    let command = farm.start(&bench, &line);
    eventually("a violation has arrived", || has_confirmed(&bench));
    farm.kill_server();
    eventually("the command has noticed", || command.said().contains("trying again"));
    farm.start_server();
    assert_eq!(outcomes(&command.finish().exits(1)), outcomes(&local));
}

#[test]
fn the_analyst_can_leave_attach_again_and_cancel() {
    let (farm, bench) = (Farm::with_workers(1), Bench::with_module(ONE_FLAW));
    let line = format!("{RUN} --full-budget --budget 3000 --share 3000");
    let first = farm.start(&bench, &line);
    eventually("the violation arrives while its job runs", || has_confirmed(&bench));
    drop(first);

    let second = farm.start(&bench, &line);
    eventually("it attaches", || second.said().contains("attaching to 1 job"));
    second.signal("TERM");
    second.finish().exits(130).says("the workers go on");
    eventually("there is one run, and it goes on", || farm.runs() == ["Running"] && is_at_work(&farm, 0));
    farm.start(&bench, "cancel").finish().exits(0).says("cancelled 1 run");
    eventually("the worker has stopped", || !is_at_work(&farm, 0));

    let third = farm.start(&bench, &line);
    eventually("it runs afresh", || is_at_work(&farm, 0));
    third.signal("INT");
    assert_eq!(third.finish().exits(130).rows()[0]["violations"].as_array().unwrap().len(), 1);
    eventually("an interruption cancels", || farm.runs() == ["Terminated"; 2] && !is_at_work(&farm, 0));
}

#[test]
fn results_wait_for_an_analyst_who_has_left() {
    let (mut farm, bench) = (Farm::with_workers(0), Bench::with_module(ONE_FLAW));
    let first = farm.start(&bench, RUN);
    eventually("it says what is missing", || first.said().contains("no worker has begun yet"));
    drop(first);
    farm.add_worker();
    eventually("the run ends alone", || farm.runs() == ["Completed"]);
    farm.workers.clear();
    farm.start(&bench, RUN).finish().exits(1).says("attaching to 1 job");
}

#[test]
fn a_long_job_in_c_is_shared_out_and_its_corpora_are_merged() {
    let (farm, bench) = (Farm::with_workers(2), Bench::new());
    copy_folder(&fixture("libraries/ledger"), &bench.path("source"));
    let code = std::fs::read_to_string(bench.path("source/src/ledger.c")).unwrap();
    let line = code.lines().position(|line| line.contains("ledger_count(const")).unwrap() + 1;
    bench.write("scan.sarif", sarif(vec![result("cwe-125", "src/ledger.c", line)]).to_string());
    let ran = farm.start(&bench, &format!("{RUN} --lang c --full-budget --budget 12 --share 3")).finish().exits(0);
    ran.says("not_reproduced").says("in the best of 4 shares");
    assert!(farm.workers.iter().all(|worker| worker.said().contains("done")));

    let stored: Vec<_> =
        bench.contents("output/c/source/fuzz_corpus").into_iter().map(|(_, input)| json!(input)).collect();
    let letters = farm
        .home
        .contents("artifacts/v1/blobs")
        .into_iter()
        .filter_map(|(_, blob)| serde_json::from_slice::<Vec<Value>>(&blob).ok());
    let corpora: Vec<_> =
        letters.flatten().filter_map(|message| message["Finished"][1][0]["corpus"].as_array().cloned()).collect();
    assert_eq!(corpora.len(), 4);
    assert!(
        corpora.iter().all(|corpus| corpus.len() < stored.len() && corpus.iter().all(|input| stored.contains(input)))
    );
}

#[test]
fn a_worker_refuses_source_that_does_not_match_its_hash() {
    let (mut farm, bench) = (Farm::with_workers(0), Bench::with_module(ONE_FLAW));
    let command = farm.start(&bench, RUN);
    eventually("the run has started", || farm.runs() == ["Running"]);
    let (pack, _) =
        farm.home.contents("artifacts").into_iter().find(|(_, content)| content == ONE_FLAW.as_bytes()).unwrap();
    farm.home.edit(pack, "echo", "ohce");
    farm.add_worker();
    command.finish().exits(2).says("no worker could run it").says("does not match its hash");
}

#[test]
fn the_workbench_shows_a_violation_while_a_worker_fuzzes_on() {
    let (farm, bench) = (Farm::with_workers(1), Bench::with_module(ONE_FLAW));
    let line =
        format!("scan.sarif --source source --model none --full-budget --budget 3000 --share 3000 {}", farm.flags());
    let mut pty = Pty::start(oraculum(&bench.path(""), &line.split(' ').collect::<Vec<_>>()), 190, 60);
    pty.press("", "1 pending");
    pty.press("A2", "Violations 1");
    pty.press("q", "go on");
    pty.send("y");
    assert_eq!(pty.finish(), 0);
    eventually("the run goes on", || farm.runs() == ["Running"]);
}

#[test]
fn temporals_own_settings_hold() {
    let (farm, mut bench) = (Farm::with_workers(0), Bench::with_module(ONE_FLAW));
    bench.write("temporal.toml", "[profile.default]\nnamespace = \"other\"\n");
    bench.variables.push(("TEMPORAL_CONFIG_FILE", bench.path("temporal.toml").display().to_string()));
    let _worker = farm::Process::start(bench.command(&format!("worker {}", farm.flags())), bench.path("worker.log"));
    farm.start(&bench, RUN).finish().exits(1);
    assert!(farm.runs().is_empty(), "nothing has run in the default namespace");
    // A key is sent only over TLS, which this server does not speak.
    bench.variables.push(("TEMPORAL_API_KEY", "not-a-real-key".into()));
    let refused = farm.start(&bench, &format!("{RUN} --force")).finish().exits(2).says("Temporal at 127.0.0.1");
    assert!(!refused.err.contains("not-a-real-key"));
    bench
        .call(&format!("{RUN} --force --temporal 127.0.0.1:1 --artifacts somewhere"))
        .exits(2)
        .says("neither file:///FOLDER nor s3://");
}
