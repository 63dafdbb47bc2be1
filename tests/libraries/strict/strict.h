/* strict: a run-length encoder and a catalog of words.
 *
 * Pointer arguments must not be NULL unless a function says otherwise.
 */
#ifndef STRICT_H
#define STRICT_H

#include <stddef.h>

#define STRICT_VERSION "1.2.0"
#define STRICT_DIGEST_SIZE 32

#define STRICT_OK 0
#define STRICT_END 1
#define STRICT_ERROR (-1)
#define STRICT_VERSION_ERROR (-2)

/* Allocated by the caller, who sets the first four fields before each call of strict_encode(). */
typedef struct strict_stream {
    const unsigned char *next_in; /* Next input byte. */
    unsigned avail_in;            /* Number of bytes available at next_in. */
    unsigned char *next_out;      /* Where the next output byte goes. */
    unsigned avail_out;           /* Free space remaining at next_out. */
    unsigned long total_out;      /* Number of bytes written so far. */
    struct strict_state *state;   /* Private; do not modify. */
} strict_stream;

/* Initializes a stream for runs of at most `max_run` bytes, from 1 to 255. Returns STRICT_OK on success, and the
 * stream must then be released with strict_encode_end(). On failure the stream must not be used. */
#define strict_encode_init(stream, max_run) \
    strict_encode_init_((stream), (max_run), STRICT_VERSION, (int)sizeof(strict_stream))

/* Use the macro above, which lets the library check that the caller was built with a matching header. */
int strict_encode_init_(strict_stream *stream, int max_run, const char *version, int stream_size);

/* Encodes until the input or the output runs out. The stream must have been initialized with strict_encode_init().
 * Set `finish` with the last input: the result is then STRICT_END once everything is written. */
int strict_encode(strict_stream *stream, int finish);

/* Frees the state of an initialized stream. It must be initialized again before any further use. */
void strict_encode_end(strict_stream *stream);

typedef struct strict_catalog strict_catalog;
typedef struct strict_filter strict_filter;

/* Stores up to `size` bytes in `buffer` and returns how many it stored, never more than `size`. 0 ends the input. */
typedef size_t (*strict_read_fn)(void *context, unsigned char *buffer, size_t size);

/* Returns a filter that rejects words shorter than `min_length`, or NULL when out of memory. */
strict_filter *strict_filter_new(size_t min_length);

/* Frees a filter that has not been given to a catalog. */
void strict_filter_free(strict_filter *filter);

/* Returns an empty catalog, or NULL when out of memory. Release it with strict_catalog_free(). */
strict_catalog *strict_catalog_new(void);

/* Frees a catalog, its words and its filter. */
void strict_catalog_free(strict_catalog *catalog);

/* Sets the most words that the catalog will accept. May be called only once for each catalog. */
void strict_catalog_set_limit(strict_catalog *catalog, size_t limit);

/* Applies `filter` to words added from now on. The catalog takes ownership of the filter: the caller must not use
 * or free it afterwards. */
void strict_catalog_set_filter(strict_catalog *catalog, strict_filter *filter);

/* Sets the NUL-terminated text that strict_catalog_join() puts between words. The string is not copied: it must
 * remain valid until the catalog is freed. */
void strict_catalog_set_separator(strict_catalog *catalog, const char *separator);

/* Adds a copy of the NUL-terminated string `word`. Returns STRICT_ERROR if it is rejected or there is no room. */
int strict_catalog_add(strict_catalog *catalog, const char *word);

/* Adds each line that `reader` supplies, cut to 63 bytes, and skips those rejected. `context` is passed to `reader`
 * untouched and may be NULL. */
void strict_catalog_read(strict_catalog *catalog, strict_read_fn reader, void *context);

/* Like strict_catalog_read(), from the file at `path`. Returns STRICT_ERROR if the file cannot be read. */
int strict_catalog_load(strict_catalog *catalog, const char *path);

/* Returns the number of words. */
size_t strict_catalog_count(const strict_catalog *catalog);

/* Returns a word. `index` must be less than the count given by strict_catalog_count(). The string belongs to the
 * catalog and is valid until the catalog is freed; do not free it. */
const char *strict_catalog_word(const strict_catalog *catalog, size_t index);

/* Returns all the words in one string, or NULL when out of memory. The caller must release it with free(). */
char *strict_catalog_join(const strict_catalog *catalog);

/* Counts the words by their first byte. Words added later are left out until it is called again. */
void strict_catalog_prepare(strict_catalog *catalog);

/* Returns how many words start with `initial`. strict_catalog_prepare() must be called first. */
size_t strict_catalog_lookup(const strict_catalog *catalog, unsigned char initial);

/* Writes a checksum of the words to `digest`, which must have room for STRICT_DIGEST_SIZE bytes. */
void strict_catalog_digest(const strict_catalog *catalog, unsigned char *digest);

#endif
