/* Sets labels on a host thread, and packs them in the signal handler or the sender. */
#include "agent/record/labels.h"

#include <stdatomic.h>

#include "agent/base/text.h"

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

static char *pack_text(char *out, const char *text)
{
    while ((*out++ = *text++))
        continue;
    return out;
}

size_t labels_pack(const struct labels *labels, uint64_t words[MOST_LABEL_WORDS])
{
    char *start = (char *)words, *out = start;
    for (size_t i = 0, used = labels->used; i < used; i++)
        if (labels->slots[i].set)
            out = pack_text(pack_text(out, labels->slots[i].key), labels->slots[i].value);
    while ((size_t)(out - start) % sizeof *words)
        *out++ = '\0';
    return (size_t)(out - start) / sizeof *words;
}
