/* Harness `ledger`: makes `book`, as with ledger_create, and works on it. */
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "include/ledger.h"

/* An input is data for the library, then records, each after FUZZ_MARK. A record has a byte for its case, one for
   its turns, two for each of 15 numbers, and then texts that end in NUL. A missing text is the data. */
#define FUZZ_MARK "\xff@@\n"
enum { FUZZ_HEAD = 32, FUZZ_MOST_STEPS = 600 };
struct fuzz_span { void *data; size_t size; };
static struct { const uint8_t *data; size_t size; } fuzz_data, fuzz_record, fuzz_rest;
static void *fuzz_kept[FUZZ_MOST_STEPS * 64];
static size_t fuzz_kept_count, fuzz_steps, fuzz_turns;

static unsigned fuzz_byte(size_t at) { return at < fuzz_record.size ? fuzz_record.data[at] : 0; }

static void fuzz_read_record(void) {
    size_t size = 0, left = fuzz_rest.size;
    while (size < left && (fuzz_rest.data[size] != 0xff || left - size < 4 || memcmp(fuzz_rest.data + size, FUZZ_MARK, 4)))
        size++;
    fuzz_record.data = fuzz_rest.data, fuzz_record.size = size;
    size += size < left ? 4 : 0;
    fuzz_rest.data += size, fuzz_rest.size -= size;
    fuzz_turns = fuzz_byte(1) < 16 ? fuzz_byte(1) * fuzz_byte(1) : 0;
}

static void fuzz_begin(const uint8_t *data, size_t size) {
    fuzz_rest.data = size ? data : (const uint8_t *)"", fuzz_rest.size = size, fuzz_steps = 0;
    fuzz_read_record();
    fuzz_data = fuzz_record;
    fuzz_read_record();
}

static void fuzz_end(void) {
    while (fuzz_kept_count) free(fuzz_kept[--fuzz_kept_count]);
}

static int fuzz_next(void) {
    if (++fuzz_steps >= FUZZ_MOST_STEPS || (!fuzz_turns && !fuzz_rest.size)) return 0;
    if (fuzz_turns) fuzz_turns--;
    else fuzz_read_record();
    return 1;
}

static long fuzz_number(size_t index, long least, long most) {
    long raw = fuzz_byte(2 + index * 2) | fuzz_byte(3 + index * 2) << 8;
    return least < 0 && raw >= 0x8000 ? -1 - (0xffff - raw) % -least : raw % (most + 1);
}

#define FUZZ_ONE_OF(index, type, ...) \
    ((type[]){__VA_ARGS__}[fuzz_number(index, 0, sizeof((type[]){__VA_ARGS__}) / sizeof(type) - 1)])

/* Whatever is handed to the library lasts until the end of the run, so the library may keep it. */
static void *fuzz_zeroed(size_t size) { return fuzz_kept[fuzz_kept_count++] = calloc(1, size); }

static struct fuzz_span fuzz_field(size_t index) {
    size_t at = FUZZ_HEAD;
    while (index && at < fuzz_record.size) index -= !fuzz_record.data[at++];
    if (at >= fuzz_record.size) return (struct fuzz_span){(void *)fuzz_data.data, fuzz_data.size};
    return (struct fuzz_span){(void *)(fuzz_record.data + at), fuzz_record.size - at};
}

/* These copies have no byte to spare, so that a read past their end is seen. */
static struct fuzz_span fuzz_bytes(size_t index) {
    struct fuzz_span field = fuzz_field(index);
    return (struct fuzz_span){memcpy(fuzz_zeroed(field.size), field.data, field.size), field.size};
}

static struct fuzz_span fuzz_room(size_t size) { return (struct fuzz_span){fuzz_zeroed(size ? size : 4096), size ? size : 4096}; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ledger *book = NULL;
    fuzz_begin(data, size);
    switch (fuzz_byte(0)) {
        case 0: {
            book = ledger_create();
            break;
        }
    }
    if (!book) goto done;
    fuzz_turns = 0;
    while (fuzz_next()) {
        switch (fuzz_byte(0)) {
        case 1: {
            ledger_status status = ledger_set_option(book, FUZZ_ONE_OF(0, ledger_option, LEDGER_KEEP_MEMOS, LEDGER_SKIP_BAD_LINES), fuzz_number(1, 0, 1));
            if (status != LEDGER_OK) goto done;
            break;
        }
        case 2: {
            struct fuzz_span bytes = fuzz_bytes(0);
            ledger_status status = ledger_parse(book, bytes.data, bytes.size);
            if (status != LEDGER_OK) goto done;
            break;
        }
        case 3: {
            ledger_count(book);
            break;
        }
        case 4: {
            ledger_status status = ledger_remove(book, fuzz_number(0, 0, 32767));
            if (status != LEDGER_OK) goto done;
            break;
        }
        case 5: {
            ledger_largest(book);
            break;
        }
        case 6: {
            ledger_balance(book);
            break;
        }
        case 7: {
            ledger_unit_price(book);
            break;
        }
        case 8: {
            struct fuzz_span out = fuzz_room(fuzz_number(2, 0, 65535));
            ledger_format(book, fuzz_number(0, 0, 32767), FUZZ_ONE_OF(1, ledger_style, LEDGER_STYLE_PLAIN, LEDGER_STYLE_CSV), out.data, out.size);
            break;
        }
        }
    }
done:
    if (book) ledger_destroy(book);
    fuzz_end();
    return 0;
}
