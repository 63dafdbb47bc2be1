//! The agent: its repairs, its tools and its limits.

use serde_json::{Value, json};

use crate::provider::{Ollama, OpenAi, PROVIDERS};
use crate::script::{Move, Script, UNCHANGED, running, setting};
use crate::server::{Ending, Server};
use crate::support::Bench;
use crate::targets::{BUILD, FLAWED, application, behind_a_ticket, needing_a_build, repairable};

const BRIEFLY: &str = "run scan.sarif --source source --budget 2 --format json";

pub fn repair() -> Move {
    Move::Try(UNCHANGED, running(BUILD))
}

fn lookups(count: usize) -> Vec<Move> {
    (0..count).map(|number| Move::Call("find_definition", json!({ "name": format!("name{number}") }))).collect()
}

fn results(server: &Server) -> Vec<String> {
    server.repairs().iter().skip(1).map(|request| request.last().to_owned()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in {text}"));
}

#[test]
fn repairs_a_blocked_finding_which_a_replay_then_confirms() {
    assert_eq!(repairable().run().exits(2).column("outcome"), ["blocked"]);
    for provider in PROVIDERS {
        let moves = [
            Move::Call("find_definition", json!({ "name": "PRINTERS" })),
            Move::Call("find_references", json!({ "name": "PRINTERS" })),
            Move::Try(UNCHANGED, running("python tools/compile_printers.py")),
            Move::Call("read_source", json!({ "path": "INSTALL.txt" })),
            repair(),
        ];
        let server = Script::repairing(moves).serve(provider);
        let bench = repairable().asking(provider, &server);
        let row = bench.run().exits(1).says("#0 read_source INSTALL.txt").rows().remove(0);
        assert_eq!([&row["outcome"], &row["decided_by"]["harness"]], ["confirmed", provider.model()]);
        let assumed = format!("`{BUILD}` has been run, as {} proposed", provider.model());
        assert!(row["assumptions"].as_array().unwrap().contains(&json!(assumed)), "{row}");

        assert_has(server.repairs()[0].task(), &["blocked: ", "printers.py", "INSTALL.txt"]);
        let expected = ["json.load(table)", "target.py:3: from printers", "IndexError", BUILD];
        assert_eq!(results(&server).len(), expected.len());
        results(&server).iter().zip(expected).for_each(|(result, part)| assert_has(result, &[part]));

        let requests = server.count();
        assert_eq!(bench.call("replay --finding-id 0 --format json").exits(1).column("outcome"), ["confirmed"]);
        assert_eq!(bench.run().column("outcome"), ["confirmed"]);
        assert_eq!(server.count(), requests);
        assert!(!bench.path("source/printers.json").exists());
        bench.edit("source/target.py", "'echo ' + word", "'echo ' + word.encode().hex()");
        assert_eq!(bench.call("replay --finding-id 0 --format json").exits(0).column("outcome"), ["not_reproduced"]);
    }
}

#[test]
fn repairs_a_finding_that_was_not_reached_and_is_told_the_lines_that_ran() {
    let seeded = ("Harness(entries, sink, oracle", "Harness(entries, sink, oracle, seeds=['walk-in-2041:orqword']");
    let server = Script::repairing([Move::Try(UNCHANGED, json!({})), Move::Try(seeded, json!({}))]).serve(OpenAi);
    assert_eq!(behind_a_ticket().asking(OpenAi, &server).call(BRIEFLY).column("outcome"), ["confirmed"]);
    assert_has(&results(&server)[0], &["not_reached: ", "lines reached in target.py: 8-11"]);
}

#[test]
fn finds_a_way_in_where_the_rules_see_none_and_may_not_skip_it() {
    let bench = Bench::with_module(&FLAWED.replace("run", "_say"));
    let dispatch = "operator.methodcaller(open('action.txt').read(), word)(target)";
    bench.write("source/api.py", format!("import operator, target\n\ndef perform(word):\n    {dispatch}\n"));
    bench.write("source/action.txt", "_say");
    assert_eq!(bench.run().column("detail"), ["no_caller"]);
    let entries = ["entries = [function('target.py:_say')]", "entries = [function('api.py:perform')]"];
    let server = Script::repairing(entries.map(|text| Move::Try(("entries = […]", text), json!({})))).serve(OpenAi);
    let row = bench.asking(OpenAi, &server).run().says("cannot be an entry").rows().remove(0);
    assert_eq!([&row["outcome"], &row["decided_by"]["entry"]], ["confirmed", "openai/scripted"]);
    assert_has(&row["assumptions"].to_string(), &["perform", "the entry that openai/scripted chose"]);
}

#[test]
fn findings_that_one_failure_blocks_share_its_repair_or_its_defeat() {
    let five = || {
        needing_a_build(&format!("{}os.system('echo ' + word.encode().hex())", "os.system('echo ' + word)\n".repeat(4)))
    };
    let one_by_one = "run scan.sarif --source source --jobs 1 --format json";
    let server = Script::repairing([repair()]).serve(OpenAi);
    let rows = five().asking(OpenAi, &server).call(one_by_one).rows();
    let outcomes: Vec<_> = rows.iter().map(|row| &row["outcome"]).collect();
    assert_eq!(outcomes, ["confirmed", "confirmed", "confirmed", "confirmed", "not_reproduced"]);
    rows.iter().for_each(|row| assert_has(&row["assumptions"].to_string(), &[BUILD]));
    assert_eq!(server.repairs().len(), 1);

    let server = Script::repairing(lookups(1)).serve(OpenAi);
    let bench = five().asking(OpenAi, &server).limited("agent_calls = 1");
    bench.call(one_by_one).exits(2).says("gave up on the same failure");
    assert_eq!(server.repairs().len(), 3);
    bench.call("fuzz --finding-id 4 --force").says("it used its 1 call");
}

#[test]
fn a_variable_that_it_sets_is_an_assumption() {
    let bench = application("SPOOL = {'lpr': 'echo '}[os.environ.get('SPOOLER')]", "os.system(SPOOL + word)");
    let server = Script::repairing([Move::Try(UNCHANGED, setting("SPOOLER", "lpr"))]).serve(OpenAi);
    let ran = bench.asking(OpenAi, &server).run().says("the environment variable SPOOLER is `lpr`, as openai/scripted");
    assert_eq!(ran.column("outcome"), ["confirmed"]);
}

#[test]
fn a_repair_does_not_make_a_sound_sink_flawed() {
    let bench = needing_a_build("os.system('echo ' + word.encode().hex())");
    let ran = bench.asking(OpenAi, &Script::repairing([repair()]).serve(OpenAi)).run().exits(0);
    assert_eq!(ran.column("outcome"), ["not_reproduced"]);
}

#[test]
fn is_not_called_for_a_finding_that_ran_or_that_the_analyst_keeps_to_the_rules() {
    let server = Script::repairing([repair()]).serve(OpenAi);
    Bench::with_module(FLAWED).asking(OpenAi, &server).run().exits(1);
    assert_eq!((server.count(), server.repairs().len()), (3, 0));
    let bench = repairable().asking(OpenAi, &server);
    bench.ingest();
    bench.call("override --finding-id 0 --rules-only").exits(0);
    assert_eq!(bench.run().column("outcome"), ["blocked"]);
    assert_eq!(server.count(), 3);
}

#[test]
fn without_tool_calls_there_are_five_plain_rounds() {
    let failing = Move::Try(UNCHANGED, json!({}));
    let plainly = |moves: &[Move]| Script { takes_tools: false, ..Script::repairing(moves) }.serve(Ollama);
    let server = plainly(&[Move::Say("Hmm."), failing.clone(), repair()]);
    assert_eq!(repairable().asking(Ollama, &server).run().says("round 3 of 5").column("outcome"), ["confirmed"]);
    assert_has(server.repairs()[3].last(), &["blocked: ", "printers.py"]);

    let server = plainly(&[failing]);
    let bench = repairable().asking(Ollama, &server);
    assert_eq!(bench.run().says("it used its 5 rounds").column("outcome"), ["blocked"]);
    bench.run();
    assert_eq!(server.repairs().len(), 1 + 5, "one with tools, five without, and none on the second run");
}

#[test]
fn a_model_that_ignores_the_tools_gets_the_plain_rounds() {
    let server = Script::repairing([Move::Say("Let me think."), repair()]).serve(OpenAi);
    assert_eq!(repairable().asking(OpenAi, &server).run().says("round 1 of 5").column("outcome"), ["confirmed"]);
}

#[test]
fn stops_at_its_limits() {
    let stalled = Move::Send(OpenAi.says("never ends").cut_at("ends", Ending::Stalled));
    for (limit, moves, why, requests) in [
        ("agent_calls = 3", lookups(9), "it used its 3 calls", Some(3)),
        ("agent_tokens = 300", lookups(9), "it used its 300 tokens", Some(2)),
        ("agent_seconds = 1", vec![stalled], "it used its 1 s", None),
    ] {
        let server = Script::repairing(moves).serve(OpenAi);
        let ran = repairable().asking(OpenAi, &server).limited(limit).run().says(why);
        assert_eq!(ran.column("outcome"), ["blocked"]);
        requests.inspect(|requests| assert_eq!(server.repairs().len(), *requests));
    }
}

#[test]
fn sees_its_last_turns_in_full_and_the_earlier_as_a_line_each() {
    let server = Script::repairing(lookups(9)).serve(OpenAi);
    repairable().asking(OpenAi, &server).limited("agent_calls = 9").run();
    let last = server.repairs().remove(8);
    let called = |message: &Value| Some(message["tool_calls"][0]["function"]["arguments"].as_str()?.to_owned());
    let in_full: Vec<_> = last.messages().iter().filter_map(called).collect();
    assert_eq!(in_full, [4, 5, 6, 7].map(|number| format!(r#"{{"name":"name{number}"}}"#)));
    assert_has(last.task(), &["find_definition name0", "find_definition name3"]);
}

#[test]
fn a_bad_call_is_answered_and_the_work_goes_on() {
    let listing = Move::Call("read_source", json!({ "path": "tools" }));
    let moves = [
        Move::Call("run_shell", json!({})),
        Move::Call("read_source", json!({ "path": 7 })),
        Move::Call("read_source", json!({ "path": "target.py", "first_line": u32::MAX })),
        listing.clone(),
        listing,
        repair(),
    ];
    let server = Script::repairing(moves).serve(OpenAi);
    assert_eq!(repairable().asking(OpenAi, &server).run().column("outcome"), ["confirmed"]);
    let expected = ["the tools are", "path: invalid type", "it has only", "compile_printers.py", "just made this call"];
    assert_eq!(results(&server).len(), expected.len());
    results(&server).iter().zip(expected).for_each(|(result, part)| assert_has(result, &[part]));
}

#[test]
fn a_repair_that_a_fault_broke_off_goes_on_from_the_cache() {
    let moves = [lookups(2), vec![Move::Send(OpenAi.fails(500, "down")), repair()]].concat();
    let server = Script::repairing(moves).serve(OpenAi);
    let bench = repairable().asking(OpenAi, &server).limited("retries = 0");
    assert_eq!(bench.run().says("did not repair it").column("outcome"), ["blocked"]);
    assert_eq!(bench.run().says("1 request,").says("2 from the cache").column("outcome"), ["confirmed"]);
}

#[test]
fn up_shows_the_settings_with_which_the_agent_started_an_application() {
    let turn = std::sync::atomic::AtomicUsize::new(0);
    let server = Server::start(move |_| {
        let offers = [json!({ "command": "gunicorn target:debug" }), json!({ "command": "", "commands": [BUILD] })];
        OpenAi.calls(&[("try_settings", offers[turn.fetch_add(1, std::sync::atomic::Ordering::SeqCst).min(1)].clone())])
    });
    let bench = repairable().asking(OpenAi, &server);
    let proposed = bench.call("up --source source --format json").exits(2).says("refused: the command may").out;
    let proposed: Value = serde_json::from_str(&proposed).unwrap();
    assert!(!bench.path("source/oraculum.toml").exists());
    bench.write("source/oraculum.toml", proposed["applications"][0]["suggestion"].as_str().unwrap());
    bench.call("up --source source --model none").exits(0);
}
