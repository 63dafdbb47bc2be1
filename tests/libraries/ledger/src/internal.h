#ifndef LEDGER_INTERNAL_H
#define LEDGER_INTERNAL_H

#include "../include/ledger.h"

#define MAX_ACCOUNT 64
#define MAX_ENTRIES 256 /* With nine digits to a number, this also keeps every sum in range. */

struct entry {
    int64_t cents; /* Negative for a debit. */
    int64_t units;
    char *memo;
    char account[MAX_ACCOUNT + 1];
};

struct ledger {
    struct entry *entries[MAX_ENTRIES];
    size_t count;
    const struct entry *largest; /* Saves a scan on each query; NULL when unknown. */
    int keep_memos;
    int skip_bad_lines;
};

#endif
