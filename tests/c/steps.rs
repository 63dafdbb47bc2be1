//! What lasts between a harness's steps, what ends an object, and what the fuzzer knows of a format.

use serde_json::json;

use crate::using::{HASH, hash_of, long_function};
use crate::{EXPLORE, RUN, covers, rejects, scan, small_library, until};

#[test]
fn a_part_lasts_between_steps_and_options_come_from_the_tests() {
    let header = "enum { BOOK_MARGIN = 70001 };
struct book; struct page;
struct book *book_new(void);
void book_free(struct book *book);
struct page *page_create(struct book *book);
void page_destroy(struct book *book, struct page **page);
void book_write(struct book *book, struct page *page, const char *text);
int book_show(struct book *book, const struct page *page);
int book_set(struct book *book, int option, ...);
int book_find(struct book *book, const char *const *path);
int book_peek(const unsigned char *bytes, size_t size);
#define book_peek(bytes, size) ((size) ? *(bytes) + 0 : 0)";
    let code = format!(
        "#include <stdarg.h>\n{HASH}
struct book {{ int pages; }}; struct page {{ char *text; }};
static int shown(void) {{ return 1; }}
static int with_margin(void) {{ return 2; }}
struct book *book_new(void) {{ return calloc(1, sizeof(struct book)); }}
void book_free(struct book *book) {{ free(book); }}
struct page *page_create(struct book *book) {{ book->pages++; return calloc(1, sizeof(struct page)); }}
void page_destroy(struct book *book, struct page **page) {{ book->pages--, free((*page)->text), free(*page); }}
void book_write(struct book *book, struct page *page, const char *text) {{ free(page->text), page->text = strdup(text); }}
int book_show(struct book *book, const struct page *page) {{ return page->text ? shown() : 0; }}
int book_set(struct book *book, int option, ...) {{
    va_list rest;
    va_start(rest, option);
    return option == BOOK_MARGIN && hash(va_arg(rest, char *)) == {}u ? with_margin() : 0;
}}
int book_find(struct book *book, const char *const *path) {{ while (*path && **path) path++; return !*path; }}
int (book_peek)(const unsigned char *bytes, size_t size) {{ return size ? *bytes : 0; }}",
        hash_of("wide")
    );
    let bench = small_library(header, &code);
    bench.write("source/tests/book.c", "void test(struct book *book) { book_set(book, BOOK_MARGIN, \"wide\"); }");
    let (ran, report) = until(&bench, EXPLORE, 10, covers("functions", 12));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}

#[test]
fn a_function_that_only_frees_ends_its_object_and_a_switch_may_hand_a_buffer_over() {
    let header = "struct walk { char *trail; };
void walk_init(struct walk *walk);
void walk_halt(struct walk *walk);
int walk_on(struct walk *walk, const char *text);
int lend(const unsigned char *data, size_t size, int for_good);";
    let code = "static int lent(void) { return 1; }
static void (*const give_back)(void *) = free;
void walk_init(struct walk *walk) { walk->trail = calloc(1, 1); }
void walk_halt(struct walk *walk) { free(walk->trail); }
int walk_on(struct walk *walk, const char *text) { return *text == 'a' ? *walk->trail = text[1] : 0; }
int lend(const unsigned char *data, size_t size, int for_good) {
    int result = size > 2 && data[1] == 'z' ? lent() : 0;
    if (for_good) give_back((void *)data);
    return result;
}";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 10, covers("functions", 5));
    assert!(report["findings"] == json!([]) && !rejects(&["left out"])(&report), "{report}");
    ran.exits(0);
}

#[test]
fn a_constructor_does_not_pay_for_a_steps_crash() {
    let header = "struct pen;
struct pen *pen_new(void *context);
void pen_free(struct pen *pen);
int pen_flush(struct pen *pen);
int pen_put(struct pen *pen, const char *text);";
    let code = "struct pen { int *sink; };
static int put(void) { return 1; }
struct pen *pen_new(void *context) { return calloc(1, sizeof(struct pen)); }
void pen_free(struct pen *pen) { free(pen); }
int pen_flush(struct pen *pen) { return *pen->sink; }
int pen_put(struct pen *pen, const char *text) { return *text == 'a' ? put() : 0; }";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 8, covers("branches", 2));
    assert!(report["rejected"].as_array().unwrap().iter().all(|one| one["function"] == "pen_flush"), "{report}");
    ran.exits(0);
}

