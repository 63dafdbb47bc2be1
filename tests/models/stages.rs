//! A model's part in classify, research and harness, and what stands above and below it.

use std::fs;

use serde_json::json;

use crate::formats::{OPINION, ingested};
use crate::provider::OpenAi;
use crate::script::Script;
use crate::server::Server;
use crate::support::{Bench, result, sarif};
use crate::targets::{FLAWED, HARNESS_FOLDER, application, behind_a_ticket, demo};

const CLASSIFICATION: &str = "classifications/cwe_78_target_py_4.json";

#[test]
fn a_strategy_and_its_guidance_are_a_whole_classification() {
    let guidance = json!({ "target": "os.system", "capture": "the command", "fake_behavior": "return 0" });
    for strategy in ["recorded_call", "patch_call"] {
        let server = Server::playing([OpenAi.says(json!({ "strategy": strategy, "mock_guidance": guidance }))]);
        let bench = ingested(OpenAi, &server);
        bench.call("classify").says("recorded_call  (by openai/scripted)");
        assert_eq!(bench.stored_json(CLASSIFICATION)["mock_guidance"]["capture"], "the command");
    }
}

#[test]
fn the_analyst_beats_the_model_which_beats_the_rules() {
    let bench = ingested(OpenAi, &Server::playing([OpenAi.says(OPINION)]));
    let decided = |change: &str| {
        bench.call(&format!("override --finding-id 0 {change}")).exits(0);
        bench.call("classify").exits(0);
        let row = bench.report().remove(0);
        [row["strategy"].clone(), row["decided_by"]["strategy"].clone()]
    };
    assert_eq!(decided("--strategy filesystem_state"), ["filesystem_state", "analyst"]);
    assert_eq!(decided("--clear"), ["return_value", "openai/scripted"]);
    assert_eq!(decided("--rules-only"), ["recorded_call", "rules"]);
}

#[test]
fn each_strategy_and_each_kind_of_mock_has_its_own_prompt() {
    let research_prompt = |rule: &str, call: &str, strategy| {
        let server = Script { strategy, ..Script::default() }.serve(OpenAi);
        let bench = Bench::with_module(FLAWED).asking(OpenAi, &server);
        bench.edit("source/target.py", "os.system('echo ' + word)", call);
        bench.edit("source/target.py", "import os", "import os, sqlite3, urllib.request");
        bench.write("scan.sarif", sarif(vec![result(rule, "target.py", 4)]).to_string());
        bench.ingest();
        bench.call("research").exits(0);
        server.heard()[1].system().to_owned()
    };
    for (rule, call, strategy, words) in [
        ("cwe-78", "os.system(word)", "recorded_call", "The sink starts a program"),
        ("cwe-89", "sqlite3.connect('a').execute(word)", "recorded_call", "The sink is a database query"),
        ("cwe-918", "urllib.request.urlopen(word)", "recorded_call", "The sink is an HTTP client"),
        ("cwe-22", "return open(word).read()", "return_value", "what the entry gives back"),
        ("cwe-22", "open(word, 'w')", "filesystem_state", "comparing the disk"),
    ] {
        assert!(research_prompt(rule, call, strategy).contains(words), "{words}");
    }
}

#[test]
fn the_users_prompt_replaces_ours() {
    let server = Server::playing([OpenAi.says(OPINION)]);
    let bench = ingested(OpenAi, &server);
    bench.call("classify").exits(0);
    bench.write("settings/prompts/classify.md", "Answer in JSON about a {{ mock_family }}.");
    bench.write("settings/prompts/clasify.md", "");
    bench.call("classify").exits(0).says("clasify.md replaces no prompt");
    assert_eq!(server.heard()[1].system(), "Answer in JSON about a subprocess.");
    bench.write("settings/prompts/classify.md", "{% if %}");
    bench.call("classify").exits(2).says("prompts/classify.md: syntax error");
    bench.write("settings/prompts/classify.md", "{{ absent }}");
    bench.call("classify").exits(2).says("classify.md:1");
}

#[test]
fn a_second_run_costs_nothing() {
    let server = Script::default().serve(OpenAi);
    let bench = Bench::with_module(FLAWED).asking(OpenAi, &server);
    let first = bench.run().exits(1).says("3 requests, 360 tokens in, 90 out").rows();
    assert_eq!(bench.run().rows(), first);
    bench.call("run scan.sarif --source source --force").says("0 requests, 0 tokens in, 0 out; 3 from the cache");
    assert_eq!(server.count(), 3);
    bench.call("classify --no-cache").says("1 request,");
    bench.edit("source/target.py", "echo", "printf");
    bench.call("classify").says("1 request,");
}

