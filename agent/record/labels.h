/* A thread's labels. That thread sets them; its signal handler and the sender read them. */
#ifndef AGENT_RECORD_LABELS_H
#define AGENT_RECORD_LABELS_H

#include "agent/base/sys.h"

enum { MOST_LABELS = 16, LABEL_KEY_SIZE = 63, LABEL_VALUE_SIZE = 128 };

#define LABEL_OVERFLOW "[overflow]"

struct label {
    volatile bool set; /* false while the texts change */
    char key[LABEL_KEY_SIZE];
    char value[LABEL_VALUE_SIZE];
};

/* Held as text, not interned, so that a week of request ids leaves room for today's. */
struct labels {
    volatile size_t used;
    struct label slots[MOST_LABELS];
};

/* With room for the agent's own. */
enum { MOST_LABEL_WORDS = (sizeof(struct labels) + 2 * sizeof(struct label)) / sizeof(uint64_t) };

/* As gprof_agent_label. */
int labels_set(struct labels *labels, const char *key, const char *value);

/* Writes key, NUL, value, NUL for each, and zeros up to a whole word. Returns the words used.
 * The first adds the process's title. */
size_t labels_pack(const struct labels *labels, uint64_t words[MOST_LABEL_WORDS]);
size_t labels_pack_untitled(const struct labels *labels, uint64_t words[MOST_LABEL_WORDS]);

/* Adds one of the agent's own to `count` packed words, and returns the new count. */
size_t labels_append(uint64_t words[MOST_LABEL_WORDS], size_t count, const char *key,
                     const char *value);

/* Equal for equal labels in equal order, and 0 only for none. */
uint64_t labels_hash(const struct labels *labels);

/* Adds a text to such a hash. */
uint64_t labels_hash_text(uint64_t hash, const char *text);

#endif
