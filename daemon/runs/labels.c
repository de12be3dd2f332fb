/* Builds a run's labels, and caps those of its threads. */
#include "daemon/runs/labels.h"

#include "daemon/base/limits.h"
#include "lib/base/reader.h"

#define OVERFLOW_TEXT "[overflow]"

enum { CONTAINER_ID_LENGTH = 64, SHORT_CONTAINER_ID_LENGTH = 12 };

static void add_text(struct buffer *labels, const char *text, size_t length)
{
    buffer_append(labels, text, length);
    buffer_repeat(labels, '\0', 1);
}

/* The bytes of the label with this key, which are empty if there is none. Counts those before. */
static struct bytes find_label(const struct buffer *labels, struct bytes key, size_t *count)
{
    for (struct reader in = reader_of(labels->data, labels->size); in.left; ++*count) {
        const char *known = reader_text(&in);
        reader_text(&in);
        if (strlen(known) == key.size && !memcmp(known, key.data, key.size))
            return (struct bytes){known, (size_t)((const char *)in.next - known)};
    }
    return (struct bytes){0};
}

bool labels_add(struct buffer *labels, const char *pair, size_t length, struct error *error)
{
    const char *equals = memchr(pair, '=', length);
    if (!equals || equals == pair)
        return error_set(error, ERROR_USAGE, "'%.*s' is not a label: write KEY=VALUE", (int)length,
                         pair);
    struct bytes key = {pair, (size_t)(equals - pair)}, value = {equals + 1, length - key.size - 1};
    if (key.size > MAX_LABEL_SIZE || value.size > MAX_LABEL_SIZE)
        return error_set(error, ERROR_LIMIT,
                         "the label '%.40s...' is too long: a key or value has at most %d bytes",
                         pair, MAX_LABEL_SIZE);
    size_t count = 0;
    struct bytes old = find_label(labels, key, &count);
    if (count >= MAX_RUN_LABELS)
        return error_set(error, ERROR_LIMIT, "a run has at most %d labels", MAX_RUN_LABELS);
    if (old.size) {
        size_t start = (size_t)(old.data - labels->data);
        memmove(labels->data + start, old.data + old.size, labels->size - start - old.size);
        buffer_truncate(labels, labels->size - old.size);
    }
    add_text(labels, key.data, key.size);
    add_text(labels, value.data, value.size);
    return !labels->failed || error_no_memory(error);
}

void labels_add_list(struct buffer *labels, const char *list)
{
    struct error ignored;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        list += strspn(list, " ");
        length = strcspn(list, ",");
        labels_add(labels, list, length, &ignored);
    }
}

/* What is left of a name that has both a prefix and a suffix, or nothing. */
static struct bytes between(struct bytes name, const char *prefix, const char *suffix)
{
    size_t before = strlen(prefix), after = strlen(suffix);
    if (name.size <= before + after || memcmp(name.data, prefix, before) != 0 ||
        memcmp(name.data + name.size - after, suffix, after) != 0)
        return (struct bytes){0};
    return (struct bytes){name.data + before, name.size - before - after};
}

/* Docker, Podman and Kubernetes put a hex id in a cgroup's name; LXC and nspawn put a name. */
static struct bytes container_in(struct bytes name)
{
    for (size_t start = 0, digits; start < name.size; start += digits + 1) {
        digits = strspn(name.data + start, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH)
            return (struct bytes){name.data + start, SHORT_CONTAINER_ID_LENGTH};
    }
    static const char *const forms[][2] = {
        {"lxc.payload.", ""}, {"machine-", ".scope"}, {"systemd-nspawn@", ".service"}};
    struct bytes found = {0};
    for (size_t i = 0; i < LENGTH_OF(forms) && !found.size; i++)
        found = between(name, forms[i][0], forms[i][1]);
    return found;
}

static void add_default(struct buffer *labels, const char *key, struct bytes value)
{
    size_t count = 0;
    if (value.size && value.size <= MAX_LABEL_SIZE &&
        !find_label(labels, (struct bytes){key, strlen(key)}, &count).size) {
        add_text(labels, key, strlen(key));
        add_text(labels, value.data, value.size);
    }
}

