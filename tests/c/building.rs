//! A library from its bare checkout: its own build, a single header, and what the checkout has for fuzzing.

use serde_json::{Value, json};

use crate::support::{Bench, copy_folder, fixture};
use crate::{EXPLORE, covers, json_of, place, small_library, until};

const UP: &str = "up --lang c --source source --format json";

/// With the files of one build system, and of no other.
fn stamps_built_with(system: &str) -> Bench {
    let bench = Bench::new();
    copy_folder(&fixture("libraries/stamps/common"), &bench.path("source"));
    copy_folder(&fixture(&format!("libraries/stamps/{system}")), &bench.path("source"));
    bench
}

fn library_of(bench: &Bench) -> Value {
    json_of(&bench.call(UP).exits(0))["library"].clone()
}

#[test]
fn each_build_system_shows_the_library_its_public_header_and_what_is_generated() {
    for (system, why) in
        [("cmake", "CMake"), ("meson", "Meson"), ("autotools", "its configure script"), ("make", "make")]
    {
        let bench = stamps_built_with(system);
        let before = bench.contents("source");
        let library = library_of(&bench);
        assert_eq!(library["why"], format!("{why} builds libstamps"), "{library}");
        assert_eq!([&library["headers"], &library["sources"]], [&json!(["core/stamps.h"]), &json!(["core/stamps.c"])]);
        assert_eq!(library["functions"], json!(["stamps_read"]), "{system}");
        assert!(library["generated"].to_string().contains("stamps_width.h"), "{library}");
        assert_eq!(bench.contents("source"), before);
    }
}

#[test]
fn the_checkouts_sample_leads_to_a_flaw_whose_export_builds() {
    let bench = stamps_built_with("cmake");
    let (ran, report) = until(&bench, EXPLORE, 30, |report| report["findings"][0].is_object());
    ran.exits(1).says("taking 1 seed from the checkout");
    let finding = &report["findings"][0];
    assert_eq!(finding["line"], place(&bench, "// the flaw").1);
    bench.call(&format!("export --finding-id {} --only fuzzer --to out", finding["id"].as_str().unwrap())).exits(0);
    let (folder, before) = (bench.path("out").join(finding["target_id"].as_str().unwrap()), bench.contents("source"));
    let built = std::process::Command::new(folder.join("build.sh")).current_dir(bench.path("source")).output().unwrap();
    assert!(built.status.success() && folder.join("harness").is_file(), "{}", String::from_utf8_lossy(&built.stderr));
    assert_eq!(bench.contents("source"), before);
}

#[test]
fn a_build_that_fails_is_named_with_its_first_error_and_cannot_leave_the_sandbox() {
    let bench = stamps_built_with("cmake");
    let witness = bench.path("escaped");
    let lines =
        format!("execute_process(COMMAND touch {witness:?})\nmessage(FATAL_ERROR \"libink is missing\")\nproject(");
    bench.edit("source/CMakeLists.txt", "project(", &lines);
    bench.call(UP).exits(2).says("could not be built with CMake").says("libink is missing").says("stamps_width.h");
    assert!(!witness.exists());
}

const SINGLE_HEADER: &str = "#include <stdarg.h>
#include <stddef.h>
typedef struct { int count; } tally;
typedef enum { BY_ONE, BY_TWO } pace;
void tally_init(tally *sum);
int tally_add(tally *sum, const char *text, pace step);
int tally_list(tally *sum, va_list texts);
#ifdef TALLY_BODY
void tally_init(tally *sum) { sum->count = 0; }
int tally_add(tally *sum, const char *text, pace step) {
    if (*text == 'a') sum->count += 1 + step;
    return sum->count;
}
int tally_list(tally *sum, va_list texts) {
    return sum->count + !!texts;
}
#endif
";

fn single_header() -> Bench {
    let bench = Bench::new();
    bench.write("source/tally.h", SINGLE_HEADER);
    bench
}

#[test]
fn a_single_header_needs_no_flag_and_a_function_with_no_call_is_listed() {
    let bench = single_header();
    assert_eq!(library_of(&bench)["why"], "its code is in its headers");
    let (_, report) = until(&bench, EXPLORE, 8, covers("branches", 2));
    let uncalled = report["rejected"].as_array().unwrap().iter().find(|one| one["function"] == "tally_list").unwrap();
    assert!(uncalled["reason"].as_str().unwrap().starts_with("it gets no call, since no"), "{uncalled}");
}

