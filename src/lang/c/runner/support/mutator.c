/* Mutates an input record by record. A harness works without it, and finds its call sequences more slowly.

   ORACULUM_CASES lists `kind,number,numbers,texts,pinned` for each case: `o` opens, `s` is a step to add, `q` one
   to leave alone, and `m` is muted.
   ORACULUM_WORDS names a file of the library's own words, each ended by NUL, and ORACULUM_KEYS one of its
   keys, as items.c reads them. */
#define _GNU_SOURCE
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARK "\xff@@\n"
enum { HEAD = 32, MAX_PARTS = 40, MAX_PART_LENGTH = 1 << 18, MAX_WORDS = 4096 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));

struct part {
    uint8_t *bytes;
    size_t size;
};
struct script {
    struct part parts[MAX_PARTS];
    size_t count;
};

static struct {
    char kind;
    unsigned numbers, texts, pinned;
} cases[256];
static uint8_t constructors[256], steps[256];
static size_t constructor_count, step_count, word_count, letter_count;
/* Letters are the single bytes that the library compares with. */
static char *words[MAX_WORDS], letters[256];
static int has_muted;
static uint64_t state;

static size_t below(size_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return limit ? (state >> 33) % limit : 0;
}

__attribute__((constructor)) static void read_settings(void) {
    const char *listed = getenv("ORACULUM_CASES"), *path = getenv("ORACULUM_WORDS");
    unsigned number, numbers, texts, pinned;
    char kind;
    for (int used; listed && sscanf(listed, " %c,%u,%u,%u,%u%n", &kind, &number, &numbers, &texts, &pinned, &used) == 5;
         listed += used) {
        cases[number & 255].kind = kind, cases[number & 255].numbers = numbers, cases[number & 255].texts = texts;
        cases[number & 255].pinned = pinned;
        if (kind == 'o') constructors[constructor_count++] = number;
        if (kind == 's') steps[step_count++] = number;
        has_muted |= kind == 'm';
    }
    FILE *file = path ? fopen(path, "r") : NULL;
    for (size_t room = 0; file && word_count < MAX_WORDS && getdelim(&words[word_count], &room, 0, file) > 0;
         room = 0) {
        if (words[word_count][1]) word_count++;
        else letters[letter_count++ % 256] = *words[word_count];
    }
    if (file) fclose(file);
}

static const uint8_t *next_mark(const uint8_t *from, const uint8_t *end) {
    for (; (from = memchr(from, 0xff, end - from)); from++)
        if (end - from >= 4 && from[1] == '@' && from[2] == '@' && from[3] == '\n') return from;
    return end;
}

int oraculum_is_muted(const uint8_t *data, size_t size) {
    if (!has_muted || !size) return 0;
    for (const uint8_t *end = data + size, *at = data; (at = next_mark(at, end)) + 4 < end; at += 4)
        if (cases[at[4]].kind == 'm') return 1;
    return 0;
}

/* The first part is the data. Each record is filled up to a whole head. */
static void split(struct script *script, const uint8_t *data, size_t size) {
    const uint8_t *end = data + size;
    for (script->count = 0; script->count < MAX_PARTS && (script->count < 2 || data < end); script->count++) {
        struct part *part = &script->parts[script->count];
        const uint8_t *mark = data < end ? next_mark(data, end) : end;
        if (!part->bytes) part->bytes = malloc(MAX_PART_LENGTH);
        part->size = mark - data < MAX_PART_LENGTH ? mark - data : MAX_PART_LENGTH;
        memset(part->bytes, 0, HEAD);
        if (part->size) memcpy(part->bytes, data, part->size);
        if (script->count && part->size < HEAD) part->size = HEAD;
        data = mark < end ? mark + 4 : end;
    }
}

static size_t join(const struct script *script, uint8_t *out, size_t most) {
    size_t size = 0;
    for (size_t index = 0; index < script->count; index++) {
        const struct part *part = &script->parts[index];
        size_t mark = index ? 4 : 0;
        if (size + mark + part->size > most) break;
        if (index > 1 && cases[part->bytes[0]].kind != 's' && cases[part->bytes[0]].kind != 'q') continue;
        memcpy(out + size, MARK, mark), memcpy(out + size + mark, part->bytes, part->size);
        for (size_t at = 0; index && cases[part->bytes[0]].pinned >> at; at++)
            if (cases[part->bytes[0]].pinned >> at & 1) memset(out + size + mark + 2 + 2 * at, 0xff, 2);
        size += mark + part->size;
    }
    return size;
}

