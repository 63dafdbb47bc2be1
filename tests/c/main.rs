//! C libraries: `explore`, and findings that go through the stages.
#![allow(clippy::unwrap_used)]

#[expect(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

mod arguments;
mod building;
mod keeping;
mod steps;
mod using;
mod workbench;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Bench, Ran, copy_folder, fixture, result, sarif};

const EXPLORE: &str = "explore --lang c --source source --format json";
const RUN: &str = "run scan.sarif --lang c --source source --format json";
/// The last round has 32 times the budget of the first. Only a broken build gets that far.
const MAX_ROUNDS: u32 = 6;

fn library(name: &str) -> Bench {
    let bench = Bench::new();
    copy_folder(&fixture(&format!("libraries/{name}")), &bench.path("source"));
    bench
}

fn small_library(header: &str, code: &str) -> Bench {
    let bench = Bench::new();
    bench.write("source/small.h", format!("#include <stddef.h>\n{header}\n"));
    bench.write("source/small.c", format!("#include <stdlib.h>\n#include <string.h>\n#include \"small.h\"\n{code}\n"));
    bench
}

/// The file and line of the first that holds this text.
fn place(bench: &Bench, text: &str) -> (String, usize) {
    let sources =
        bench.contents("source").into_iter().filter(|(path, _)| path.extension().is_some_and(|one| one == "c"));
    let mut places = sources.filter_map(|(path, code)| {
        let line = String::from_utf8(code).unwrap().lines().position(|line| line.contains(text))?;
        Some((path.strip_prefix(bench.path("source")).unwrap().display().to_string(), line + 1))
    });
    places.next().unwrap_or_else(|| panic!("no line holds {text}"))
}

fn scan(bench: &Bench, findings: &[(&str, &str)]) {
    let finding = |(rule, text): &(&str, &str)| {
        let (file, line) = place(bench, text);
        result(rule, &file, line)
    };
    bench.write("scan.sarif", sarif(findings.iter().map(finding).collect()).to_string());
}

fn json_of(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("no report: {}", ran.err))
}

/// Runs the command with ever more time until its report is complete, so a slow machine only takes longer.
#[track_caller]
fn until(bench: &Bench, line: &str, first_budget: u32, is_complete: impl Fn(&Value) -> bool) -> (Ran, Value) {
    let mut last = Value::Null;
    for round in 0..MAX_ROUNDS {
        let ran = bench.call(&format!("{line} --budget {} --seed {round}", first_budget << round));
        last = json_of(&ran);
        if is_complete(&last) {
            return (ran, last);
        }
    }
    panic!("`{line}` never got there: {last}");
}

fn covers(kind: &'static str, count: u32) -> impl Fn(&Value) -> bool {
    move |report| report["coverage"][kind] == json!({ "covered": count, "total": count })
}

fn rejects(reasons: &[&str]) -> impl Fn(&Value) -> bool {
    |report| reasons.iter().all(|reason| report["rejected"].to_string().contains(reason))
}

fn confirmed(rows: &[Value]) -> BTreeSet<(String, usize)> {
    let place = |row: &Value| (row["file"].as_str().unwrap().to_owned(), row["line"].as_u64().unwrap() as usize);
    rows.iter().filter(|row| row["outcome"] == "confirmed").map(place).collect()
}

#[test]
fn explore_finds_each_planted_flaw_and_nothing_else() {
    let bench = library("ledger");
    let flaws = ["memo-tabs", "stale-largest", "long-csv-account", "zero-units"];
    let planted: BTreeSet<_> = flaws.iter().map(|name| place(&bench, &format!("flaw: {name}"))).collect();
    let line = format!("{EXPLORE} --header include/ledger.h");
    until(&bench, &line, 20, |_| confirmed(&bench.report()).len() >= planted.len());
    let rows = bench.report();
    assert_eq!((confirmed(&rows), rows.len()), (planted, 4));
    let stale = rows.iter().find(|row| row["rule_id"] == "sanitizer/heap-use-after-free").unwrap();
    let calls = stale["violations"][0]["request"].as_str().unwrap();
    assert_eq!((calls.matches("ledger_largest(").count(), calls.matches("ledger_remove(").count()), (2, 1), "{calls}");
    assert!(!calls.contains("ledger_balance"), "{calls}");

    let id = stale["id"].as_str().unwrap();
    bench.call(&format!("replay --finding-id {id}")).exits(1).says("heap-use-after-free");
    bench.call("report --format markdown").says("Shown on clang").says("```c");
    bench.call(&format!("export --finding-id {id} --only fuzzer --to out")).exits(0);
    let folder = bench.path("out").join(stale["target_id"].as_str().unwrap());
    let built = std::process::Command::new(folder.join("build.sh")).current_dir(bench.path("source")).output().unwrap();
    assert!(built.status.success() && folder.join("harness").is_file(), "{}", String::from_utf8_lossy(&built.stderr));

    bench.edit("source/include/ledger.h", "#define LEDGER_H\n", "#define LEDGER_H\n#define LEDGER_FIXED\n");
    bench.call(&format!("check-fix --finding-id {id} --budget 20")).exits(0).says("fixed");
}

