/* The statements of one run's heap that a query reads, and for how long each holds. It runs on a
 * worker. daemon/encoding/statement.h says what they are. */
#ifndef DAEMON_QUERY_STATEMENTS_H
#define DAEMON_QUERY_STATEMENTS_H

#include "daemon/encoding/statement.h"
#include "daemon/query/gather.h"
#include "daemon/query/import.h"

/* Sums up to the start of a window, and up to its end. */
struct at_ends {
    struct amounts start;
    struct amounts end;
};

struct statement {
    struct statement_key {
        int64_t stream;
        int64_t stated_ns;
    } key;
    struct statement_text text;
    int64_t from_ns;                /* the end of the first slice that has any of it */
    struct at_ends state, resident; /* of SERIES_HEAP_STATE and SERIES_HEAP_RESIDENT */

    /* From statements_find_ends. */
    int64_t until_ns;  /* when it stops holding */
    bool is_abandoned; /* sampling was since switched off and on, which forgot its blocks */
};

struct heap_process {
    int64_t key; /* its stream */
    uint32_t pid;
    int64_t ended_ns;   /* or FOREVER; 0 if none of its threads has a row */
    int64_t watched_ns; /* when sampling was last switched on */
};

struct heap_thread {
    struct heap_thread_key {
        int64_t stream;
        int64_t wire_id;
    } key;
    int64_t row;
};

/* A zeroed one is empty. */
struct statements {
    TABLE(struct statement) all;
    TABLE(struct heap_process) processes;
    TABLE(struct heap_thread) threads;
    int64_t last_end_ns; /* of the processes, if all had ended by the end of the window; or 0 */
};

/* Learns when each process ended, from the threads that the importer knows. Those that ended last
 * in a scope count as alive, so that what they held then can be seen. False when out of memory. */
bool statements_learn_lives(struct statements *statements, const struct importer *importer,
                            const struct scope *scope, const struct scope_run *run, int64_t end_ns);

/* Finds or adds one, and returns its position. NO_ID when out of memory. */
uint32_t statements_intern(struct statements *statements, const struct statement_text *text);

/* The results hold for each statement whose later slices have all been read. False when out of
 * memory. */
bool statements_find_ends(struct statements *statements);

/* The id of the row of the thread that a text names, or 0. */
int64_t statements_thread(const struct statements *statements, const struct statement_text *text);

/* Adds what they say of the sampling and the resident memory in a window. */
void statements_describe(const struct statements *statements, struct window window,
                         struct profile_heap *heap);

void statements_free(struct statements *statements);

#endif