#[test]
fn the_log_file_holds_the_exchange() {
    let server = Server::playing([OpenAi.says("A mock, I think."), OpenAi.says(OPINION)]);
    let bench = ingested(OpenAi, &server);
    bench.call("classify --log-file logs/classify.md").exits(0);
    let log = fs::read_to_string(bench.path("logs/classify.md")).unwrap();
    let speakers: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("#### ")).collect();
    assert_eq!(speakers, ["system", "user", "model", "user", "model"]);
    for text in ["os.system('echo ' + word)", "A mock, I think.", "no JSON object", "240 tokens in, 60 out"] {
        assert!(log.contains(text), "{text} is not in {log}");
    }
}

#[test]
fn a_seed_from_research_opens_a_guard_that_the_rules_cannot() {
    let script = Script { research: json!({ "seeds": ["walk-in-2041:orqword"] }), ..Script::default() };
    let bench = behind_a_ticket().asking(OpenAi, &script.serve(OpenAi));
    let assumed = "an outsider can know `walk-in-2041:`, which openai/scripted proposed";
    assert_eq!(bench.run().says(assumed).column("outcome"), ["confirmed"]);
    assert_eq!(
        behind_a_ticket().call("run scan.sarif --source source --budget 1 --format json").column("outcome"),
        ["not_reached"]
    );
}

#[test]
fn a_harness_that_does_not_compile_falls_back_to_the_rules() {
    let server = Script { harness: ("import sys", "import sys("), ..Script::default() }.serve(OpenAi);
    let bench = Bench::with_module(FLAWED).asking(OpenAi, &server);
    let row = bench
        .run()
        .says("harness falls back to the rules': its reply was not valid: it does not compile")
        .rows()
        .remove(0);
    assert_eq!([&row["outcome"], &row["decided_by"]["harness"]], ["confirmed", "rules"]);
    let written = bench.contents(HARNESS_FOLDER);
    bench.call("harness --model none --force").exits(0);
    assert_eq!(bench.contents(HARNESS_FOLDER), written);
}

#[test]
fn a_harness_that_misses_the_sink_falls_back_to_the_rules() {
    let server =
        Script { harness: ("\"/print\"…:show\"", "'/absent', app='target.py:app'"), ..Script::default() }.serve(OpenAi);
    let bench = application("", "os.system('echo ' + word)").asking(OpenAi, &server);
    bench.edit(
        "source/target.py",
        "    return 'printed'\n",
        "    return 'printed'\n\n@app.get('/absent')\ndef absent():\n    return ''\n",
    );
    let ran = bench.call("run scan.sarif --source source --budget 2 --format json");
    let row = ran.says("harness falls back to the rules'").rows().remove(0);
    assert_eq!([&row["outcome"], &row["decided_by"]["entry"]], ["confirmed", "rules"]);
    assert!(!String::from_utf8_lossy(&bench.contents(HARNESS_FOLDER)[0].1).contains("/absent"));
    assert_eq!(bench.run().column("outcome"), ["confirmed"]);
    assert_eq!(server.count(), 3, "a proposal that has failed is not asked for again");
}

#[test]
fn a_harness_that_brings_no_input_to_the_sink_falls_back_to_the_rules() {
    let bench = application("import shlex\ndef say(word):\n    os.system('echo ' + shlex.quote(word))", "say(word)");
    let fixed = "    return 'printed'\n\n@app.get('/fixed')\ndef fixed():\n    say('ready')\n    return ''\n";
    bench.edit("source/target.py", "    return 'printed'\n", fixed);
    let script = Script {
        harness: ("entries = […\n]", "entries = [route('GET', '/fixed', app='target.py:app')]"),
        ..Script::default()
    };
    let ran = bench.asking(OpenAi, &script.serve(OpenAi)).run().says("it brought no input to the sink");
    assert_eq!(ran.says("input arrived at the sink").column("outcome"), ["not_reproduced"]);
}

#[test]
fn a_seed_may_name_no_real_host_but_the_codes_own() {
    for (host, author) in
        [("shop.invalid", "openai/scripted"), ("printer.test", "openai/scripted"), ("other.test", "rules")]
    {
        let research = json!({ "seeds": [format!("https://user@{host}/orqword")] });
        let bench = application("PRINTER = 'printer.test'", "os.system('echo ' + word)");
        let bench = bench.asking(OpenAi, &Script { research, ..Script::default() }.serve(OpenAi));
        bench.ingest();
        bench.call("research").exits(0);
        assert_eq!(bench.report()[0]["decided_by"]["research"], author);
    }
}

#[test]
fn a_wrong_strategy_changes_no_outcome_of_the_demo() {
    let outcomes = |bench: Bench| bench.limited("agent_calls = 0").call("fuzz --format json").column("outcome");
    let by_rules = outcomes(demo());
    assert!(["confirmed", "not_reproduced"].iter().all(|outcome| by_rules.contains(&json!(outcome))));
    for strategy in ["recorded_call", "return_value", "filesystem_state"] {
        let server = Script { strategy, ..Script::default() }.serve(OpenAi);
        assert_eq!(outcomes(demo().asking(OpenAi, &server)), by_rules, "{strategy}");
    }
}