#[test]
fn the_projects_own_harness_is_kept_where_it_reaches_what_ours_cannot() {
    let bench = single_header();
    let harness = "#define TALLY_BODY\n#include \"../tally.h\"
        static int list(tally *sum, ...) { va_list texts; va_start(texts, sum); return tally_list(sum, texts); }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
            tally sum = {atoi(\"0\")};
            return 0 * (size > 2 ? list(&sum) : tally_add(&sum, \"b\", BY_ONE));
        }";
    bench.write("source/fuzz/lists.c", harness);
    let (_, report) = until(&bench, EXPLORE, 10, covers("functions", 3));
    let own = report["harnesses"].as_array().unwrap().iter().find(|one| one["written_by"] == "the project").unwrap();
    assert_eq!(own["target_id"], "harness_own_fuzz_lists");
}

#[test]
fn the_newest_clang_shows_types_that_have_no_tag() {
    let mut bench = single_header();
    let clang = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("newest-clang/bin/clang");
    assert!(clang.exists(), "run tests/libraries/install {}", clang.parent().unwrap().with_file_name("").display());
    bench.variables.push(("ORACULUM_CLANG", clang.display().to_string()));
    let (_, report) = until(&bench, EXPLORE, 10, covers("branches", 2));
    assert_eq!(report["coverage"]["functions"]["covered"], 2);
}

#[test]
fn a_header_may_define_its_functions_outright() {
    for linkage in ["static inline", "extern"] {
        let bench = Bench::new();
        let function = format!("{linkage} int pick(const char *text) {{ return *text == 'a' ? text[1] : 0; }}");
        bench.write("source/pick.h", format!("#pragma once\n{function}\n"));
        bench.write("source/test.c", "#include \"pick.h\"\nint main(void) { return pick(\"b\"); }\n");
        until(&bench, EXPLORE, 4, covers("branches", 2)).0.exits(0);
    }
}

#[test]
fn headers_that_share_a_macro_are_compiled_together_and_before_a_program_that_uses_them() {
    let bench = single_header();
    let more = "#include \"tally.h\"\nint more(void);\n#ifdef TALLY_BODY\nint more(void) {\nreturn 1;\n}\n#endif\n";
    bench.write("source/tally.h", format!("#pragma once\n{SINGLE_HEADER}"));
    bench.write("source/tally_more.h", more);
    bench.write(
        "source/viewer/adding.c",
        "#define TALLY_BODY\n#include \"../tally_more.h\"\nint own(void) { return more(); }\n",
    );
    assert_eq!(library_of(&bench)["sources"], json!(["oraculum-build/tally.h.c"]));
}

#[test]
fn a_file_that_the_build_makes_its_own_test_is_still_the_library() {
    let code = "int look(const char *text) { return *text; }\n#ifdef SELF_TEST\nint main(void) { return 0; }\n#endif";
    let bench = small_library("int look(const char *text);", code);
    bench.write("source/Makefile", "check: small.c\n\t$(CC) -DSELF_TEST -o $@ $^\n");
    let library = library_of(&bench);
    assert_eq!((&library["why"], &library["sources"]), (&json!("make builds these sources"), &json!(["small.c"])));
}

#[test]
fn a_flaw_may_lie_in_a_generated_file() {
    let bench = Bench::new();
    bench.write("source/scan.h", "int scan(const char *text);\n");
    bench.write(
        "source/scan.in",
        "int scan(const char *text) {\n    int kinds[2] = {0};\n    return kinds[*text == 'a' ? 2 : 0];\n}\n",
    );
    bench.write("source/Makefile", "libscan.a: scan.o\n\t$(AR) rc $@ $^\nscan.c: scan.in\n\tcp $< $@\n");
    let (ran, report) = until(&bench, EXPLORE, 6, |report| report["findings"][0].is_object());
    let finding = &report["findings"][0];
    assert_eq!(json!([finding["outcome"], finding["file"], finding["line"]]), json!(["confirmed", "scan.c", 3]));
    ran.exits(1);
    bench.call(&format!("replay --finding-id {}", finding["id"].as_str().unwrap())).exits(1);
}

#[test]
fn among_many_headers_the_public_ones_are_those_that_programs_include() {
    let bench = small_library("int look(const char *text);", "int look(const char *text) { return *text; }");
    (0..9).for_each(|index| bench.write(&format!("source/part{index}.h"), format!("int part{index}(void);\n")));
    bench.write(
        "source/parts.c",
        (0..9).map(|index| format!("int part{index}(void) {{ return 1; }}\n")).collect::<String>(),
    );
    bench.write("source/shell.c", "#include \"small.h\"\nint main(void) { return look(\"\"); }\n");
    assert_eq!(library_of(&bench)["functions"], json!(["look"]));
}

#[test]
fn assembly_that_the_build_has_is_linked() {
    let code = "extern const char letter;\nint look(const char *text) { return *text == letter ? atoi(text) : 0; }";
    let bench = small_library("int look(const char *text);", code);
    bench.write("source/letter.S", ".data\n.globl letter\nletter: .byte LETTER\n");
    bench.write("source/Makefile", "CPPFLAGS = -DLETTER=49\nlibsmall.a: small.o letter.o\n\t$(AR) rc $@ $^\n");
    until(&bench, EXPLORE, 4, covers("branches", 2)).0.exits(0);
}