#[test]
fn the_fixed_library_gives_no_finding() {
    let bench = library("ledger");
    bench.write("seeds/one", "debit rent 1200 3\ncredit pay 5000\nmemo first\n");
    let line =
        format!("{EXPLORE} --header include/ledger.h --c-file src/ledger.c src/parse.c -D LEDGER_FIXED --seeds seeds");
    let branches = |report: &Value, part: &str| report["coverage"]["branches"][part].as_u64().unwrap();
    let (ran, report) = until(&bench, &line, 20, |report| branches(report, "covered") * 2 > branches(report, "total"));
    ran.exits(0);
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    assert!(branches(&report, "covered") < branches(&report, "total"), "no allocation fails");
    let harness = fs::read_to_string(bench.path(report["harnesses"][0]["path"].as_str().unwrap())).unwrap();
    assert!(harness.contains("ledger_parse(book, bytes.data, bytes.size)") && harness.contains("ledger_destroy(book)"));
    // With no --lang, the only store is found.
    assert_eq!(json_of(&bench.call("report --format json"))["coverage"], report["coverage"]);
}

#[test]
fn misuse_of_a_correct_library_is_repaired_and_never_reported() {
    let bench = library("strict");
    let steps = [
        ("strict_catalog_set_limit(", "if (is_under_way || has_run["),
        ("strict_catalog_lookup(", "if (!has_run["),
        ("strict_catalog_join(", "free(result)"),
        ("strict_encode(", ".avail_out = output.size"),
    ];
    let case_of = |report: &Value, call: &str| {
        let read = |harness: &Value| fs::read_to_string(bench.path(harness["path"].as_str().unwrap())).unwrap();
        let harnesses: String = report["harnesses"].as_array().unwrap().iter().map(read).collect();
        harnesses.split("case ").find(|case| case.contains(call)).map(str::to_owned)
    };
    let (ran, report) = until(&bench, EXPLORE, 40, |report| {
        let is_right = |(call, code): &(&str, &str)| case_of(report, call).is_some_and(|case| case.contains(code));
        steps.iter().all(is_right) && rejects(&["sets a bound on `index`"])(report)
    });
    ran.exits(0);
    assert_eq!(report["findings"], json!([]));
    let start = case_of(&report, "strict_encode_init(").unwrap();
    assert!(!start.contains("sizeof"), "the macro is called, and not its function");
}

#[test]
fn a_finding_is_confirmed_only_by_its_own_fault_on_its_own_line() {
    let bench = library("ledger");
    let findings = [
        ("cwe-787", "flaw: memo-tabs"),
        ("cwe-416", "flaw: memo-tabs"),
        ("cwe-787", "ledger_count(const"),
        ("cwe-327", "flaw: zero-units"),
    ];
    scan(&bench, &findings);
    bench.call(&RUN.replace("run", "ingest")).exits(0);
    bench.call("override --finding-id 0 --budget 300");
    let has_run = |report: &Value| report["findings"][2]["outcome"] != "not_reached";
    let rows = until(&bench, "fuzz --format json", 8, has_run).0.exits(1).rows();
    let column = |name: &str| rows.iter().map(|row| row[name].clone()).collect::<Vec<_>>();
    assert_eq!(
        [&column("outcome")[0], &column("outcome")[2], &column("outcome")[3]],
        ["confirmed", "not_reproduced", "blocked"]
    );
    assert_ne!(column("outcome")[1], "confirmed", "an overflow is no use after free");
    assert_eq!([&rows[0]["strategy"], &rows[0]["evidence"]], ["sanitizer", "differential"]);
    let trace = rows[0]["violations"][0]["trace"].as_array().unwrap();
    assert_eq!([&trace[0]["function"], &trace.last().unwrap()["function"]], ["ledger_parse", "parse_memo"]);
    assert!(rows[3]["reason"].as_str().unwrap().contains("no sanitizer shows CWE-327"));
    bench.call("run scan.sarif --source source").exits(0).says("--lang c takes those in C");
}

