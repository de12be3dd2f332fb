/* Sets labels on a host thread, and packs them in the signal handler or the sender. */
#include "agent/record/labels.h"

#include <stdatomic.h>

#include "agent/base/text.h"
#include "agent/record/title.h"

/* False if it does not fit. The last byte stays NUL throughout, for the sender's sake. */
static bool store(char *to, size_t capacity, const char *from)
{
    size_t length = 0;
    for (; from[length] && length < capacity - 1; length++)
        to[length] = from[length];
    to[length] = '\0';
    return !from[length];
}

int labels_set(struct labels *labels, const char *key, const char *value)
{
    if (!key) {
        labels->used = 0;
        return 0;
    }
    struct label *label = NULL, *vacant = NULL;
    for (size_t i = 0; i < labels->used && !label; i++) {
        if (text_equal(labels->slots[i].key, key))
            label = &labels->slots[i];
        else if (!labels->slots[i].set)
            vacant = &labels->slots[i];
    }
    if (!value) {
        if (label)
            label->set = false;
        return 0;
    }
    if (!label) {
        if (!*key)
            return -EINVAL;
        if (text_length(key) >= LABEL_KEY_SIZE)
            return -ENAMETOOLONG;
        if (!vacant && labels->used == MOST_LABELS)
            return -ENOSPC;
        label = vacant ? vacant : &labels->slots[labels->used];
        label->set = false;
        store(label->key, sizeof label->key, key);
        labels->used += !vacant;
    }

    label->set = false;
    atomic_signal_fence(memory_order_seq_cst);
    bool fits = store(label->value, sizeof label->value, value);
    if (!fits)
        store(label->value, sizeof label->value, LABEL_OVERFLOW);
    atomic_signal_fence(memory_order_seq_cst);
    label->set = true;
    return fits ? 0 : -E2BIG;
}

uint64_t labels_hash_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x9e3779b97f4a7c15);
    while (*text++);
    return hash ^ hash >> 32;
}

uint64_t labels_hash(const struct labels *labels)
{
    uint64_t hash = 0;
    for (size_t i = 0, used = labels->used; i < used; i++) {
        const struct label *label = &labels->slots[i];
        if (label->set)
            hash = labels_hash_text(labels_hash_text(hash, label->key), label->value) | 1;
    }
    return hash;
}

static char *pack_text(char *out, const char *text)
{
    while ((*out++ = *text++))
        continue;
    return out;
}

static size_t end_packing(const uint64_t *words, char *out)
{
    while ((size_t)(out - (const char *)words) % sizeof *words)
        *out++ = '\0';
    return (size_t)(out - (const char *)words) / sizeof *words;
}

static char *pack_set(const struct labels *labels, char *out)
{
    for (size_t i = 0, used = labels->used; i < used; i++)
        if (labels->slots[i].set)
            out = pack_text(pack_text(out, labels->slots[i].key), labels->slots[i].value);
    return out;
}

size_t labels_pack_untitled(const struct labels *labels, uint64_t words[MOST_LABEL_WORDS])
{
    return end_packing(words, pack_set(labels, (char *)words));
}

size_t labels_pack(const struct labels *labels, uint64_t words[MOST_LABEL_WORDS])
{
    char *out = pack_set(labels, (char *)words), *title = pack_text(out, TITLE_LABEL);
    size_t length = title_read(title);
    return end_packing(words, length ? title + length + 1 : out);
}

size_t labels_append(uint64_t words[MOST_LABEL_WORDS], size_t count, const char *key,
                     const char *value)
{
    char *out = (char *)words;
    while (out < (char *)(words + count) && *out) {
        out += text_length(out) + 1;
        out += text_length(out) + 1;
    }
    return end_packing(words, pack_text(pack_text(out, key), value));
}
