//! The ways in which a library's objects are come by, and what its tests show of their use.

use serde_json::{Value, json};

use crate::{EXPLORE, covers, rejects, small_library, until};

/// A fuzzer does not guess a text by its hash.
pub const HASH: &str = "static unsigned hash(const char *text) {
    unsigned sum = 5381;
    for (; *text; text++) sum = sum * 2654435761u + (unsigned char)*text;
    return sum;
}";

/// Only a function that leads to much code is taken for a parser.
pub fn long_function(head: &str, body: &str) -> String {
    format!("{head} {{{}{body} }}\n", "\n".repeat(450))
}

pub fn hash_of(text: &str) -> u32 {
    text.bytes().fold(5381, |sum: u32, byte| sum.wrapping_mul(2_654_435_761).wrapping_add(byte.into()))
}

fn all_functions(report: &Value) -> bool {
    report["coverage"]["functions"]["covered"] == report["coverage"]["functions"]["total"]
}

#[test]
fn texts_constants_and_sequences_come_from_the_tests() {
    let header = "#define DOOR_SIDE 70001\n#define DOOR_BACK 90001
struct door; struct dialect;
extern const struct dialect plain_dialect;
struct door *door_new(const struct dialect *dialect);
void door_free(struct door *door);
void door_name(struct door *door, const char *name, int way);
int door_read(struct door *door, const char *text);";
    let (name, first, second) = (hash_of("north gate"), hash_of("open sesame"), hash_of("only in a table"));
    let read = format!(
        "if (door->name == {name}u + DOOR_BACK && hash(text) == {first}u) return opened();
        return hash(text) == {second}u ? listed() : 0;"
    );
    let code = format!(
        "{HASH}\nstruct dialect {{ unsigned shift; }}; struct door {{ unsigned name; }};
const struct dialect plain_dialect = {{0}};
static int opened(void) {{ return 1; }}
static int listed(void) {{ return 2; }}
struct door *door_new(const struct dialect *dialect) {{
    struct door *door = malloc(sizeof *door);
    if (door) door->name = dialect->shift;
    return door;
}}
void door_free(struct door *door) {{ free(door); }}
void door_name(struct door *door, const char *name, int way) {{ door->name = hash(name) + way * 1u; }}
{}",
        long_function("int door_read(struct door *door, const char *text)", &read)
    );
    let bench = small_library(header, &code);
    let tests = r#"#include <framework.h>
static const char *table[] = {"only in " "a table"};
TEST(side) { door_name(fixture, "south", DOOR_SIDE); }
TEST(back) {
    const char *spell = "open sesame";
    auto *door = door_new(&plain_dialect);
    door_name(door, "north gate", DOOR_BACK);
    EXPECT(door_read(door, spell));
}"#;
    bench.write("source/tests/doors.cc", tests);
    until(&bench, EXPLORE, 10, covers("functions", 7)).0.exits(0);
}

#[test]
fn objects_may_be_numbers_untyped_pointers_or_items_of_a_struct() {
    let header = "typedef int slot_t; typedef void *cursor_t;
typedef struct { int width; } row;
typedef struct { row *rows; size_t row_count; } sheet;
slot_t slot_open(void);
int slot_put(slot_t slot, const char *text);
void slot_close(slot_t slot);
cursor_t cursor_new(void);
int cursor_move(cursor_t cursor, const char *text);
void cursor_free(cursor_t cursor);
sheet *sheet_new(const char *text);
int sheet_place(const sheet *sheet, const row *row);
void sheet_free(sheet *sheet);";
    let code = "static int is_open;
static int in_slot(const char *text) { return *text == 'a' ? atoi(text) : 2; }
static int in_sheet(const row *row) { return row->width; }
slot_t slot_open(void) { if (is_open) return -1; is_open = 1; return 770077; }
int slot_put(slot_t slot, const char *text) { return is_open && slot * 3u == 2310231u ? in_slot(text) : -1; }
void slot_close(slot_t slot) { is_open = 0; }
cursor_t cursor_new(void) { return calloc(1, sizeof(int)); }
int cursor_move(cursor_t cursor, const char *text) { return *text == 'b' ? *(int *)cursor = atoi(text) : 0; }
void cursor_free(cursor_t cursor) { free(cursor); }
sheet *sheet_new(const char *text) {
    sheet *made = calloc(1, sizeof *made);
    if (*text == 'c') made->rows = calloc(made->row_count = 2, sizeof(row));
    return made;
}
int sheet_place(const sheet *sheet, const row *row) { return row == sheet->rows ? in_sheet(row) : 0; }
void sheet_free(sheet *sheet) { free(sheet->rows), free(sheet); }";
    until(&small_library(header, code), EXPLORE, 12, covers("functions", 11)).0.exits(0);
}

