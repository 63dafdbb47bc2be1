#include "internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LEDGER_FIXED
#define FIELD_SIZE (2 * MAX_ACCOUNT + 3) /* Every byte doubled, two quotes and the terminator. */
#else
#define FIELD_SIZE 32
#endif

static void free_entry(struct entry *entry) {
    free(entry->memo);
    free(entry);
}

ledger *ledger_create(void) {
    return calloc(1, sizeof(ledger));
}

void ledger_destroy(ledger *book) {
    if (!book) return;
    for (size_t i = 0; i < book->count; i++) free_entry(book->entries[i]);
    free(book);
}

ledger_status ledger_set_option(ledger *book, ledger_option option, int enabled) {
    if (!book) return LEDGER_INVALID;
    switch (option) {
    case LEDGER_KEEP_MEMOS: book->keep_memos = enabled; return LEDGER_OK;
    case LEDGER_SKIP_BAD_LINES: book->skip_bad_lines = enabled; return LEDGER_OK;
    }
    return LEDGER_INVALID;
}

size_t ledger_count(const ledger *book) {
    return book ? book->count : 0;
}

ledger_status ledger_remove(ledger *book, size_t index) {
    if (!book) return LEDGER_INVALID;
    if (index >= book->count) return LEDGER_NOT_FOUND;
#ifdef LEDGER_FIXED
    if (book->largest == book->entries[index]) book->largest = NULL;
#endif
    free_entry(book->entries[index]);
    book->count--;
    memmove(book->entries + index, book->entries + index + 1, (book->count - index) * sizeof book->entries[0]);
    return LEDGER_OK;
}

int64_t ledger_largest(ledger *book) {
    if (!book) return 0;
    if (!book->largest) {
        if (book->count == 0) return 0;
        book->largest = book->entries[0];
        for (size_t i = 1; i < book->count; i++) {
            if (llabs(book->entries[i]->cents) > llabs(book->largest->cents)) book->largest = book->entries[i];
        }
    }
    return llabs(book->largest->cents); /* flaw: stale-largest */
}

int64_t ledger_balance(const ledger *book) {
    int64_t cents = 0;
    for (size_t i = 0; i < ledger_count(book); i++) cents += book->entries[i]->cents;
    return cents;
}

static int64_t per_unit(const ledger *book, int64_t cents) {
    int64_t units = 0;
    for (size_t i = 0; i < book->count; i++) units += book->entries[i]->units;
#ifdef LEDGER_FIXED
    if (units == 0) return 0;
#endif
    return cents / units; /* flaw: zero-units */
}

int64_t ledger_unit_price(const ledger *book) {
    return ledger_count(book) ? per_unit(book, ledger_balance(book)) : 0;
}

/* Every store goes through here, so an overflow faults on one line whichever byte causes it. */
static void put(char *field, size_t *used, char byte) {
    field[(*used)++] = byte; /* flaw: long-csv-account */
}

static void quote(char *field, const char *text) {
    size_t used = 0;
    put(field, &used, '"');
    for (; *text; text++) {
        if (*text == '"') put(field, &used, '"');
        put(field, &used, *text);
    }
    put(field, &used, '"');
    put(field, &used, '\0');
}

ledger_status ledger_format(const ledger *book, size_t index, ledger_style style, char *out, size_t capacity) {
    if (!book || !out || capacity == 0) return LEDGER_INVALID;
    out[0] = '\0';
    if (index >= book->count) return LEDGER_NOT_FOUND;
    const struct entry *entry = book->entries[index];
    if (style == LEDGER_STYLE_PLAIN) {
        snprintf(out, capacity, "%s %" PRId64 "%s%s", entry->account, entry->cents, entry->memo ? " ; " : "",
                 entry->memo ? entry->memo : "");
    } else if (style == LEDGER_STYLE_CSV) {
        char field[FIELD_SIZE];
        quote(field, entry->account);
        snprintf(out, capacity, "%s,%" PRId64 ",%" PRId64, field, entry->cents, entry->units);
    } else {
        return LEDGER_INVALID;
    }
    return LEDGER_OK;
}
