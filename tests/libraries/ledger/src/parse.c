#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* The unread part of a line. The input has no terminator, so every read checks `end`. */
struct cursor {
    const uint8_t *at, *end;
};

static void skip_spaces(struct cursor *line) {
    while (line->at < line->end && *line->at == ' ') line->at++;
}

static int take_keyword(struct cursor *line, const char *keyword) {
    size_t length = strlen(keyword);
    if ((size_t)(line->end - line->at) < length || memcmp(line->at, keyword, length) != 0) return 0;
    line->at += length;
    skip_spaces(line);
    return 1;
}

static int take_number(struct cursor *line, int64_t *value) {
    int digits = 0;
    for (*value = 0; line->at < line->end && *line->at >= '0' && *line->at <= '9'; line->at++) {
        if (++digits > 9) return 0;
        *value = *value * 10 + (*line->at - '0');
    }
    skip_spaces(line);
    return digits > 0;
}

static ledger_status parse_entry(ledger *book, struct cursor *line, int sign) {
    struct entry parsed = {.units = 1};
    for (size_t used = 0; line->at < line->end && *line->at != ' '; line->at++) {
        if (used == MAX_ACCOUNT || *line->at == '\0') return LEDGER_SYNTAX;
        parsed.account[used++] = (char)*line->at;
    }
    skip_spaces(line);
    if (!take_number(line, &parsed.cents)) return LEDGER_SYNTAX;
    if (line->at < line->end && !take_number(line, &parsed.units)) return LEDGER_SYNTAX;
    if (line->at < line->end) return LEDGER_SYNTAX;
    parsed.cents *= sign;

    struct entry *entry = book->count < MAX_ENTRIES ? malloc(sizeof *entry) : NULL;
    if (!entry) return LEDGER_FULL;
    *entry = parsed;
    book->entries[book->count++] = entry;
    book->largest = NULL;
    return LEDGER_OK;
}

static ledger_status parse_memo(ledger *book, struct cursor *line) {
    if (!book->keep_memos) return LEDGER_OK;
    size_t size = (size_t)(line->end - line->at) + 1;
#ifdef LEDGER_FIXED
    for (const uint8_t *at = line->at; at < line->end; at++) size += *at == '\t';
#endif
    char *memo = calloc(size, 1);
    if (!memo) return LEDGER_FULL;
    /* A tab becomes two spaces, so that a memo prints alike everywhere. The last round writes the terminator. */
    for (size_t used = 0;; line->at++) {
        uint8_t byte = line->at < line->end ? *line->at : 0;
        for (int copies = byte == '\t' ? 2 : 1; copies > 0; copies--) {
            memo[used++] = byte == '\t' ? ' ' : (char)byte; /* flaw: memo-tabs */
        }
        if (byte == 0) break;
    }
    if (book->count == 0) {
        free(memo);
        return LEDGER_SYNTAX;
    }
    struct entry *last = book->entries[book->count - 1];
    free(last->memo);
    last->memo = memo;
    return LEDGER_OK;
}

static ledger_status parse_line(ledger *book, struct cursor line) {
    skip_spaces(&line);
    if (line.at == line.end || *line.at == '#') return LEDGER_OK;
    if (take_keyword(&line, "debit ")) return parse_entry(book, &line, -1);
    if (take_keyword(&line, "credit ")) return parse_entry(book, &line, 1);
    if (take_keyword(&line, "memo ")) return parse_memo(book, &line);
    return LEDGER_SYNTAX;
}

ledger_status ledger_parse(ledger *book, const uint8_t *bytes, size_t length) {
    if (!book || (!bytes && length > 0)) return LEDGER_INVALID;
    for (size_t start = 0; start < length;) {
        const uint8_t *newline = memchr(bytes + start, '\n', length - start);
        struct cursor line = {bytes + start, newline ? newline : bytes + length};
        ledger_status status = parse_line(book, line);
        if (status != LEDGER_OK && !(status == LEDGER_SYNTAX && book->skip_bad_lines)) return status;
        start = (size_t)(line.end - bytes) + 1;
    }
    return LEDGER_OK;
}
