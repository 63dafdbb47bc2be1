//! Calls that crash or hang on some input, and are not lost for it.

use serde_json::{Value, json};

use crate::using::long_function;
use crate::{EXPLORE, covers, rejects, small_library, until};

fn runs(function: &'static str, count: u64) -> impl Fn(&Value) -> bool {
    move |report| report["coverage"]["functions"]["covered"] == count && !rejects(&[function])(report)
}

#[test]
fn a_constructor_that_wants_a_size_is_given_usual_ones() {
    let header = "struct ring;
struct ring *ring_new(int slots);
void ring_free(struct ring *ring);
int ring_put(struct ring *ring, const char *text);";
    let code = "#include <assert.h>
struct ring { int room; };
static int roomy(void) { return 1; }
struct ring *ring_new(int slots) {
    assert(slots > 0);
    struct ring *ring = malloc(sizeof *ring);
    return ring->room = slots * 2, ring;
}
void ring_free(struct ring *ring) { free(ring); }
int ring_put(struct ring *ring, const char *text) { return *text == 'a' && ring->room == 128 ? roomy() : 0; }";
    until(&small_library(header, code), EXPLORE, 6, runs("left out", 4)).0.exits(0);
}

/// Nearly every change to a word leads to one of the crashes, or to the loop.
#[test]
fn the_fuzzer_goes_on_past_crashes_that_stay_and_still_finds_a_flaw() {
    let body = "if (size < 8) return 0;
assert(data[7] != 'x' && data[7] < 0x80);
if (data[6] & 1) return *(volatile int *)0;
while (data[5] == 0xff) turns++;
for (int at = 0; at < 4; at++) if (data[at] != \"deep\"[at]) return at;
return table[data[4] == 'z' ? 2 : 0];";
    let head = "int parse(const unsigned char *data, size_t size)";
    let globals = "#include <assert.h>\nstatic volatile unsigned turns;\nstatic const int table[2] = {1, 2};";
    let bench = small_library(&format!("{head};"), &format!("{globals}\n{}", long_function(head, body)));
    let has_both = |report: &Value| report["findings"].as_array().is_some_and(|found| found.len() == 2);
    let (_, report) = until(&bench, EXPLORE, 15, has_both);
    let mut rules: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|one| one["rule_id"].to_string()).collect();
    rules.sort();
    assert_eq!(rules, [r#""sanitizer/index-out-of-bounds""#, r#""sanitizer/null-dereference""#]);
    assert!(rejects(&["the call stays"])(&report), "{report}");
}

#[test]
fn steps_that_need_a_filled_object_wait_until_the_fuzzer_has_filled_one() {
    let header = "struct sheet;
struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);
int sheet_load(struct sheet *sheet, const char *text);
int sheet_rows(const struct sheet *sheet);
int sheet_columns(const struct sheet *sheet);
int sheet_cells(const struct sheet *sheet);";
    let code = "struct sheet { const int *sizes; };
static const int sizes[] = {2, 3};
struct sheet *sheet_new(void) { return calloc(1, sizeof(struct sheet)); }
void sheet_free(struct sheet *sheet) { free(sheet); }
int sheet_load(struct sheet *sheet, const char *text) {
    if (*text != '#') return -1;
    return sheet->sizes = sizes, 0;
}
int sheet_rows(const struct sheet *sheet) { return sheet->sizes[0]; }
int sheet_columns(const struct sheet *sheet) { return sheet->sizes[1]; }
int sheet_cells(const struct sheet *sheet) { return sheet->sizes[0] * sheet->sizes[1]; }";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 10, runs("left out", 6));
    assert_eq!(report["findings"], json!([]));
    ran.exits(0);
}

#[test]
fn a_call_that_waits_for_ever_is_left_out() {
    let code = "#include <unistd.h>
int await(const char *text) { for (;;) pause(); }
int sound(const char *text) { return *text == 'a' ? atoi(text) : 0; }";
    let bench = small_library("int await(const char *text);\nint sound(const char *text);", code);
    let is_done = |report: &_| rejects(&["ends in timeout"])(report) && covers("branches", 2)(report);
    until(&bench, EXPLORE, 6, is_done).0.exits(0);
}