#[test]
fn a_container_is_given_values_and_their_order() {
    let header = "typedef void *entry; struct pair;
struct pair *pair_new(int (*compare)(entry, entry));
void pair_free(struct pair *pair);
int pair_put(struct pair *pair, entry given);
entry pair_last(struct pair *pair);";
    let code = "struct pair { int (*compare)(entry, entry); entry last; };
static int before(void) { return 1; }
struct pair *pair_new(int (*compare)(entry, entry)) {
    struct pair *pair = calloc(1, sizeof *pair);
    return pair->compare = compare, pair;
}
void pair_free(struct pair *pair) { free(pair); }
int pair_put(struct pair *pair, entry given) { return pair->compare(given, pair->last) < 0 ? before() : !(pair->last = given); }
entry pair_last(struct pair *pair) { return pair->last; }";
    until(&small_library(header, code), EXPLORE, 8, covers("functions", 5)).0.exits(0);
}

#[test]
fn a_length_that_is_only_too_great_is_no_flaw_unless_a_finding_claims_it() {
    let code = "int seal(const unsigned char *key, size_t size) {
    unsigned char block[16] = {0};
    for (size_t at = 0; at < size; at++) block[at] = key[at];
    return block[0];
}
int sound(const char *text) { return *text == 'a' ? atoi(text) : 0; }";
    let header = "int seal(const unsigned char *key, size_t size);\nint sound(const char *text);";
    until(&small_library(header, code), EXPLORE, 8, rejects(&["callers may have to bound it"])).0.exits(0);
    let bench = small_library(header, code);
    scan(&bench, &[("cwe-787", "block[at]")]);
    let (_, report) = until(&bench, RUN, 5, |report| report["findings"][0]["outcome"] == "confirmed");
    assert!(report["findings"][0]["assumptions"].to_string().contains("bound the length"), "{report}");
}