static void splice(struct part *part, size_t at, size_t removed, const void *added, size_t size) {
    static uint8_t copy[MAX_PART_LENGTH];
    if (at > part->size || part->size - removed + size > MAX_PART_LENGTH) return;
    memcpy(copy, added, size);
    memmove(part->bytes + at + size, part->bytes + at + removed, part->size - at - removed);
    memcpy(part->bytes + at, copy, size);
    part->size += size - removed;
}

/* Where the run of letters and digits at this place ends. */
static size_t word_end(const struct part *part, size_t at) {
    while (at < part->size && isalnum(part->bytes[at])) at++;
    return at;
}

#include "items.c"

static void mutate_bytes(struct part *part, size_t start) {
    if (below(2) && mutate_item(part, start)) return;
    size_t size = part->size - start, at = start + below(size + 1), choice = below(56);
    if (choice >= 48 && letter_count) {
        for (size_t count = 1 + below(2); count--; at++)
            splice(part, at, at < part->size && !below(3), &letters[below(letter_count) % 256], 1);
    } else if (choice >= 40) {
        static const char *const pairs[] = {"\"\"", "\"\"", "[]", "{}", "()", "<>", "''"};
        const char *pair = pairs[below(sizeof pairs / sizeof *pairs)];
        size_t end = below(2) ? word_end(part, at) : below(2) ? part->size : at + below(part->size - at + 1);
        while (at > start && isalnum(part->bytes[at - 1])) at--;
        splice(part, end, 0, pair + 1, 1), splice(part, below(8) ? at : start, 0, pair, 1);
    } else if (choice < 6) {
        static const char *const numerals[] = {"0", "0", "1", "-1", "256", "65536", "2147483647", "4294967296"};
        while (at > start && isalnum(part->bytes[at - 1])) at--;
        int is_numeral = !word_count || (at < part->size && isdigit(part->bytes[at]) && below(4));
        const char *word = is_numeral ? numerals[below(sizeof numerals / sizeof *numerals)] : words[below(word_count)];
        splice(part, at, word_end(part, at) - at, word, strlen(word));
    } else if (choice < 10 && at < part->size) {
        /* From one separator to another like it is often a whole item. */
        const uint8_t *twin = memchr(part->bytes + at + 1, part->bytes[at], part->size - at - 1);
        size_t length = twin && below(2) ? (size_t)(twin - part->bytes) - at
                                         : 1 + below(part->size - at < 32 ? part->size - at : 32);
        splice(part, below(2) ? at : start + below(size + 1), 0, part->bytes + at, length);
    } else if (choice == 10 && at < part->size) {
        size_t length = 1 + below(part->size - at < 6 ? part->size - at : 6);
        for (size_t doublings = 3 + below(below(8) ? 6 : 10); doublings-- && at + length <= part->size; length *= 2)
            splice(part, at, 0, part->bytes + at, length);
    } else {
        size_t most = size + 16 + size / 2 < MAX_PART_LENGTH - start ? size + 16 + size / 2 : MAX_PART_LENGTH - start;
        part->size = start + LLVMFuzzerMutate(part->bytes + start, size, most);
    }
}

static void mutate_number(uint8_t *record, size_t index) {
    uint8_t *bytes = record + 2 + 2 * index;
    unsigned old = bytes[0] | bytes[1] << 8;
    unsigned values[] = {
        below(4),           below(10),     below(48), below(300), old + 1, old - 1, (1u << below(16)) + below(3) - 1,
        0xffff - below(16), below(0x10000)};
    unsigned value = values[below(sizeof values / sizeof *values)];
    bytes[0] = value, bytes[1] = value >> 8;
}

/* Gives the record a text that the data, another record or the library has. */
static void add_text(struct part *record, const struct script *script) {
    const struct part *source = &script->parts[below(script->count)];
    size_t start = source == script->parts ? 0 : HEAD, at = start + below(source->size - start + 1), choice = below(4);
    if (choice == 0 && word_count) {
        const char *word = words[below(word_count)];
        splice(record, record->size, 0, word, strlen(word));
    } else if (choice == 1) {
        splice(record, record->size, 0, source->bytes + start,
               strnlen((char *)source->bytes + start, source->size - start));
    } else {
        while (at > start && isalnum(source->bytes[at - 1])) at--;
        splice(record, record->size, 0, source->bytes + at, word_end(source, at) - at);
    }
    splice(record, record->size, 0, "", 1);
}

static void renew(struct part *record, uint8_t number, const struct script *script) {
    memset(record->bytes, 0, HEAD);
    record->bytes[0] = number, record->size = HEAD;
    for (size_t index = 0; index < cases[number].numbers; index++)
        if (below(2)) mutate_number(record->bytes, index);
    for (size_t texts = below(2) ? cases[number].texts : below(cases[number].texts + 1); texts; texts--)
        add_text(record, script);
}

