/* Mutates text by its items: what stands between separators, inside one pair of brackets. A part of mutator.c.

   Most text formats nest so, and a change that leaves the brackets whole gets past their parsers. */

enum { MAX_ITEM_LENGTH = 4096, TRIES = 8 };

struct item {
    /* It has a key if `word < word_end`, and then its value begins at `value`. */
    size_t start, word, word_end, value, end;
};

/* One for each line of the file, as source/keys.rs describes them. */
static struct key {
    char word[64];
    unsigned siblings, sibling_count, inner, inner_count, is_nested;
} *keys;
static size_t key_count;

__attribute__((constructor)) static void read_keys(void) {
    const char *path = getenv("ORACULUM_KEYS");
    FILE *file = path ? fopen(path, "r") : NULL;
    size_t room = 0;
    for (struct key key; file && fscanf(file, "%63s %u %u %u %u %u", key.word, &key.siblings, &key.sibling_count,
                                        &key.inner, &key.inner_count, &key.is_nested) == 6;) {
        if (key_count == room) keys = realloc(keys, (room = 2 * room + 64) * sizeof key);
        keys[key_count++] = key;
    }
    if (file) fclose(file);
}

/* Not by `strchr`, which the sanitizer intercepts. */
static int is_among(uint8_t byte, const char *bytes) {
    while (*bytes && (uint8_t)*bytes != byte) bytes++;
    return *bytes != 0;
}

static int nesting(uint8_t byte) {
    return (byte == '{' || byte == '[' || byte == '(') - (byte == '}' || byte == ']' || byte == ')');
}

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

static int has_key(struct item item) { return item.word < item.word_end; }

/* Mostly just after a bracket or a separator, so that a short item is chosen as often as a long one. */
static size_t some_place(const struct part *part, size_t least) {
    size_t place = least + below(part->size - least + 1), seen = 0;
    for (size_t at = below(4) ? least : part->size; at < part->size; at++) {
        uint8_t byte = part->bytes[at];
        if ((byte == '{' || byte == '[' || byte == ',' || byte == ';') && !below(++seen)) place = at + 1;
    }
    return place;
}

/* The nearest item with a key whose value holds this one. At the top, what it gives has no key. */
static struct item parent_of(const struct part *part, size_t least, struct item item) {
    for (int level = 0; level < 2; level++) {
        size_t at = item.start;
        for (int depth = 0; at > least && (depth += nesting(part->bytes[at - 1])) <= 0;) at--;
        if (at == least) break;
        if (has_key(item = item_at(part, least, at - 1))) return item;
    }
    return (struct item){0};
}

/* Several functions may test one word, and any of them is taken. */
static const struct key *key_of(const struct part *part, struct item item) {
    const struct key *found = NULL;
    size_t length = item.word_end - item.word, seen = 0;
    for (const struct key *key = keys; length && length < sizeof key->word && key < keys + key_count; key++) {
        size_t same = 0;
        while (same < length && (uint8_t)key->word[same] == part->bytes[item.word + same]) same++;
        if (same == length && !key->word[length] && !below(++seen)) found = key;
    }
    return found;
}

static const struct key *any_key(void) {
    static const struct key plain = {"a"};
    return key_count ? &keys[below(key_count)] : &plain;
}

static const struct key *key_inside(const struct key *key) {
    return key && key->inner_count && below(16) ? &keys[key->inner + below(key->inner_count)] : any_key();
}

static const struct key *key_beside(const struct part *part, size_t least, struct item item) {
    const struct key *parent = key_of(part, parent_of(part, least, item)), *own = key_of(part, item);
    return own && (!parent || !below(4)) ? &keys[own->siblings + below(own->sibling_count)] : key_inside(parent);
}

static void append(struct part *to, const void *bytes, size_t size) {
    if (to->size + size <= MAX_ITEM_LENGTH) memcpy(to->bytes + to->size, bytes, size), to->size += size;
}

static void append_text(struct part *to, const char *text) { append(to, text, strlen(text)); }

/* The key is written as that of `model` is, but for its indentation. */
static void append_key(struct part *to, const struct part *part, struct item model, const struct key *key) {
    for (size_t at = model.start; at < model.word; at++) append(to, part->bytes + at, !isspace(part->bytes[at]));
    append_text(to, key->word);
    append(to, part->bytes + model.word_end, model.value - model.word_end);
}

