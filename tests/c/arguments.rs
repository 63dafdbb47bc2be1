//! Arguments whose types do not say what they are for.

use serde_json::json;

use crate::{EXPLORE, covers, rejects, small_library, until};

#[test]
fn arrays_to_fill_buffers_to_read_and_paths_that_are_opened_elsewhere() {
    let header = "typedef struct { int start; } token;
typedef int (*visitor)(token *found);
struct font; struct pen { struct font *font; };
int split(const char *text, token *tokens, unsigned count);
int visit(const char *text, visitor visit);
int unmask(unsigned char *bytes, size_t size);
int load(const char *path);
int root(const char *text, size_t *length);
struct font *font_new(void);
void font_free(struct font *font, int keeps_name);
int draw(const struct pen *pen, const char *text);";
    let code = "#include <stdio.h>
struct font { int width; };
static int third(void) { return 1; }
static int unmasked(void) { return 2; }
static int loaded(void) { return 3; }
static int drawn(void) { return 4; }
static int first_byte(const char *name) { FILE *file = fopen(name, \"r\"); int byte = file ? getc(file) : 0; return file ? fclose(file), byte : 0; }
static int (*const reader)(const char *) = first_byte;
int split(const char *text, token *tokens, unsigned count) {
    unsigned at = 0;
    for (; at < count && text[at]; at++) tokens[at].start = at;
    return at == 3 ? third() : 0;
}
int visit(const char *text, visitor visit) { return *text ? visit(&(token){0}) : 0; }
int unmask(unsigned char *bytes, size_t size) { return size > 1 && bytes[1] == 'm' ? bytes[0] = unmasked() : 0; }
int load(const char *path) { return reader(path) == 'l' ? loaded() : 0; }
int root(const char *text, size_t *length) { *length = 0; while (text[*length] == '/') ++*length; return *length > 1; }
struct font *font_new(void) { return calloc(1, sizeof(struct font)); }
void font_free(struct font *font, int keeps_name) { free(font); }
int draw(const struct pen *pen, const char *text) { return pen->font->width + *text == 'd' ? drawn() : 0; }";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 10, covers("functions", 13));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}

#[test]
fn a_string_may_be_an_object_and_a_maker_may_do_without_one() {
    let header = "#include <stdarg.h>
typedef char *cord; struct pool; struct page;
cord cord_new(const char *text);
size_t cord_length(const cord own);
void cord_free(cord own);
struct page *page_new(struct pool *pool, struct page *parent, void (*report)(const char *, va_list));
int page_read(struct page *page, const char *text);
void page_free(struct page *page);";
    let code = "struct page { struct pool *pool; struct page *parent; };
cord cord_new(const char *text) { char *made = calloc(1, 2); return *made = *text, made + 1; }
size_t cord_length(const cord own) { return own[-1]; }
void cord_free(cord own) { free(own - 1); }
struct page *page_new(struct pool *pool, struct page *parent, void (*report)(const char *, va_list)) {
    struct page *page = malloc(sizeof *page);
    return page->pool = pool, page->parent = parent, page;
}
int page_read(struct page *page, const char *text) { return *text == 'p' ? !page->parent : 0; }
void page_free(struct page *page) { free(page); }";
    let (ran, report) = until(&small_library(header, code), EXPLORE, 8, covers("functions", 6));
    assert_eq!((&report["findings"], &report["rejected"]), (&json!([]), &json!([])));
    ran.exits(0);
}

#[test]
fn indices_a_length_that_is_none_and_unsound_text_are_no_flaw() {
    let header = "int pick(const int *order, size_t count);
int skip(const unsigned char *record, size_t size);
int unescape(const char *text);
int shade(const char *text, int column);";
    let code = "#include <assert.h>
static const int table[4] = {1, 2, 3, 4};
static int is_large;
static int at(int column) { assert(column != 7); return column; }
int pick(const int *order, size_t count) { return count > 1 ? table[order[1]] : 0; }
int skip(const unsigned char *record, size_t size) { is_large = size > 99999; return record[record[0] == 's' ? 999 : 0]; }
int unescape(const char *text) { int sum = 0; for (; *text; text++) sum += *text == '%' ? *++text : 1; return sum; }
int shade(const char *text, int column) { return column < 0 || column > 9 ? 0 : at(*text == 'a' ? column : 0); }";
    let reasons = ["whose items were guessed", "whatever length it is told", "well-formed text", "about the `column`"];
    let (ran, report) = until(&small_library(header, code), EXPLORE, 12, rejects(&reasons));
    assert_eq!(report["findings"], json!([]));
    ran.exits(0);
}

#[test]
fn a_step_of_another_family_or_one_that_only_adds_a_number_is_no_flaw() {
    let header = "struct coder { int carry, used; };
void coder_pack_init(struct coder *coder);
void coder_unpack_init(struct coder *coder);
int coder_pack_last(const struct coder *coder, const char *text);
void coder_skip(struct coder *coder, int bytes);
int coder_next(const struct coder *coder, const char *text);";
    let code = "static const int table[1] = {1};
void coder_pack_init(struct coder *coder) { coder->carry = coder->used = 0; }
void coder_unpack_init(struct coder *coder) { coder->carry = 1, coder->used = 0; }
int coder_pack_last(const struct coder *coder, const char *text) { return *text == 'a' ? table[coder->carry] : 0; }
void coder_skip(struct coder *coder, int bytes) { coder->used += bytes; }
int coder_next(const struct coder *coder, const char *text) { return *text == 'b' ? table[!!coder->used] : 0; }";
    let reasons = ["meant for what coder_pack_init makes", "a number that coder_skip does not check"];
    let (ran, report) = until(&small_library(header, code), EXPLORE, 10, rejects(&reasons));
    assert_eq!(report["findings"], json!([]));
    ran.exits(0);
}

#[test]
fn where_many_functions_trust_their_callers_a_crash_needs_data_to_be_a_flaw() {
    let trusting = |line: fn(usize) -> String| (0..5).map(line).collect::<String>();
    let header = format!(
        "struct stack;
struct stack *stack_new(void);
void stack_free(struct stack *stack);
void stack_push(struct stack *stack);
int stack_parse(struct stack *stack, const char *text);\n{}",
        trusting(|index| format!("int stack_peek{index}(const struct stack *stack, int place);\n"))
    );
    let code = format!(
        "struct stack {{ int top, items[2]; }};
struct stack *stack_new(void) {{ return calloc(1, sizeof(struct stack)); }}
void stack_free(struct stack *stack) {{ free(stack); }}
void stack_push(struct stack *stack) {{ stack->items[stack->top++] = 1; }}
int stack_parse(struct stack *stack, const char *text) {{ return stack->items[*text == '#' ? 2 : 0]; }}\n{}",
        trusting(|index| format!(
            "int stack_peek{index}(const struct stack *stack, int place) {{ return stack->items[place]; }}\n"
        ))
    );
    let is_done =
        |report: &serde_json::Value| rejects(&["trust their callers"])(report) && report["findings"][0].is_object();
    let (_, report) = until(&small_library(&header, &code), EXPLORE, 12, is_done);
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.len() == 1 && findings[0]["reason"].as_str().unwrap().contains("stack_parse"), "{report}");
}

#[test]
fn a_callback_may_lend_its_input_and_a_public_pointer_may_have_to_be_set() {
    let header = "extern int *weights;
int check(const char *text);
int load(void (*reader)(void *context, char **bytes, size_t *size), int is_strict);";
    let code = "int *weights;
static int loaded(void) { return 1; }
int check(const char *text) { return *text == '#' ? *weights : 0; }
int load(void (*reader)(void *, char **, size_t *), int is_strict) {
    char *bytes = 0; size_t size = 0;
    reader(0, &bytes, &size);
    return size && *bytes == 'l' ? loaded() : 0;
}";
    let is_done = |report: &serde_json::Value| {
        rejects(&["have to set `weights`"])(report) && report["coverage"]["functions"]["covered"] == 2
    };
    until(&small_library(header, code), EXPLORE, 8, is_done).0.exits(0);
}

#[test]
fn a_guessed_struct_an_object_joined_twice_or_an_unsafe_function_is_no_flaw() {
    let header = "struct sizes { const char *name; size_t capacity; int is_wide; };
struct queue; struct entry;
int first_slot(const struct sizes *sizes, const char *text);
struct queue *queue_new(void);
void queue_free(struct queue *queue);
struct entry *entry_new(void);
void entry_free(struct entry *entry);
void queue_link(struct queue *queue, const struct entry *entry);
int queue_count(const struct queue *queue, const char *text);
int unsafe_head(const unsigned char *data, size_t size);";
    let code = "struct queue { const struct entry *last; int repeats; }; struct entry { int own; };
static const int table[1] = {1};
int first_slot(const struct sizes *sizes, const char *text) {
    char *slots = calloc(sizes->capacity + 1, 1);
    int first = *text == 'a' ? slots[sizes->capacity < 99 ? 99 : 0] : 0;
    return free(slots), first;
}
struct queue *queue_new(void) { return calloc(1, sizeof(struct queue)); }
void queue_free(struct queue *queue) { free(queue); }
struct entry *entry_new(void) { return calloc(1, sizeof(struct entry)); }
void entry_free(struct entry *entry) { free(entry); }
void queue_link(struct queue *queue, const struct entry *entry) { queue->repeats |= queue->last == entry, queue->last = entry; }
int queue_count(const struct queue *queue, const char *text) { return *text == '#' ? table[queue->repeats] : 0; }
int unsafe_head(const unsigned char *data, size_t size) { return size > 0 && *data == '#' ? data[size] : 0; }";
    let reasons = ["fields were guessed", "queue_link joins two objects", "unsafe_head says that it trusts"];
    let (ran, report) = until(&small_library(header, code), EXPLORE, 12, rejects(&reasons));
    assert_eq!(report["findings"], json!([]));
    ran.exits(0);
}