#[test]
fn a_parser_is_given_what_the_writer_makes() {
    let header = "char *seal(unsigned char number);\nint unseal(const char *text);";
    let code = format!(
        "#include <stdio.h>\n{HASH}
static int sealed(void) {{ return 1; }}
char *seal(unsigned char number) {{
    char *text = malloc(32);
    if (text) snprintf(text, 32, \"%u letter\", hash(\" letter\"));
    return text;
}}
int unseal(const char *text) {{
    char *rest;
    unsigned given = strtoul(text, &rest, 10);
    return *rest && given * 7u == hash(rest) * 7u ? sealed() : 0;
}}"
    );
    until(&small_library(header, &code), EXPLORE, 10, covers("functions", 4)).0.exits(0);
}

#[test]
fn a_switch_a_count_another_type_or_a_step_out_of_turn_is_no_flaw() {
    let header = "enum unit { BYTE, WORD };
struct value; struct coder;
void escape(const char *text, char *out, int space_as_plus);
int stamp(size_t max_size, const long *when);
int pair(const char *at);
unsigned announce(const unsigned char *tag, unsigned length);
void flip(enum unit unit, unsigned char *items, unsigned count);
struct value *value_new(const char *text);
void value_free(struct value *value);
int value_is_list(const struct value *value);
int value_is_text(const struct value *value);
int value_is_none(const struct value *value);
int value_first(const struct value *value);
int value_head(const struct value *value);
struct coder *coder_new(void);
void coder_free(struct coder *coder);
void coder_choose(struct coder *coder, const char *name);
int coder_put(struct coder *coder, const char *text);";
    let code = "#define DEBUG_ASSERT(condition)
struct value { char type; int *items, own; };
struct coder { int is_chosen, *line; };
void escape(const char *text, char *out, int space_as_plus) {
    for (int at = 0; at < 99 && text[at]; at++) out[at] = space_as_plus && text[at] == ' ' ? '+' : text[at];
}
int stamp(size_t max_size, const long *when) { return max_size > 9 ? 0 : *when > 0; }
unsigned announce(const unsigned char *tag, unsigned length) { return tag[3] ^ length; }
int pair(const char *at) { return at[0] + at[1]; }
void flip(enum unit unit, unsigned char *items, unsigned count) {
    for (unsigned at = 0; at < count; at++) items[unit == WORD ? 2 * at : at] = 1;
}
struct value *value_new(const char *text) {
    struct value *value = calloc(1, sizeof *value);
    if ((value->type = *text) == 'a') value->items = &value->own;
    return value;
}
void value_free(struct value *value) { free(value); }
int value_is_list(const struct value *value) { return value->type == 'a'; }
int value_is_text(const struct value *value) { return value->type == 't'; }
int value_is_none(const struct value *value) { return !value->type; }
int value_first(const struct value *value) { DEBUG_ASSERT(value_is_list(value)); return *value->items; }
int value_head(const struct value *value) { return *value->items; }
struct coder *coder_new(void) { return calloc(1, sizeof(struct coder)); }
void coder_free(struct coder *coder) { free(coder); }
void coder_choose(struct coder *coder, const char *name) { if (*name == 'z') coder->is_chosen = 1; }
int coder_put(struct coder *coder, const char *text) { return coder->is_chosen && *text == 'q' ? *coder->line : 0; }";
    let reasons = [
        "`count` may count items",
        "value_head may be meant for another type",
        "may be out of turn",
        r#""function":"pair""#,
        r#""function":"announce""#,
    ];
    let (ran, report) = until(&small_library(header, code), EXPLORE, 20, rejects(&reasons));
    assert_eq!(report["findings"], json!([]));
    assert!(
        ["value_first", "escape", "stamp"].iter().all(|name| !report["rejected"].to_string().contains(name)),
        "{report}"
    );
    ran.exits(0);
}

#[test]
fn pasted_names_inline_functions_and_a_missing_configuration_are_no_obstacle() {
    let header = "#define NAMED(name) small_##name
#ifndef LINKAGE\n#define LINKAGE inline\n#endif
LINKAGE int small_half(int number) { return number / 2; }
int NAMED(first)(const char *text);
int small__private(const char *text);";
    let code = "#include <config.h>
int NAMED(first)(const char *text) { return *text == 'a' ? small_half(text[1]) : sizeof PACKAGE_VERSION; }";
    let bench = small_library(header, code);
    bench
        .write("source/once.c", "#define LINKAGE extern inline\n#include \"small.h\"\nstruct unused { int field; };\n");
    bench.write("source/private.c", "int small__private(const char *text) { return *text; }\n");
    let (ran, report) = until(&bench, EXPLORE, 6, covers("branches", 2));
    ran.exits(0).says("the checkout has no config.h");
    assert!(rejects(&["its name marks it as private"])(&report) && !all_functions(&report), "{report}");
}

#[test]
fn a_version_an_error_by_longjmp_and_a_sample_known_by_its_magic() {
    let header = "#include <setjmp.h>
#define SCAN_VERSION \"4.7.1\"
#define scan_landing(scan) (*scan_buffer(scan))
struct scan;
struct scan *scan_new(const char *version);
jmp_buf *scan_buffer(struct scan *scan);
void scan_free(struct scan *scan);
int scan_read(struct scan *scan, const char *text);";
    let read = format!(
        "if (strncmp(text, \"%SCAN\", 5)) fail(scan);\nreturn hash(text) == {}u ? known() : 0;",
        hash_of("%SCAN of a page")
    );
    let code = format!(
        "{HASH}\nstruct scan {{ jmp_buf landing; int can_land; }};
static int known(void) {{ return 1; }}
static void fail(struct scan *scan) {{ if (scan->can_land) longjmp(scan->landing, 1); abort(); }}
struct scan *scan_new(const char *version) {{ return hash(version) == {}u ? calloc(1, sizeof(struct scan)) : 0; }}
jmp_buf *scan_buffer(struct scan *scan) {{ scan->can_land = 1; return &scan->landing; }}
void scan_free(struct scan *scan) {{ free(scan); }}
{}",
        hash_of("4.7.1"),
        long_function("int scan_read(struct scan *scan, const char *text)", &read)
    );
    let bench = small_library(header, &code);
    let example = "int main() { struct scan *own = scan_new(SCAN_VERSION); if (setjmp(scan_landing(own))) return 1; }";
    bench.write("source/examples/first.c", example);
    bench.write("source/gallery/page.scan", "%SCAN of a page");
    until(&bench, EXPLORE, 8, covers("functions", 7)).0.exits(0).says("taking 1 seed");
}

#[test]
fn a_size_that_stands_for_an_error_ends_the_input_and_a_parser_fills_its_first_item() {
    let header = "struct tape; struct walker { const unsigned char *end; };
struct item { const struct walker *walker; const unsigned char *at; };
struct tape *tape_new(void);
void tape_free(struct tape *tape);
size_t tape_put(struct tape *tape, const char *text);
unsigned tape_is_error(size_t result);
int walker_init(const unsigned char *data, size_t size, struct walker *walker, struct item *item);
int item_peek(const struct item *item);";
    let code = "struct tape { int used; char held[2]; };
static int peeked(void) { return 1; }
struct tape *tape_new(void) { return calloc(1, sizeof(struct tape)); }
void tape_free(struct tape *tape) { free(tape); }
size_t tape_put(struct tape *tape, const char *text) { tape->held[tape->used++] = *text; return tape->used > 1 ? -1 : 1; }
unsigned tape_is_error(size_t result) { return result == (size_t)-1; }
int walker_init(const unsigned char *data, size_t size, struct walker *walker, struct item *item) {
    walker->end = data + size, item->walker = walker, item->at = data;
    return 0;
}
int item_peek(const struct item *item) { return item->at < item->walker->end && *item->at ? peeked() : 0; }";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 10, covers("functions", 7));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}