const COPIES: (&str, &str) = (
    "int name_of(const unsigned char *data, size_t size);",
    "static int copy(const unsigned char *data, size_t size) {
    char name[8] = {0};
    memcpy(name, // flagged
           data, size);
    return strnlen(name, 8);
}
int unused(char *to) {
    return to[99];
}
int name_of(const unsigned char *data, size_t size) {
    if (size > 100000000)
        return data[size];
    return size && data[0] == 'N' ? copy(data, size) : 0;
}",
);

#[test]
fn a_vulnhunterx_finding_is_confirmed_under_afl_and_followed_through_an_edit() {
    let bench = small_library(COPIES.0, COPIES.1);
    let finding = json!({ "rule_id": "cpp/overflow-buffer", "lang": "cpp", "file": "small.c", "start_line": place(&bench, "   data, size);").1 });
    bench.write("verdict.json", json!({ "finding": finding, "verdict": "True Positive" }).to_string());
    bench
        .call("run verdict.json --lang c --source source --engine afl --budget 600")
        .exits(1)
        .says("stack-buffer-overflow");
    bench.edit("source/small.c", "static int copy", "\n\nstatic int copy");
    assert_eq!(bench.report()[0]["outcome"], "pending");
    bench.call("replay --finding-id 0").exits(1);
}

#[test]
fn says_why_a_line_was_not_reached() {
    let bench = small_library(COPIES.0, COPIES.1);
    scan(&bench, &[("cwe-125", "to[99]"), ("cwe-125", "data[size]")]);
    let ran = until(&bench, RUN, 3, |report| report.to_string().contains("name_of ran as far as line 14")).0.exits(0);
    assert_eq!(ran.column("outcome"), ["blocked", "not_reached"]);
    ran.says("no function of the public headers leads to unused");
}

#[test]
fn an_edited_harness_cannot_confirm_by_its_own_fault() {
    let bench = small_library(
        COPIES.0,
        &COPIES.1.replace("data, size);\n    return strnlen", "data, size < 8 ? size : 8);\n    return strnlen"),
    );
    scan(&bench, &[("cwe-120", "// flagged")]);
    bench.call(&RUN.replace("run", "ingest"));
    let path = bench.call("harness").exits(0).out.split_whitespace().last().unwrap().to_owned();
    let harness = r#"#include <stdlib.h>
#include "small.h"
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    unsigned char *own = calloc(1, 2);
    own[0] = 'N';
    name_of(own, size % 2 ? 2 : 7);
    free(own);
    return 0;
}"#;
    bench.write(&format!("output/c/source/{path}"), harness);
    let is_rejected = |report: &Value| report.to_string().contains("was not told the size of the harness's buffer");
    until(&bench, "fuzz --format json", 3, is_rejected).0.exits(0);
    bench.write(&format!("output/c/source/{path}"), harness.replace("free(own);", "free(own)"));
    let has_coverage = || {
        let results = bench.contents("output/c/source/fuzz_results").into_iter();
        results.map(|(_, json)| serde_json::from_slice::<Value>(&json).unwrap()).any(|run| run["coverage"].is_object())
    };
    assert!(has_coverage());
    bench.call("fuzz").exits(2).says("the harness does not compile");
    assert!(!has_coverage(), "it was another harness's");
}

#[test]
fn the_fuzzer_passes_the_checks_in_an_analysts_harness() {
    for engine in ["libfuzzer", "afl"] {
        let bench = small_library(COPIES.0, COPIES.1);
        scan(&bench, &[("cwe-120", "// flagged")]);
        bench.call(&RUN.replace("run", "ingest"));
        let path = bench.call("harness").exits(0).out.split_whitespace().last().unwrap().to_owned();
        let checks: String =
            "kq7z".chars().enumerate().map(|(at, one)| format!("if (data[{at}] != '{one}') return 0;\n")).collect();
        let harness = format!(
            "#include \"small.h\"\nint LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {{
            if (size < 4) return 0;\n{checks}name_of(data + 4, size - 4);\nreturn 0;\n}}"
        );
        bench.write(&format!("output/c/source/{path}"), harness);
        bench.call(&format!("fuzz --budget 600 --engine {engine}")).exits(1);
    }
}