/* An empty record at this position, or NULL if there is no room. */
static struct part *insert(struct script *script, size_t at) {
    if (script->count == MAX_PARTS) return NULL;
    struct part spare = script->parts[script->count];
    memmove(&script->parts[at + 1], &script->parts[at], (script->count++ - at) * sizeof spare);
    script->parts[at] = (struct part){spare.bytes ? spare.bytes : malloc(MAX_PART_LENGTH), HEAD};
    memset(script->parts[at].bytes, 0, HEAD);
    return &script->parts[at];
}

static void copy_part(struct part *to, const struct part *from) {
    if (to && to != from) memcpy(to->bytes, from->bytes, to->size = from->size);
}

static void mutate_script(struct script *script) {
    size_t first = constructor_count ? 2 : 1, at = 1 + below(script->count - 1),
           choice = step_count || below(8) == 0 ? below(100) : 99;
    if (cases[script->parts[at].bytes[0]].kind == 'q') at = script->count - 1;
    struct part *record = &script->parts[at];
    unsigned numbers = cases[record->bytes[0]].numbers, texts = cases[record->bytes[0]].texts;
    if (choice < 14 && step_count) {
        size_t place = below(2) ? script->count : first + below(script->count - first + 1);
        if ((record = insert(script, place))) renew(record, steps[below(step_count)], script);
    } else if (choice < 22 && at >= first && script->count > 2) {
        struct part gone = *record;
        memmove(record, record + 1, (--script->count - at) * sizeof gone);
        script->parts[script->count] = gone;
    } else if (choice < 26 && (at < first || step_count)) {
        uint8_t number = at < first ? constructors[below(constructor_count)] : steps[below(step_count)];
        if (below(2)) renew(record, number, script);
        else record->bytes[0] = number;
    } else if (choice < 28 && at >= first) {
        struct part original = *record;
        copy_part(insert(script, first + below(script->count - first + 1)), &original);
    } else if (choice < 31 && at >= first) {
        record->bytes[1] = below(2) ? below(4) : below(16);
    } else if (choice < 48 && numbers) {
        mutate_number(record->bytes, below(numbers));
    } else if (choice < 52 && texts) {
        if (below(2)) record->size = HEAD;
        add_text(record, script);
    } else if (choice < 70 && texts && record->size > HEAD) {
        mutate_bytes(record, HEAD);
    } else {
        mutate_bytes(script->parts, 0);
    }
}

/* For a harness that reads no records. */
static size_t mutate_plain(uint8_t *data, size_t size, size_t most) {
    static uint8_t room[MAX_PART_LENGTH];
    if (!size || size > MAX_PART_LENGTH || below(2)) return LLVMFuzzerMutate(data, size, most);
    struct part whole = {memcpy(room, data, size), size};
    mutate_bytes(&whole, 0);
    return whole.size && whole.size <= most ? (memcpy(data, room, whole.size), whole.size) : LLVMFuzzerMutate(data, size, most);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    static struct script script;
    state = seed;
    if (!constructor_count && !step_count) return mutate_plain(data, size, most);
    split(&script, data, size);
    do mutate_script(&script);
    while (!below(4));
    return join(&script, data, most);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *one, size_t one_size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t most, unsigned seed) {
    static struct script own, theirs;
    state = seed;
    split(&own, one, one_size), split(&theirs, other, other_size);
    int is_plain = !constructor_count && !step_count;
    size_t first = constructor_count ? 2 : 1, choice = is_plain ? 0 : below(6), from = 1 + below(theirs.count - 1);
    struct part *data = theirs.parts, *record = &own.parts[1 + below(own.count - 1)];
    if (!below(3) && cross_items(own.parts, data)) {
        /* The calls stay as they are. */
    } else if (choice < 2) {
        struct part *target = choice && record->size > HEAD ? record : own.parts;
        size_t start = target == record ? HEAD : 0, at = start + below(target->size - start + 1),
               cut = below(2) ? 0 : below(data->size + 1);
        splice(target, at, below(2) ? word_end(target, at) - at : 0, data->bytes + cut,
               below(2) ? data->size - cut : below(data->size - cut + 1));
    } else if (choice == 2) {
        copy_part(own.parts, data);
    } else if (choice == 3 && cases[record->bytes[0]].texts) {
        splice(record, HEAD, record->size - HEAD, data->bytes, data->size);
    } else if (from < first) {
        copy_part(&own.parts[1], &theirs.parts[1]);
    } else {
        copy_part(insert(&own, first + below(own.count - first + 1)), &theirs.parts[from]);
    }
    if (is_plain && !memmem(one, one_size, MARK, 4)) own.count = 1;
    return join(&own, out, most);
}
