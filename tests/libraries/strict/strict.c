/* Nothing here defends against a caller who breaks the header's contracts: such a caller is meant to crash. */
#include "strict.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WORDS 256

struct strict_state {
    int max_run, run;
    unsigned char byte;
    unsigned char pair[2]; /* A finished run waits here, since the output may have room for only half of it. */
    int pending;
};

struct strict_filter {
    size_t min_length;
};

struct strict_catalog {
    char **words;
    size_t count, limit;
    int limit_set;
    strict_filter *filter;
    const char *separator;
    size_t *initials; /* Points to `tally` once prepared, so that preparing cannot fail. */
    size_t tally[UCHAR_MAX + 1];
};

int strict_encode_init_(strict_stream *stream, int max_run, const char *version, int stream_size) {
    if (version[0] != STRICT_VERSION[0] || stream_size != (int)sizeof *stream) return STRICT_VERSION_ERROR;
    if (max_run < 1 || max_run > 255) return STRICT_ERROR;
    stream->state = calloc(1, sizeof *stream->state);
    if (!stream->state) return STRICT_ERROR;
    stream->state->max_run = max_run;
    stream->total_out = 0;
    return STRICT_OK;
}

int strict_encode(strict_stream *stream, int finish) {
    struct strict_state *state = stream->state;
    for (;;) {
        for (; state->pending > 0; state->pending--) {
            if (stream->avail_out == 0) return STRICT_OK;
            *stream->next_out++ = state->pair[2 - state->pending];
            stream->avail_out--;
            stream->total_out++;
        }
        while (stream->avail_in > 0 && state->run < state->max_run) {
            if (state->run > 0 && *stream->next_in != state->byte) break;
            state->byte = *stream->next_in++;
            stream->avail_in--;
            state->run++;
        }
        if (stream->avail_in == 0 && !finish) return STRICT_OK; /* The run may go on in the next input. */
        if (state->run == 0) return STRICT_END;
        state->pair[0] = (unsigned char)state->run;
        state->pair[1] = state->byte;
        state->pending = 2;
        state->run = 0;
    }
}

void strict_encode_end(strict_stream *stream) {
    free(stream->state);
    stream->state = NULL;
}

strict_filter *strict_filter_new(size_t min_length) {
    strict_filter *filter = malloc(sizeof *filter);
    if (filter) filter->min_length = min_length;
    return filter;
}

void strict_filter_free(strict_filter *filter) {
    free(filter);
}

strict_catalog *strict_catalog_new(void) {
    strict_catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog) return NULL;
    catalog->limit = MAX_WORDS;
    catalog->separator = " ";
    return catalog;
}

void strict_catalog_free(strict_catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) free(catalog->words[i]);
    free(catalog->words);
    free(catalog->filter);
    free(catalog);
}

void strict_catalog_set_limit(strict_catalog *catalog, size_t limit) {
    assert(!catalog->limit_set);
    catalog->limit_set = 1;
    catalog->limit = limit < MAX_WORDS ? limit : MAX_WORDS;
}

void strict_catalog_set_filter(strict_catalog *catalog, strict_filter *filter) {
    free(catalog->filter);
    catalog->filter = filter;
}

void strict_catalog_set_separator(strict_catalog *catalog, const char *separator) {
    catalog->separator = separator;
}

int strict_catalog_add(strict_catalog *catalog, const char *word) {
    size_t length = strlen(word);
    if (catalog->count >= catalog->limit) return STRICT_ERROR;
    if (catalog->filter && length < catalog->filter->min_length) return STRICT_ERROR;
    /* No spare slots, so that an index just past the count is already out of bounds. */
    char **words = realloc(catalog->words, (catalog->count + 1) * sizeof *words);
    if (!words) return STRICT_ERROR;
    catalog->words = words;
    char *copy = malloc(length + 1);
    if (!copy) return STRICT_ERROR;
    words[catalog->count++] = memcpy(copy, word, length + 1);
    return STRICT_OK;
}

void strict_catalog_read(strict_catalog *catalog, strict_read_fn reader, void *context) {
    unsigned char chunk[128];
    char line[64];
    size_t used = 0, got;
    while (catalog->count < catalog->limit && (got = reader(context, chunk, sizeof chunk)) > 0) {
        for (size_t i = 0; i < got; i++) {
            if (chunk[i] == '\n') {
                line[used] = '\0';
                strict_catalog_add(catalog, line);
                used = 0;
            } else if (used < sizeof line - 1) {
                line[used++] = (char)chunk[i];
            }
        }
    }
    line[used] = '\0';
    if (used > 0) strict_catalog_add(catalog, line);
}

static size_t read_file(void *file, unsigned char *buffer, size_t size) {
    return fread(buffer, 1, size, file);
}

int strict_catalog_load(strict_catalog *catalog, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return STRICT_ERROR;
    strict_catalog_read(catalog, read_file, file);
    int status = ferror(file) ? STRICT_ERROR : STRICT_OK;
    fclose(file);
    return status;
}

size_t strict_catalog_count(const strict_catalog *catalog) {
    return catalog->count;
}

const char *strict_catalog_word(const strict_catalog *catalog, size_t index) {
    return catalog->words[index];
}

static char *append(char *end, const char *text) {
    size_t length = strlen(text);
    memcpy(end, text, length);
    return end + length;
}

char *strict_catalog_join(const strict_catalog *catalog) {
    size_t gap = strlen(catalog->separator), size = 1;
    for (size_t i = 0; i < catalog->count; i++) size += strlen(catalog->words[i]) + gap;
    char *joined = malloc(size), *end = joined;
    if (!joined) return NULL;
    for (size_t i = 0; i < catalog->count; i++) {
        if (i > 0) end = append(end, catalog->separator);
        end = append(end, catalog->words[i]);
    }
    *end = '\0';
    return joined;
}

void strict_catalog_prepare(strict_catalog *catalog) {
    catalog->initials = memset(catalog->tally, 0, sizeof catalog->tally);
    for (size_t i = 0; i < catalog->count; i++) catalog->initials[(unsigned char)catalog->words[i][0]]++;
}

size_t strict_catalog_lookup(const strict_catalog *catalog, unsigned char initial) {
    return catalog->initials[initial];
}

void strict_catalog_digest(const strict_catalog *catalog, unsigned char *digest) {
    size_t position = 0;
    memset(digest, 0, STRICT_DIGEST_SIZE);
    for (size_t i = 0; i < catalog->count; i++) {
        for (const char *at = catalog->words[i]; *at; at++) {
            unsigned char *slot = &digest[position++ % STRICT_DIGEST_SIZE];
            *slot = (unsigned char)(*slot * 31 + (unsigned char)*at);
        }
    }
}