#[test]
fn a_step_that_leaks_is_not_mended_by_never_taking_it() {
    let header = "struct post; struct letter { char *text; };
struct post *post_new(void);
void post_free(struct post *post);
int letter_init(struct letter *letter, const char *text);
void letter_clear(struct letter *letter);
int post_send(struct post *post, struct letter *letter);";
    // `rand` keeps the last branch an edge. One that is compiled away is covered only by luck.
    let send = "struct letter own = *letter;
if (*own.text == 'x') return 1;
if (!strcmp(own.text, \"far away\")) post->sent = rand();
post->last = own, free(own.text);
return 1;";
    let code = format!(
        "struct post {{ int sent; struct letter last; }};
struct post *post_new(void) {{ return calloc(1, sizeof(struct post)); }}
void post_free(struct post *post) {{ free(post); }}
int letter_init(struct letter *letter, const char *text) {{ if (!(letter->text = strdup(text))) return 0; return 1; }}
void letter_clear(struct letter *letter) {{ free(letter->text), letter->text = 0; }}
{}",
        long_function("int post_send(struct post *post, struct letter *letter)", send)
    );
    let goes_abroad = |report: &serde_json::Value| report["coverage"]["branches"]["covered"].as_u64() >= Some(5);
    until(&small_library(header, &code), EXPLORE, 10, goes_abroad).0.exits(0);
}

#[test]
fn too_few_bytes_for_a_mode_are_no_flaw_and_options_may_be_needed_to_release() {
    let header = "enum mode { TEXT, QUAD };
struct options { void (*give_back)(void *); }; struct note;
extern const struct options usual_options;
struct note *note_parse(const struct options *options, enum mode mode, const unsigned char *data, size_t size);
int note_show(const struct note *note);
void note_destroy(const struct options *options, struct note *note);";
    let code = "struct note { enum mode mode; size_t size; unsigned char *bytes; };
const struct options usual_options = {free};
struct note *note_parse(const struct options *options, enum mode mode, const unsigned char *data, size_t size) {
    if (size < 1) return 0;
    struct note *note = malloc(sizeof *note);
    return *note = (struct note){mode, size, memcpy(malloc(size), data, size)}, note;
}
int note_show(const struct note *note) { return note->mode == QUAD ? note->bytes[3] : note->bytes[0]; }
void note_destroy(const struct options *options, struct note *note) {
    options->give_back(note->bytes), options->give_back(note);
}";
    let is_done = |report: &_| rejects(&["callers may have to bound it"])(report) && !rejects(&["leaks"])(report);
    let sound = "int sound(const char *text)";
    let (header, code) =
        (format!("{header}\n{sound};"), format!("{code}\n{sound} {{ return *text ? atoi(text) : 0; }}"));
    until(&small_library(&header, &code), EXPLORE, 8, is_done).0.exits(0);
}

#[test]
fn a_version_from_git_and_a_table_with_an_attribute_are_no_obstacle() {
    let code = "extern __attribute__((visibility(\"hidden\"))) const char table[];
int look(const char *text) { return *text == LETTER ? atoi(text) : table[0]; }";
    let bench = small_library("int look(const char *text);", code);
    bench.write("source/table.c", "const char table[] = {1};");
    let configure = "#!/bin/sh
[ -r .git ] && git describe --tags | grep -q '^v' || { echo 'error: no version'; exit 1; }
printf 'libsmall.a: small.o table.o\\n\\t$(AR) rc $@ $^\\nCFLAGS = -DLETTER=49\\n' >Makefile";
    bench.write("source/configure", configure);
    until(&bench, EXPLORE, 6, covers("branches", 2)).0.exits(0).says("built as version 0.0.0");
}

#[test]
fn a_constant_of_the_harnesss_or_a_pointer_from_an_earlier_step_is_no_flaw() {
    let header = "struct feed;
struct feed *feed_new(void);
void feed_free(struct feed *feed);
void feed_read(struct feed *feed, const char *text);
int feed_peek(struct feed *feed, const char *text);
int share(const unsigned char *data, size_t size, int for_good, int parts);";
    let code = "#include <sys/mman.h>
struct feed { char *at; };
static void (*const give_back)(void *) = free;
struct feed *feed_new(void) { return calloc(1, sizeof(struct feed)); }
void feed_free(struct feed *feed) { free(feed); }
void feed_read(struct feed *feed, const char *text) {
    if (*text == 'r') munmap(feed->at = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}
int feed_peek(struct feed *feed, const char *text) { return feed->at && *text == 'p' ? *feed->at : 0; }
int share(const unsigned char *data, size_t size, int for_good, int parts) {
    int result = size > 2 && data[1] == 'z' ? 90 / parts : 0;
    if (for_good) give_back((void *)data);
    return result;
}";
    let reasons = ["may be out of turn", "division-by-zero"];
    until(&small_library(header, code), EXPLORE, 10, rejects(&reasons)).0.exits(0);
}

/// Keys are compared by their hash, so only the source tells which of them belong where.
#[test]
fn keys_are_put_where_the_parser_looks_for_them() {
    let level = |depth: usize| {
        let next = if depth == 3 { "innermost()".to_owned() } else { format!("level{}(at)", depth + 1) };
        let others: String = (0..30).map(|other| format!("is(&at, \"other{depth}x{other}\") || ")).collect();
        format!(
            "static int level{depth}(const char *at) {{ return {others}0 ? 0 : is(&at, \"in{depth}\") ? {next} : 0; }}\n"
        )
    };
    let code = format!(
        "{HASH}\nstatic int innermost(void) {{ return 1; }}
static int is(const char **at, const char *key) {{
    char own[32] = {{0}};
    size_t length = strspn(*at, \"{{\") == 1 ? strcspn(*at, \":\") : 0;
    if (length < 2 || length > 31 || !(*at)[length]) return 0;
    memcpy(own, *at + 1, length - 1);
    return hash(own) * 3u == hash(key) * 3u ? (*at += length + 1, 1) : 0;
}}\n{}{}",
        (0..4).rev().map(level).collect::<String>(),
        long_function("int parse(const char *text)", "return level0(text);")
    );
    let bench = small_library("int parse(const char *text);", &code);
    bench.write("source/tests/data/one", "{name:1}");
    until(&bench, EXPLORE, 8, covers("functions", 8)).0.exits(0);
}

#[test]
fn an_own_harness_gets_its_helpers_and_private_headers() {
    let code = "static int deep(void) { return 1; }
int pick(int (*rows)[2]) { return (*rows)[1] == 'a' ? deep() : 0; }
int plain(const char *text) { return *text == 'b' ? atoi(text) : 0; }";
    let bench = small_library("int pick(int (*rows)[2]);\nint plain(const char *text);", code);
    bench.write("source/tests/common/row.h", "int pick_byte(int byte);");
    bench.write("source/tests/common/row.c", "int pick_byte(int byte) { return pick(&(int[2]){0, byte}); }");
    let harness = "#include \"small.h\"\n#include \"row.h\"
int LLVMFuzzerTestOneInput(const char *data, size_t size) { if (size) pick_byte(*data); return 0; }";
    bench.write("source/fuzz/pick.c", harness);
    until(&bench, EXPLORE, 8, covers("functions", 3)).0.exits(0);
}

#[test]
fn a_parser_whose_maker_names_its_handlers_is_fed_and_a_second_value_is_taken_as_tests_take_it() {
    let header = "struct reader; struct value;
struct reader *reader_new(void);
void reader_free(struct reader *reader);
int reader_feed(struct reader *reader, const unsigned char *data, size_t size);
struct value *reader_partial(struct reader *reader);
struct value *reader_whole(struct reader *reader);
void value_free(struct value *value);
int value_match(const struct value *one, const struct value *other);";
    let code = format!(
        "struct reader {{ int first; int (*include)(struct reader *, const unsigned char *, size_t); }};
struct value {{ int first; }};
static int matched(void) {{ return 1; }}
static struct value *copy(int first) {{
    struct value *made = first ? malloc(sizeof *made) : 0;
    if (made) made->first = first;
    return made;
}}
int reader_feed(struct reader *reader, const unsigned char *data, size_t size) {{{}return size ? reader->first = *data : 0; }}
struct reader *reader_new(void) {{ struct reader *made = calloc(1, sizeof *made); return made->include = reader_feed, made; }}
void reader_free(struct reader *reader) {{ free(reader); }}
struct value *reader_partial(struct reader *reader) {{ return copy(reader->first > 255); }}
struct value *reader_whole(struct reader *reader) {{ return copy(reader->first); }}
void value_free(struct value *value) {{ free(value); }}
int value_match(const struct value *one, const struct value *other) {{ return one->first == other->first ? matched() : 0; }}",
        "\n".repeat(1100)
    );
    let bench = small_library(header, &code);
    bench.write("source/tests/whole.c", "void test(struct reader *reader) { value_free(reader_whole(reader)); }");
    until(&bench, EXPLORE, 8, covers("functions", 9)).0.exits(0);
}

#[test]
fn a_verb_before_the_types_name_ends_an_object_whose_allocator_is_hidden() {
    let header = "typedef struct ToyVM ToyVM; typedef struct ToyHandle ToyHandle;
ToyVM *toyNewVM(void);
void toyFreeVM(ToyVM *vm);
ToyHandle *toyNewHandle(ToyVM *vm, const char *name);
void toyReleaseHandle(ToyVM *vm, ToyHandle *handle);
int toyCall(ToyVM *vm, ToyHandle *handle);";
    let code = "struct ToyVM { void *(*resize)(void *, size_t); char *stack; }; struct ToyHandle { char letter; };
static void *resize(void *memory, size_t size) { return size ? realloc(memory, size) : (free(memory), NULL); }
static int called(void) { return 1; }
ToyVM *toyNewVM(void) { ToyVM *vm = resize(NULL, sizeof *vm); *vm = (ToyVM){resize, resize(NULL, 8)}; return vm; }
void toyFreeVM(ToyVM *vm) { vm->resize(vm->stack, 0), vm->resize(vm, 0); }
ToyHandle *toyNewHandle(ToyVM *vm, const char *name) { ToyHandle *made = vm->resize(NULL, 1); made->letter = *name; return made; }
void toyReleaseHandle(ToyVM *vm, ToyHandle *handle) { vm->resize(handle, 0); }
int toyCall(ToyVM *vm, ToyHandle *handle) { return (*vm->stack = handle->letter) == 'x' ? called() : 0; }";
    let bench = small_library(header, code);
    let (ran, report) = until(&bench, EXPLORE, 6, covers("functions", 7));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}

#[test]
fn a_slow_harness_is_fuzzed_on_while_large_allocations_fail() {
    let code = "#include <unistd.h>
static int deep(void) { return 1; }
int wait_on(const unsigned char *data, size_t size) {
    unsigned char *volatile room = malloc(4 << 20);
    if (room) usleep(20000);
    free(room);
    return size > 3 && data[0] == 'o' && (data[1] ^ data[2]) == 0x5a && (data[2] ^ data[3]) == 0x33 ? deep() : 0;
}";
    let bench = small_library("int wait_on(const unsigned char *data, size_t size);", code);
    let (ran, report) =
        until(&bench, EXPLORE, 10, |report| report["rejected"] != json!([]) || covers("functions", 2)(report));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}

#[test]
fn the_call_of_a_pure_function_is_not_compiled_away() {
    let header = "int sign(int number) __attribute__((const));
const char *after_colon(const char *text) __attribute__((pure));";
    let code = "int sign(int number) { return number > 0; }
const char *after_colon(const char *text) { return *text == ':' ? text + 1 : text; }";
    until(&small_library(header, code), EXPLORE, 4, covers("functions", 2)).0.exits(0);
}
