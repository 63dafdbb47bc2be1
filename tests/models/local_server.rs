//! llama.cpp's server with a very small model, which answers in the right shape and is mostly wrong.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};

use regex::Regex;
use tempfile::NamedTempFile;

use crate::support::{Bench, eventually, fixture};
use crate::targets::{FLAWED, demo, repairable};

const MODEL: &str = "openai/small";
const LIMITS: &str = "corrections = 0\nreply_tokens = 300\ntimeout_seconds = 1800\nagent_seconds = 3600\n";

struct LocalServer {
    child: Child,
    address: String,
}

impl LocalServer {
    fn start() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("local-model");
        assert!(
            folder.join("installed").exists(),
            "run `tests/run`, or `tests/models/local/install {}`",
            folder.display()
        );
        let log = NamedTempFile::new().unwrap();
        let child = Command::new(folder.join("llama/bin/llama-server"))
            .args("--host 127.0.0.1 --port 0 --offline --jinja --ctx-size 8192 --parallel 1".split(' '))
            // Other tests want the cores, and the same prompt should get the same reply.
            .args("--threads 1 --flash-attn on --temp 0".split(' '))
            .env("MKL_NUM_THREADS", "1")
            .arg("--model")
            .arg(folder.join("model.gguf"))
            .arg("--chat-template-file")
            .arg(fixture("models/local/tools.jinja"))
            .stderr(File::create(log.path()).unwrap())
            .spawn()
            .unwrap();
        let mut server = Self { child, address: String::new() };
        let listening = Regex::new(r"listening on (http://127\.0\.0\.1:\d+)\s").unwrap();
        eventually("llama-server listens", || {
            let said = String::from_utf8_lossy(&fs::read(log.path()).unwrap()).into_owned();
            assert!(server.child.try_wait().unwrap().is_none(), "llama-server ended:\n{said}");
            listening.captures(&said).map(|found| server.address = found[1].to_owned()).is_some()
        });
        server
    }

    fn serving(&self, bench: Bench) -> Bench {
        bench.pointed_at(&self.address).set("LLM_MODEL", MODEL).limited(LIMITS)
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn classifies_within_the_schema() {
    let server = LocalServer::start();
    let bench = server.serving(Bench::with_module(FLAWED));
    bench.ingest();
    bench.call("classify").exits(0).says(&format!("(by {MODEL}"));
    let row = bench.report().remove(0);
    assert_eq!(row["decided_by"]["strategy"], MODEL);
    assert!(row["tokens"]["input"].as_u64().unwrap() > 200 && row["tokens"]["output"].as_u64().unwrap() > 10, "{row}");
}

/// This model calls no tool of its own accord, so its prompts dictate the call. The server parses and streams it.
#[test]
fn calls_a_tool_and_takes_its_result_in_two_formats() {
    let server = LocalServer::start();
    let call = r#"{"name": "find_definition", "arguments": {"name": "PRINTERS"}}"#;
    for model in [MODEL, "anthropic/small"] {
        let limits = format!("{}agent_calls = 2", LIMITS.replace("= 300", "= 50"));
        let bench = server.serving(repairable()).set("LLM_MODEL", model).limited(&limits);
        for name in ["classify", "research/recorded_call", "harness", "repair"] {
            bench.write(&format!("settings/prompts/{name}.md"), "Reply with exactly this:");
        }
        bench.write("settings/prompts/finding.md", format!("<tool_call>\n{call}\n</tool_call>"));
        bench.run().says("#0 find_definition PRINTERS");
        let exchange = bench.stored_json("model_exchanges/cwe_78_target_py_9.repair.json");
        let turns = exchange["turns"].as_array().unwrap();
        let speakers: Vec<_> = turns.iter().map(|turn| &turn["speaker"]).take(5).collect();
        assert_eq!(speakers, ["system", "user", "model", "tool", "model"], "{exchange}");
        assert!(turns[3]["text"].as_str().unwrap().contains("json.load(table)"));
    }
}

/// On a look-alike of the demo, whose query is quoted. docs/models.md has the figures for all of it.
#[test]
fn confirms_nothing_falsely_and_its_harness_falls_back() {
    let server = LocalServer::start();
    let ran = server.serving(demo()).call("fuzz --finding-id 1 --format json").exits(0);
    let row = ran.says("harness falls back to the rules': its reply was not valid").rows().remove(0);
    assert_eq!([&row["outcome"], &row["decided_by"]["harness"]], ["not_reproduced", "rules"]);
    assert!(row["reason"].as_str().unwrap().starts_with("input arrived at the sink"), "{row}");
}
