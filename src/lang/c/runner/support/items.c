/* Mutates text by its items: what stands between separators, inside one pair of brackets. A part of mutator.c.

   Most text formats nest so, and a change that leaves the brackets whole gets past their parsers. */

enum { MAX_ITEM_LENGTH = 4096, NEAR_WORDS = 12 };

struct item {
    /* It has a key if `word < word_end`, and then its value begins at `value`. */
    size_t start, word, word_end, value, end;
};

/* Not by `strchr`, which the sanitizer intercepts. */
static int is_among(uint8_t byte, const char *bytes) {
    while (*bytes && (uint8_t)*bytes != byte) bytes++;
    return *bytes != 0;
}

static int nesting(uint8_t byte) { return is_among(byte, "{[(") - is_among(byte, "}])"); }

static struct item item_at(const struct part *part, size_t least, size_t at) {
    const uint8_t *text = part->bytes;
    const char *separators = memchr(text + least, ',', part->size - least) && below(8) ? ",;" : ",;\n";
    struct item item = {at, 0, 0, 0, at};
    for (int depth = 0; item.start > least; item.start--)
        if ((depth += nesting(text[item.start - 1])) > 0 || (!depth && is_among(text[item.start - 1], separators))) break;
    for (int depth = 0; item.end < part->size; item.end++)
        if ((depth += nesting(text[item.end])) < 0 || (!depth && is_among(text[item.end], separators))) break;
    size_t next = item.start;
    while (next < item.end && is_among(text[next], " \t\r\n\"'")) next++;
    for (item.word = next; next < item.end && (isalnum(text[next]) || is_among(text[next], "_-.$")); next++) continue;
    item.word_end = next;
    while (next < item.end && is_among(text[next], " \t\"'")) next++;
    if (next < item.end && is_among(text[next], ":=")) item.value = next + 1;
    else item.word_end = item.word, item.value = item.start;
    return item;
}

/* The library's words are in the order of its source, so those near this one belong to the same part of the format. */
static const char *word_like(const uint8_t *word, size_t length) {
    if (!word_count) return "a";
    for (size_t turn = below(3) ? 0 : word_count, first = below(word_count); turn < word_count; turn++) {
        size_t at = (first + turn) % word_count;
        if (length && (uint8_t)*words[at] == *word && strlen(words[at]) == length && !memcmp(words[at], word, length))
            return words[(at + word_count * NEAR_WORDS + below(2 * NEAR_WORDS + 1) - NEAR_WORDS) % word_count];
    }
    return words[below(word_count)];
}

static void append(struct part *to, const void *bytes, size_t size) {
    if (to->size + size <= MAX_ITEM_LENGTH) memcpy(to->bytes + to->size, bytes, size), to->size += size;
}

static void append_text(struct part *to, const char *text) { append(to, text, strlen(text)); }

/* The key of `model`, written as it is there, with another word. */
static const char *append_key(struct part *to, const struct part *part, struct item model, const char *like) {
    const char *word = like ? word_like((const uint8_t *)like, strlen(like))
                            : word_like(part->bytes + model.word, model.word_end - model.word);
    append(to, part->bytes + model.start, model.word - model.start);
    append_text(to, word);
    append(to, part->bytes + model.word_end, model.value - model.word_end);
    return word;
}

static void append_value(struct part *to, const struct part *part, size_t least, struct item model, int depth) {
    static const char *const plain[] = {"0",  "0",  "1",       "2",       "-1",        "0.5",   "1e9", "true",
                                        "{}", "[]", "[0]",     "[0,1]",   "[1,0,0]",   "false", "null", "[0,0,0,1]"};
    size_t choice = below(depth < 3 && model.word < model.word_end ? 12 : 7);
    if (choice < 4) {
        append_text(to, plain[below(sizeof plain / sizeof *plain)]);
    } else if (choice < 6) {
        append_text(to, "\""), append_text(to, word_like(part->bytes + model.word, model.word_end - model.word));
        append_text(to, "\"");
    } else if (choice == 6) {
        struct item other = item_at(part, least, least + below(part->size - least + 1));
        append(to, part->bytes + other.value, other.end - other.value);
    } else {
        int is_list = choice > 9;
        const char *last = NULL;
        append_text(to, is_list ? "[{" : "{");
        for (size_t count = 1 + below(2); count--; append_text(to, count ? "," : ""))
            last = append_key(to, part, model, last), append_value(to, part, least, model, depth + 1 + below(2));
        append_text(to, is_list ? "}]" : "}");
    }
}

/* Gives 0 if the bytes from `least` on do not look like such text. */
static int mutate_item(struct part *part, size_t least) {
    static uint8_t room[MAX_ITEM_LENGTH];
    size_t size = part->size - least, at = least + below(size + 1);
    for (int turn = 0; turn < 4; turn++)
        if (!size || !isascii(part->bytes[least + below(size)]) || !part->bytes[least + below(size)]) return 0;
    struct item item = item_at(part, least, at), model = item;
    for (int turn = 0; turn < 4 && model.word == model.word_end; turn++) model = item_at(part, least, least + below(size));
    if (item.start == least && item.end == part->size && item.word == item.word_end) return 0;
    struct part made = {room, 0};
    int is_empty = item.start == item.end, is_keyed = item.word < item.word_end;
    uint8_t before = item.start > least ? part->bytes[item.start - 1] : 0, after = item.end < part->size ? part->bytes[item.end] : 0;
    uint8_t separator = is_among(after, ",;\n") ? after : is_among(before, ";\n") ? before : ',';
    size_t choice = below(16);
    if (choice < 8 && (is_keyed || (is_empty && before == '{')) && model.word < model.word_end) {
        append_key(&made, part, model, NULL);
        if (choice < 2) append(&made, part->bytes + model.value, model.end - model.value);
        else append_value(&made, part, least, model, 0);
        append(&made, &separator, !is_empty);
        splice(part, item.start, 0, made.bytes, made.size);
    } else if (choice < 12) {
        append_value(&made, part, least, model, 1);
        splice(part, item.value, item.end - item.value, made.bytes, made.size);
    } else if (choice < 14) {
        struct item copied = choice == 12 ? item : item_at(part, least, least + below(size));
        append(&made, part->bytes + copied.start, copied.end - copied.start), append(&made, &separator, !is_empty);
        splice(part, item.start, 0, made.bytes, made.size);
    } else {
        size_t start = item.start - (after != separator && before == separator);
        splice(part, start, item.end - start + (after == separator), "", 0);
    }
    return 1;
}

/* Puts an item of `other` before one of `part`. */
static void cross_items(struct part *part, const struct part *other) {
    struct item own = item_at(part, 0, below(part->size + 1)), theirs = item_at(other, 0, below(other->size + 1));
    int is_line = own.end < part->size && is_among(part->bytes[own.end], ";\n");
    uint8_t separator = is_line ? part->bytes[own.end] : ',';
    splice(part, own.start, 0, &separator, own.start < own.end);
    splice(part, own.start, 0, other->bytes + theirs.start, theirs.end - theirs.start);
}
