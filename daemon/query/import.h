/* Adds the sum of one catalog's slices to a profile. It runs on a worker. */
#ifndef DAEMON_QUERY_IMPORT_H
#define DAEMON_QUERY_IMPORT_H

#include "daemon/encoding/chunk.h"
#include "daemon/encoding/slice.h"
#include "daemon/store/rows.h"

struct known_thread {
    int64_t key;           /* a thread_row's id */
    struct thread_row row; /* with no executable and no title */
    uint32_t executable;   /* in the profile, like the next two */
    uint32_t title;
    uint32_t id_plus_one;
};

struct process_counting {
    struct process_counting_key {
        uint32_t pid;
        uint32_t choice; /* in the profile's strings */
    } key;
    uint64_t on_ns, off_ns;
};

/* Most stacks have one sample, which needs no search. This is for the others. */
struct later_sample {
    struct sample_key key;
    uint32_t position_plus_one;
};

/* A profile being built, with what must be carried from one catalog to the next. Running out of
 * memory marks the profile as failed. */
struct importer {
    struct profile *profile;
    uint32_t pid;       /* the only process wanted, or 0 */
    bool takes_levels;  /* and nothing else. They are good only once levels.c has chosen them. */
    struct tree stacks; /* until importer_finish gives them to the profile */
    ARRAY(uint32_t) first_samples; /* by stack: a position in the profile's samples, plus one */
    TABLE(struct later_sample) later_samples;
    TABLE(struct known_thread) threads;
    TABLE(struct process_counting) counting;
    struct pool notes;
};

/* The threads that a catalog refers to must be known before it is imported. */
bool importer_know_thread(struct importer *importer, const struct thread_row *row);

/* Puts a known thread into the profile, if it is not there yet, and returns its id. */
uint32_t importer_use_thread(struct importer *importer, struct known_thread *thread);

/* `samples` may be NULL. By series, it gets the position of each sample, plus one. */
void importer_add(struct importer *importer, const struct catalog_copy *catalog,
                  const struct slice *sum, struct bytes run_labels, uint32_t *samples);

/* Completes the profile. Its stacks and samples are indexed only if more are added. */
void importer_finish(struct importer *importer);

/* Frees all but the profile. */
void importer_free(struct importer *importer);

#endif
