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
/// Two flaws, a sink that holds, and one that is never reached.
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
    bench.call("report").out.contains("confirmed: proved (")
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
    eventually("it runs again", || is_at_work(&farm, 0));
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
    let updates = farm
        .home
        .contents("artifacts/v1/blobs")
        .into_iter()
        .filter_map(|(_, blob)| serde_json::from_slice::<Vec<Value>>(&blob).ok());
    let corpora: Vec<_> =
        updates.flatten().filter_map(|message| message["Finished"][1][0]["corpus"].as_array().cloned()).collect();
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
    assert_eq!(bench.report()[0]["outcome"], "pending");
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

#[test]
fn a_server_behind_tls_takes_a_client_certificate_and_a_key() {
    let (mut farm, mut bench) = (Farm::with_workers(0), Bench::with_module(ONE_FLAW));
    let _door = farm.go_behind_tls();
    let file = |name: &str| farm.home.path(name).display().to_string();
    bench.variables.push(("TEMPORAL_API_KEY", "not-a-real-key".into()));
    bench.variables.push(("TEMPORAL_TLS_SERVER_CA_CERT_PATH", file("authority.pem")));
    farm.start(&bench, RUN).finish().exits(2).says("Temporal at 127.0.0.1");
    bench.variables.push(("TEMPORAL_TLS_CLIENT_CERT_PATH", file("client.pem")));
    bench.variables.push(("TEMPORAL_TLS_CLIENT_KEY_PATH", file("client.key")));
    let _worker = farm::Process::start(bench.command(&format!("worker {}", farm.flags())), bench.path("worker.log"));
    assert_eq!(farm.start(&bench, RUN).finish().exits(1).rows()[0]["outcome"], "confirmed");
}

#[test]
fn one_job_of_a_run_can_be_fetched_forced_or_cancelled_alone() {
    let (mut farm, bench) = (Farm::with_workers(0), Bench::with_module(MIXED));
    let first = farm.start(&bench, RUN);
    eventually("the run has started", || farm.runs() == ["Running"]);
    drop(first);
    let cancelled = farm.start(&bench, "fuzz --finding-id 1");
    eventually("it attaches", || cancelled.said().contains("attaching to 1 job"));
    cancelled.signal("INT");
    cancelled.finish().exits(130);

    farm.add_worker();
    eventually("the rest is done", || farm.runs() == ["Completed"]);
    farm.start(&bench, "fuzz --finding-id 0").finish().exits(1).says("attaching to 1 job");
    farm.start(&bench, "fuzz --finding-id 0 --force").finish().exits(1).says("sending the source and 1 job");
    let rest = farm.start(&bench, RUN).finish().exits(1).says("attaching to 2 jobs").says("the source and 1 job");
    assert_eq!(rest.column("outcome"), ["confirmed", "confirmed", "not_reproduced", "not_reached"]);
    assert!(farm.home.contents("artifacts/v1/open").is_empty());
}

#[test]
fn a_flaw_that_is_fixed_during_a_run_is_not_confirmed() {
    let (mut farm, bench) = (Farm::with_workers(0), Bench::with_module(&ONE_FLAW.replace("+ name", "+ clean(name)")));
    bench.edit("source/target.py", "import os\n\n", "import os\nfrom cleaning import clean\n");
    bench.write("source/cleaning.py", "import shlex\n\n\ndef clean(text):\n    return text\n");
    let command = farm.start(&bench, RUN);
    eventually("the run has started", || farm.runs() == ["Running"]);
    bench.edit("source/cleaning.py", "return text", "return shlex.quote(text)");
    farm.add_worker();
    command.finish();
    assert_eq!(bench.report()[0]["outcome"], "pending");
    assert_eq!(farm.start(&bench, RUN).finish().exits(0).column("outcome"), ["not_reproduced"]);
}

#[test]
fn a_cancel_by_temporals_tools_keeps_what_was_found() {
    let (farm, bench) = (Farm::with_workers(1), Bench::with_module(ONE_FLAW));
    let command = farm.start(&bench, &format!("{RUN} --full-budget --budget 3000 --share 3000"));
    eventually("the violation arrives", || has_confirmed(&bench));
    let listed = farm.ask("workflow list").unwrap();
    let id = listed.split_whitespace().find(|word| word.starts_with("oraculum-")).unwrap();
    farm.ask(&format!("workflow cancel --workflow-id {id}")).unwrap();
    command.finish().exits(1).says("cancelled on the server");
    assert_eq!(bench.report()[0]["outcome"], "confirmed");
    eventually("the worker has stopped", || !is_at_work(&farm, 0));
}

#[test]
fn a_run_on_another_queue_or_older_source_is_named_and_not_attached_to() {
    let (farm, bench) = (Farm::with_workers(1), Bench::with_module(ONE_FLAW));
    let lost = farm.start(&bench, &format!("{RUN} --task-queue mistyped"));
    eventually("the run has started", || farm.runs() == ["Running"]);
    drop(lost);
    farm.start(&bench, RUN).finish().exits(1).says("it is on the queue `mistyped`");
    bench.write("source/run.log", "text");
    let again = farm.start(&bench, &format!("{RUN} --force --task-queue mistyped"));
    eventually("it warns", || again.said().contains("a file of the source has changed"));
}

#[test]
fn a_worker_gives_its_job_private_servers() {
    let (farm, bench) = (Farm::with_workers(1), Bench::new());
    copy_folder(&fixture("projects/postgres_asyncpg"), &bench.path("source"));
    let code = std::fs::read_to_string(bench.path("source/main.py")).unwrap();
    let line = code.lines().position(|line| line.contains("celebrate")).unwrap() + 1;
    bench.write("scan.sarif", sarif(vec![result("cwe-78", "main.py", line)]).to_string());
    farm.start(&bench, RUN).finish().exits(1).says("PostgreSQL is a private server").says("Redis is a private server");
}
