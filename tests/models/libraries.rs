//! A model that writes harnesses for a C library. Its object is a bare `void *`, which the rules leave alone.

use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::provider::OpenAi;
use crate::pty::{Pty, oraculum};
use crate::server::{Response, Server};
use crate::support::{Bench, Ran, eventually};

const HEADER: &str = "#include <stddef.h>
int gate_score(const char *text);
void *gate_open(void);
int gate_feed(void *gate, const unsigned char *data, size_t size, int level);
void gate_close(void *gate);
";
const CODE: &str = "#include <stdlib.h>
#include <string.h>
#include \"gate.h\"
int gate_hidden(void) { return 1; }
int gate_score(const char *text) { if (*text == 'a') return strlen(text); return 0; }
void *gate_open(void) { return calloc(1, 4); }
int gate_feed(void *gate, const unsigned char *data, size_t size, int level) {
    if (level < 0 || level > 3) return -1;
    if (size && data[0] == 'a') return gate_score(\"a\");
    memcpy(gate, data, level == 3 || size < 4 ? size : 4);
    return 0;
}
void gate_close(void *gate) { free(gate); }
";
const SOUND: &str = "#include <stdint.h>
#include \"gate.h\"
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    void *gate = gate_open();
    if (!gate) return 0;
    gate_feed(gate, data, size, 1);
    gate_close(gate);
    return 0;
}
";

fn gate(server: &Server) -> Bench {
    let bench = Bench::new().asking(OpenAi, server);
    bench.write("source/gate.h", HEADER);
    bench.write("source/gate.c", CODE);
    bench
}

/// Once the replies are used up it refuses the key, after which the model is asked no more.
fn replying(replies: Vec<Response>) -> Server {
    let replies = Mutex::new(replies.into_iter());
    Server::start(move |_| replies.lock().unwrap().next().unwrap_or_else(|| OpenAi.fails(401, "no more")))
}

fn written(harness: &str) -> Response {
    OpenAi.says(format!("Here it is:\n```c\n{harness}```"))
}

fn offered(harness: &str) -> Response {
    OpenAi.calls(&[("validate_harness", json!({ "harness": harness }))])
}

#[test]
fn a_models_harness_is_repaired_through_each_check_and_its_constants_are_fuzzed() {
    let server = replying(vec![
        written(&SOUND.replace("gate_close(gate);", "gate_close(gate)")),
        OpenAi.calls(&[("find_definition", json!({ "name": "gate_open" }))]),
        offered(&SOUND.replace("    gate_close(gate);\n", "")),
        offered(&SOUND.replace("gate_close(gate);", "gate_close(gate); gate_close(gate);")),
        offered(&SOUND.replace("gate_close(gate);", "int gate_hidden(void); gate_hidden(); gate_close(gate);")),
        offered(&format!("#line 10 \"gate.c\"\n{SOUND}")),
        offered(
            &SOUND.replace("    gate_close", "    if (size > 1u << 30)\n        gate_score(\"\");\n    gate_close"),
        ),
        offered(SOUND),
    ]);
    let bench = gate(&server);
    let mut command = bench.command("explore --lang c --source source --budget 400 --format json");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the flaw is stored", || bench.call("report").out.contains("1 confirmed"));
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(130);
    let heard = server.heard();
    assert!(heard[0].task().contains("The source of the first:\n<data>\nint gate_feed("), "{}", heard[0].task());
    assert!(heard[1].task().contains("it does not compile"));
    let told = [
        "calloc(1, 4)",
        "leaks memory",
        "double-free",
        "`gate_hidden` is not in the public",
        "must not use `#line`",
        "no input came to the call of gate_score",
    ];
    for (request, expected) in heard[2..].iter().zip(told) {
        assert!(request.last().contains(expected), "`{expected}` is not in {}", request.last());
    }

    let (report, rows): (Value, _) = (serde_json::from_str(&ran.out).unwrap(), ran.rows());
    assert_eq!(
        (rows.len(), &rows[0]["line"], &rows[0]["decided_by"]["harness"]),
        (1, &json!(10), &json!("openai/scripted"))
    );
    assert_eq!(rows[0]["assumptions"], json!(["the model's harness uses the API as it is meant"]));
    let kept =
        report["harnesses"].as_array().unwrap().iter().find(|one| one["written_by"] == "openai/scripted").unwrap();
    let harness = std::fs::read_to_string(bench.path(kept["path"].as_str().unwrap())).unwrap();
    assert!(harness.contains("size, (fuzz_byte(0) ? fuzz_number(0, -1, 4) : 1))"), "{harness}");
}

#[test]
fn a_models_misuse_is_never_the_librarys_flaw_and_the_workbench_shows_what_ran() {
    let misuse = SOUND.replace(
        "gate_feed(gate, data, size, 1);",
        "gate_feed(gate, data, size, 1); if (size > 20) gate_feed(0, data, size, 1);",
    );
    let server = replying(vec![written(&misuse), OpenAi.says("There is no honest repair.")]);
    let bench = gate(&server);
    let ran = bench.call("explore --lang c --source source --budget 20 --format json").exits(0);
    assert!(ran.rows().is_empty());
    ran.says("it seems to misuse the API: null-dereference").says("is asked no more, and the rules go on");

    let mut pty = Pty::start(oraculum(&bench.path(""), &["--model", "none"]), 190, 60);
    pty.press("", "LLVMFuzzerTestOneInput");
    pty.press("...", "Never run, public: 3");
    assert!(pty.screen().lines().any(|line| line.contains("2/2") && line.contains("gate_score")), "{}", pty.screen());
    pty.send("q");
    assert_eq!(pty.finish(), 0);
}
