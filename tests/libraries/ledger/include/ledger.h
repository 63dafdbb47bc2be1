/* ledger: a list of debits and credits, loaded from text.
 *
 * The text holds one statement a line. Blank lines and lines that start with '#' are skipped.
 *
 *     debit ACCOUNT CENTS [UNITS]
 *     credit ACCOUNT CENTS [UNITS]
 *     memo TEXT
 *
 * An account is a word of up to 64 bytes. Numbers have up to nine digits, and UNITS is 1 when left out.
 * A memo belongs to the ledger's last entry.
 */
#ifndef LEDGER_H
#define LEDGER_H

#include <stddef.h>
#include <stdint.h>

typedef struct ledger ledger;

typedef enum { LEDGER_OK, LEDGER_INVALID, LEDGER_SYNTAX, LEDGER_NOT_FOUND, LEDGER_FULL } ledger_status;

typedef enum {
    LEDGER_KEEP_MEMOS,     /* Store memos instead of skipping them. */
    LEDGER_SKIP_BAD_LINES  /* Carry on after a syntax error. */
} ledger_option;

typedef enum { LEDGER_STYLE_PLAIN, LEDGER_STYLE_CSV } ledger_style;

/* Returns an empty ledger with every option off, or NULL when out of memory. */
ledger *ledger_create(void);

/* Frees the ledger and its entries. NULL is ignored. */
void ledger_destroy(ledger *book);

/* Turns an option on or off for later calls. */
ledger_status ledger_set_option(ledger *book, ledger_option option, int enabled);

/* Appends the entries in `length` bytes of text. Entries before an error are kept. */
ledger_status ledger_parse(ledger *book, const uint8_t *bytes, size_t length);

/* Returns the number of entries. */
size_t ledger_count(const ledger *book);

/* Removes an entry and moves the later ones down. Returns LEDGER_NOT_FOUND if there is no such entry. */
ledger_status ledger_remove(ledger *book, size_t index);

/* Returns the size in cents of the largest entry, or 0 for an empty ledger. */
int64_t ledger_largest(ledger *book);

/* Returns the credits less the debits, in cents. */
int64_t ledger_balance(const ledger *book);

/* Returns the balance per unit, in cents, or 0 when there is nothing to average. */
int64_t ledger_unit_price(const ledger *book);

/* Writes an entry to `out` as a string, cut to fit `capacity` bytes. Returns LEDGER_NOT_FOUND if there is none. */
ledger_status ledger_format(const ledger *book, size_t index, ledger_style style, char *out, size_t capacity);

#endif
