#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    for (const uint8_t *at = fuzz_rest.data; size < left; size++, at++)
        if (*at == 0xff && left - size >= 4 && !memcmp(at, FUZZ_MARK, 4)) break;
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

static unsigned long fuzz_flags(size_t index, unsigned long mask) {
    unsigned long raw = fuzz_number(index, 0, 0xffff), flags = 0;
    for (unsigned turn = 0; mask; turn++, mask &= mask - 1) flags |= raw >> turn % 16 & 1 ? mask & -mask : 0;
    return flags;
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

static void *fuzz_text(size_t index) {
    struct fuzz_span field = fuzz_field(index);
    size_t size = strnlen(field.data, field.size);
    return memcpy(fuzz_zeroed(size + 1), field.data, size);
}

static struct fuzz_span fuzz_string(size_t index) {
    char *text = fuzz_text(index);
    return (struct fuzz_span){text, strlen(text)};
}

static struct fuzz_span fuzz_room(size_t size) {
    size = size ? size : 4096;
    return (struct fuzz_span){fuzz_zeroed(size), size};
}

/* For a buffer whose size the API does not state. */
static void *fuzz_spare(size_t index, size_t spare) {
    struct fuzz_span field = fuzz_field(index);
    return memcpy(fuzz_zeroed(field.size + spare), field.data, field.size);
}

static const char **fuzz_texts(size_t index) {
    const char **texts = fuzz_zeroed(5 * sizeof *texts);
    for (size_t at = 0; at < 4; at++) texts[at] = fuzz_text(index + at);
    return texts;
}

static char fuzz_file_name[256];
static void fuzz_remove_file(void) { unlink(fuzz_file_name); }
static char *fuzz_path(size_t index) {
    struct fuzz_span field = fuzz_field(index);
    if (!*fuzz_file_name) {
        const char *folder = getenv("TMPDIR");
        snprintf(fuzz_file_name, sizeof fuzz_file_name, "%s/fuzz-%d", folder ? folder : "/tmp", getpid());
        atexit(fuzz_remove_file);
    }
    fuzz_remove_file();
    int file = open(fuzz_file_name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file < 0 || write(file, field.data, field.size) < 0 || close(file)) abort();
    return fuzz_file_name;
}

static FILE *fuzz_streams[64];
static size_t fuzz_stream_count;
static FILE *fuzz_stream(size_t index) {
    if (fuzz_stream_count >= 64) return fuzz_streams[0];
    return fuzz_streams[fuzz_stream_count++] = fopen(fuzz_path(index), "r+b");
}

static int fuzz_descriptors[64];
static size_t fuzz_descriptor_count;
static int fuzz_descriptor(size_t index) {
    if (fuzz_descriptor_count >= 64) return fuzz_descriptors[0];
    return fuzz_descriptors[fuzz_descriptor_count++] = open(fuzz_path(index), O_RDWR);
}

static struct fuzz_span fuzz_unread;
static struct fuzz_span fuzz_read(size_t most) {
    struct fuzz_span part = {fuzz_unread.data, fuzz_unread.size < most ? fuzz_unread.size : most};
    fuzz_unread = (struct fuzz_span){(char *)part.data + part.size, fuzz_unread.size - part.size};
    return part;
}