#[test]
fn neither_the_compiler_nor_the_library_gets_out_of_the_sandbox() {
    let bench = small_library("int touch(const char *text);", "");
    let (secret, witness) = (bench.path("secret.h"), bench.path("escaped"));
    let code = format!(
        "#include <stdio.h>\nint touch(const char *text) {{ FILE *file = fopen({witness:?}, \"w\"); if (file) fclose(file); if (*text == 'a') puts(text); return !file; }}"
    );
    bench.write("source/small.c", &code);
    bench.call(&format!("{EXPLORE} --budget 8")).exits(0);
    assert!(!witness.exists());
    bench.write("secret.h", "int secret;");
    bench.write("source/small.c", format!("#include {secret:?}\n{code}"));
    bench.call(&format!("{EXPLORE} --budget 8")).exits(2).says("Permission denied");
}

#[test]
fn takes_flags_from_a_compilation_database_and_names_what_is_wrong() {
    let mut bench = small_library(
        "int level(const char *text);",
        "int level(const char *text) { if (*text == LEVEL) return atoi(text); return 0; }",
    );
    bench
        .call(EXPLORE)
        .exits(2)
        .says("small.c does not compile")
        .says("undeclared identifier 'LEVEL'")
        .says("--define");
    bench.call(&format!("{EXPLORE} --header none.h")).exits(2).says("cannot find --header none.h");
    bench.write("build/commands.json", "{}");
    bench
        .call(&format!("{EXPLORE} --compile-commands build/commands.json"))
        .exits(2)
        .says("is not a compilation database");
    let command =
        json!([{ "directory": "/elsewhere/build", "file": "../small.c", "command": "cc -DLEVEL=49 -c ../small.c" }]);
    bench.write("build/commands.json", command.to_string());
    until(&bench, &format!("{EXPLORE} --compile-commands build/commands.json"), 8, covers("branches", 2)).0.exits(0);
    bench.call("explore --lang python --source source").exits(2).says("is for C libraries");
    bench.variables.push(("ORACULUM_CLANG", "/nowhere/clang".into()));
    bench.call(EXPLORE).exits(2).says("apt-get install clang");
    bench.call("check-env --lang c").exits(2).says("missing clang");
}

#[test]
fn python_needs_no_clang() {
    let mut bench = Bench::with_shop();
    bench.variables.push(("ORACULUM_CLANG", "/nowhere/clang".into()));
    bench.run().exits(1);
    bench.call("check-env").exits(0);
}

#[test]
fn a_version_1_store_of_a_library_opens_whole() {
    let bench = library("ledger");
    copy_folder(&fixture("stores/v1/c"), &bench.path("output/c"));
    let report = json_of(&bench.call("report --format json"));
    assert_eq!(report["findings"][0]["outcome"], "confirmed");
    assert_eq!(report["harnesses"][0]["target_id"], "harness_ledger");
    assert!(report["coverage"]["branches"]["covered"].as_u64().unwrap() > 100);
    bench.call("replay --finding-id 0").exits(1);
}

