/* Sites: the places that sampled blocks come from, each a stack on a thread with its labels.
 *
 * Hooks add to a site's sums, so a burst of samples needs no more room than one. The sender reports
 * the sites that changed, and reuses those that hold nothing. Lock-free. The memory is never
 * unmapped, as a thread may be in a hook. */
#ifndef AGENT_SOURCES_HEAP_SITES_H
#define AGENT_SOURCES_HEAP_SITES_H

#include "agent/record/thread.h"

enum { SITE_ID_BITS = 19 };

struct site_sums {
    _Atomic int64_t bytes;
    _Atomic int64_t object_parts;
    _Atomic int64_t samples;
};

/* All that tells one site from another, besides its labels and addresses. */
struct site_origin {
    struct thread *thread;
    uint32_t thread_number; /* among the threads that have had that record */
    uint32_t watch;
    uint32_t interval;
    uint32_t code_generation;
};

struct site {
    _Atomic uint32_t users; /* its blocks, and the hooks that are at work on it */
    _Atomic uint32_t next;  /* among the changed sites, or the spare ones */
    uint16_t cells;
    _Atomic bool is_changed;

    /* The rest is zeroed for each use. */
    bool whole;
    uint16_t label_words;
    uint16_t depth;
    uint64_t hash;
    struct site_origin origin;
    struct site_sums allocated; /* since they were last reported, like the next */
    struct site_sums change;

    /* The sender's. */
    struct site_sums held;
    uint32_t next_known;
    uint32_t wire_thread;
    uint16_t rounding; /* random, and added to parts of an object before they are dropped */
    bool is_known;
    bool is_translated;

    uint64_t words[]; /* the labels, the addresses, and room for one more */
};

struct site_key {
    struct site_origin origin;
    uint64_t labels_digest;
    uint64_t stack_digest;
};

struct site_contents {
    const uint64_t *labels;
    size_t label_words;
    const uint64_t *addresses;
    size_t depth;
    bool whole;
};

/* Sender, before anything else. False when out of memory. */
bool sites_open(void);

/* Hook. The site stays until site_release. NULL if there is none, or no room for one. */
struct site *sites_find(const struct site_key *key);
struct site *sites_add(const struct site_key *key, const struct site_contents *contents);
void site_release(struct site *site);

/* After adding to its sums, and before releasing it. */
void site_mark_changed(struct site *site);

/* An id is never 0. */
uint32_t site_id(const struct site *site);
struct site *site_with_id(uint32_t id);

/* Sender. A site that is visited counts as unchanged, and as known, from just before. */
void sites_visit_changed(void (*visit)(struct site *site));
void sites_visit_known(void (*visit)(struct site *site));

/* Sender. Makes spare the known sites that have no user and no change. */
void sites_sweep(void);

/* In a forked child. */
void sites_forget(void);

#endif