void labels_add_cgroup(struct buffer *labels, const char *cgroup)
{
    /* The unified hierarchy's line is last, and the innermost name in it wins. */
    struct bytes unit = {0}, container = {0};
    for (const char *next = cgroup; (next = strchr(next, '/'));) {
        next++;
        struct bytes name = {next, strcspn(next, "/\n")}, found = container_in(name);
        if (found.size)
            container = found;
        else if (between(name, "", ".service").size || between(name, "", ".scope").size)
            unit = name;
    }
    add_default(labels, "unit", unit);
    add_default(labels, "container", container);
}

/* Counts a pair if it is new. False if there is no room for it, or no memory. */
static bool admit_pair(struct label_counts *counts, struct bytes pair, bool *failed)
{
    if (counts->sets >= MAX_LABEL_SETS)
        return false;
    if (pool_find(&counts->pairs, pair.data, pair.size) != NO_ID)
        return true;
    if (counts->pairs.entries.count >= MAX_LABEL_SETS)
        return false;
    uint32_t key = ARRAY_RESERVE(&counts->values, 1)
                       ? pool_intern(&counts->keys, pair.data, strlen(pair.data))
                       : NO_ID;
    if (key == counts->values.count)
        counts->values.items[counts->values.count++] = 0;
    if (key != NO_ID && counts->values.items[key] >= MAX_LABEL_VALUES)
        return false;
    *failed = key == NO_ID || pool_intern(&counts->pairs, pair.data, pair.size) == NO_ID;
    if (!*failed)
        counts->values.items[key]++;
    return !*failed;
}

static void cap_values(struct label_counts *counts, struct bytes labels, struct buffer *capped)
{
    struct reader in = reader_of(labels.data, labels.size);
    for (int i = 0; i < MAX_THREAD_LABELS && in.left; i++) {
        const char *key = reader_text(&in), *value = reader_text(&in);
        size_t start = capped->size, key_size = strnlen(key, MAX_LABEL_SIZE);
        add_text(capped, key, key_size);
        add_text(capped, value, strnlen(value, MAX_LABEL_SIZE));
        if (capped->failed)
            return;
        struct bytes pair = {capped->data + start, capped->size - start};
        if (!admit_pair(counts, pair, &capped->failed)) {
            buffer_truncate(capped, start + key_size + 1);
            buffer_append(capped, OVERFLOW_TEXT, sizeof OVERFLOW_TEXT);
        }
    }
}

static bool needs_no_cut(struct bytes labels)
{
    struct reader in = reader_of(labels.data, labels.size);
    for (int i = 0; i < 2 * MAX_THREAD_LABELS && in.left; i++)
        if (strlen(reader_text(&in)) > MAX_LABEL_SIZE)
            return false;
    return !in.left;
}

uint32_t labels_intern(struct label_counts *counts, struct catalog *catalog, struct bytes labels)
{
    static const char no_room[] = OVERFLOW_TEXT "\0" OVERFLOW_TEXT;
    /* The catalog has other texts too, which may be of any size. */
    uint32_t text = pool_find(&catalog->texts, labels.data, labels.size);
    if (text != NO_ID && needs_no_cut(labels))
        return text;
    AUTO_BUFFER struct buffer capped = {0};
    cap_values(counts, labels, &capped);
    if (capped.failed)
        return NO_ID;
    text = pool_find(&catalog->texts, capped.data, capped.size);
    if (text != NO_ID)
        return text;
    /* Keys may be without end too. */
    if (counts->sets++ >= (size_t)2 * MAX_LABEL_SETS)
        return catalog_text(catalog, no_room, sizeof no_room);
    return catalog_text(catalog, capped.data, capped.size);
}

void label_counts_free(struct label_counts *counts)
{
    pool_free(&counts->keys);
    pool_free(&counts->pairs);
    ARRAY_FREE(&counts->values);
}