#[test]
fn a_crash_that_needs_the_harnesss_own_guess_is_rejected() {
    let header = "struct list { int *items; };
int by_context(const unsigned char *data, size_t size, void *context);
int by_struct(const unsigned char *data, size_t size, struct list *out);
int by_number(const unsigned char *data, size_t size, int bits);";
    let code = "int by_context(const unsigned char *data, size_t size, void *context) { return size > 3 && *data ? *(int *)context : 0; }
int by_struct(const unsigned char *data, size_t size, struct list *out) { return size > 3 && *data ? *out->items : 0; }
int by_number(const unsigned char *data, size_t size, int bits) { return size > 3 ? *data / (bits / 8) : 0; }
int sound(const char *text) { return *text == 'a' ? atoi(text) : 0; }";
    let bench = small_library(&format!("{header}\nint sound(const char *text);"), code);
    let functions = ["by_context", "by_struct", "by_number"].map(|name| format!(r#""function":"{name}""#));
    until(&bench, EXPLORE, 15, rejects(&functions.each_ref().map(String::as_str))).0.exits(0);
}

#[test]
fn a_crash_that_an_option_a_mode_or_a_missed_step_explains_is_rejected() {
    let header = "enum options { PLAIN, TERMINATED };
typedef enum { SUM_OK, SUM_ERROR } sum_errorcode;
enum mode { READING, WRITING };
struct sum; struct pipe;
int count(const unsigned char *data, size_t size, enum options options);
struct sum *sum_new(void);
void sum_free(struct sum *sum);
void sum_reset(struct sum *sum);
void sum_add(struct sum *sum, const unsigned char *data, size_t size);
sum_errorcode sum_set_key(struct sum *sum, const unsigned char *key, size_t size);
struct pipe *pipe_new(enum mode mode);
void pipe_free(struct pipe *pipe);
int pipe_read(struct pipe *pipe, const char *text);
int share(const char *text, enum mode parts);";
    let code = "struct sum { unsigned used; unsigned char held[8]; const unsigned char *key; };
struct pipe { int *inbox, own; };
int count(const unsigned char *data, size_t size, enum options options) {
    size_t at = 0;
    while (options == TERMINATED ? data[at] : at < size && data[at] != 'x') at++;
    return (int)at;
}
struct sum *sum_new(void) { struct sum *sum = malloc(sizeof *sum); if (sum) sum->key = 0; return sum; }
void sum_free(struct sum *sum) { free(sum); }
void sum_reset(struct sum *sum) { sum->used = 0; }
void sum_add(struct sum *sum, const unsigned char *data, size_t size) {
    if (size > 3 && *data) sum->held[sum->used] = sum->key ? sum->key[3] : *data;
}
sum_errorcode sum_set_key(struct sum *sum, const unsigned char *key, size_t size) {
    sum->key = key;
    return size < 4 ? SUM_ERROR : SUM_OK;
}
struct pipe *pipe_new(enum mode mode) {
    struct pipe *pipe = calloc(1, sizeof *pipe);
    if (pipe && mode == READING) pipe->inbox = &pipe->own;
    return pipe;
}
void pipe_free(struct pipe *pipe) { free(pipe); }
int pipe_read(struct pipe *pipe, const char *text) { return *pipe->inbox + (*text == 'a' ? atoi(text) : 0); }
int share(const char *text, enum mode parts) { return *text == '7' ? atoi(text) : 90 / (int)parts; }";
    let bench = small_library(header, code);
    let reasons = ["an option of count", "with new memory zeroed", "given to pipe_new", "given to share"];
    until(&bench, EXPLORE, 25, rejects(&reasons)).0.exits(0);
}

#[test]
fn a_library_whose_code_is_in_its_header_or_given_twice_is_counted() {
    let (first, second) = (
        "int first(const char *text) { return *text == 'a' ? text[1] : 2; }",
        "int second(const char *text) { return !*text; }",
    );
    let declared = "int first(const char *text);\nint second(const char *text);";
    let in_header = small_library(&format!("{declared}\n#ifdef CODE\n{first}\n{second}\n#endif"), "");
    in_header.write("source/small.c", "#define CODE\n#include \"small.h\"\n");
    let twice = small_library(declared, first);
    twice.write("source/together.c", format!("{first}\n{second}\n"));
    twice.write("source/upper.c", second);
    for bench in [in_header, twice] {
        until(&bench, EXPLORE, 6, covers("branches", 2)).0.exits(0);
    }
}

#[test]
fn a_hidden_allocator_and_a_call_that_only_optimisation_removes_are_no_obstacle() {
    let header = "struct hooks { void *(*get)(size_t); };
struct reader;
struct reader *reader_begin(const struct hooks *hooks);
void reader_free(struct reader *reader);
int reader_feed(struct reader *reader, const char *text);";
    let code = "struct reader { const struct hooks *hooks; int count; };
static struct hooks usual = {calloc_one};
int on_another_system(void);
struct reader *reader_begin(const struct hooks *hooks) {
    struct reader *reader = usual.get(sizeof *reader);
    if (reader) reader->hooks = hooks;
    return reader;
}
void reader_free(struct reader *reader) { free(reader); }
int reader_feed(struct reader *reader, const char *text) {
    int is_there = 0;
    if (is_there) return on_another_system();
    return *text == 'a' ? ++reader->count : 0;
}";
    let bench =
        small_library(header, &format!("static void *calloc_one(size_t size) {{ return calloc(1, size); }}\n{code}"));
    until(&bench, EXPLORE, 8, covers("functions", 4)).0.exits(0);
}