static void append_value(struct part *to, const struct part *part, size_t least, struct item model,
                         const struct key *key, int depth) {
    static const char *const plain[] = {"0",  "0",  "1",   "2",     "-1",      "0.5",   "1e9",  "true",
                                        "{}", "[]", "[0]", "[0,1]", "[1,0,0]", "false", "null", "[0,0,0,1]"};
    int may_nest = depth < 4 && has_key(model);
    size_t choice = may_nest && key && key->is_nested && below(8) ? 7 + below(4) : below(may_nest ? 10 : 7);
    if (choice < 4) {
        append_text(to, plain[below(below(2) ? 3 : sizeof plain / sizeof *plain)]);
    } else if (choice < 6) {
        append_text(to, "\""), append_text(to, word_count && !below(4) ? words[below(word_count)] : key_inside(key)->word);
        append_text(to, "\"");
    } else if (choice == 6) {
        struct item other = item_at(part, least, some_place(part, least));
        append(to, part->bytes + other.value, other.end - other.value);
    } else {
        int is_list = choice > 8;
        append_text(to, is_list ? "[{" : "{");
        for (size_t count = below(3); count--; append_text(to, count ? "," : "")) {
            const struct key *inner = key_inside(key);
            append_key(to, part, model, inner), append_value(to, part, least, model, inner, depth + 1 + below(2));
        }
        append_text(to, is_list ? "}]" : "}");
    }
}

static int looks_like_text(const struct part *part, size_t least) {
    for (int turn = 0; turn < 8; turn++) {
        uint8_t byte = part->size > least ? part->bytes[least + below(part->size - least)] : 0;
        if (!byte || !isascii(byte)) return 0;
    }
    return 1;
}

static int is_whole(const struct part *part, size_t least, struct item item) {
    return item.start == least && item.end == part->size && !has_key(item);
}

/* Gives 0 if the bytes from `least` on do not look like such text. */
static int mutate_item(struct part *part, size_t least) {
    static uint8_t room[MAX_ITEM_LENGTH];
    if (!looks_like_text(part, least)) return 0;
    struct item item = item_at(part, least, some_place(part, least)), model = item;
    if (is_whole(part, least, item)) return 0;
    for (int turn = 0; turn < 4 && !has_key(model); turn++) model = item_at(part, least, some_place(part, least));
    struct part made = {room, 0};
    int is_empty = item.start == item.end;
    uint8_t before = item.start > least ? part->bytes[item.start - 1] : 0, after = item.end < part->size ? part->bytes[item.end] : 0;
    uint8_t separator = is_among(after, ",;\n") ? after : is_among(before, ";\n") ? before : ',';
    size_t choice = below(16);
    if (choice < 8 && (has_key(item) || (is_empty && before == '{')) && has_key(model)) {
        const struct key *key = key_beside(part, least, item);
        append_key(&made, part, model, key);
        if (choice == 0) append(&made, part->bytes + model.value, model.end - model.value);
        else append_value(&made, part, least, model, key, 0);
        append(&made, &separator, !is_empty);
        splice(part, item.start, 0, made.bytes, made.size);
    } else if (choice < 12) {
        append_value(&made, part, least, model, key_of(part, has_key(item) ? item : parent_of(part, least, item)), 1);
        splice(part, item.value, item.end - item.value, made.bytes, made.size);
    } else if (choice < 14) {
        struct item copied = choice == 12 ? item : item_at(part, least, some_place(part, least));
        append(&made, part->bytes + copied.start, copied.end - copied.start), append(&made, &separator, !is_empty);
        splice(part, item.start, 0, made.bytes, made.size);
    } else {
        size_t start = item.start - (after != separator && before == separator);
        splice(part, start, item.end - start + (after == separator), "", 0);
    }
    return 1;
}

static int have_one_key(const struct part *part, struct item own, const struct part *other, struct item theirs) {
    size_t length = own.word_end - own.word;
    return length == theirs.word_end - theirs.word && !memcmp(part->bytes + own.word, other->bytes + theirs.word, length);
}

/* Puts an item of `other` before one of `part`, if it can under the same key. Gives 0 if they are no such text. */
static int cross_items(struct part *part, const struct part *other) {
    if (!looks_like_text(part, 0) || !looks_like_text(other, 0)) return 0;
    struct item own, theirs = item_at(other, 0, some_place(other, 0)), their_parent = parent_of(other, 0, theirs);
    if (is_whole(other, 0, theirs)) return 0;
    for (int turn = 0; turn < TRIES; turn++) {
        own = item_at(part, 0, some_place(part, 0));
        int is_alike = has_key(own) == has_key(theirs) || own.start == own.end;
        if (is_alike && have_one_key(part, parent_of(part, 0, own), other, their_parent)) break;
    }
    int is_line = own.end < part->size && is_among(part->bytes[own.end], ";\n");
    uint8_t separator = is_line ? part->bytes[own.end] : ',';
    splice(part, own.start, 0, &separator, own.start < own.end);
    splice(part, own.start, 0, other->bytes + theirs.start, theirs.end - theirs.start);
    return 1;
}
