/* Every bound that the daemon puts on its peers and on itself. docs/limits.md explains them. */
#ifndef DAEMON_BASE_LIMITS_H
#define DAEMON_BASE_LIMITS_H

enum {
    /* One connection. */
    MAX_REQUEST_SIZE = 256 << 10,
    MAX_HELLO_SIZE = 64 << 10,
    MAX_LENT_SOCKETS = 64,
    MAX_QUEUED_FILES = 8,
    MAX_AGENT_OUTPUT = 32 << 20,
    GREETING_SECONDS = 10,
    STALL_SECONDS = 60,

    /* One run. */
    MAX_NAME_SIZE = 255,
    MAX_RUN_LABELS = 64,
    MAX_LABEL_SIZE = 255,
    MAX_LISTED_PROCESSES = 32, /* that have ended */
    MAX_STREAM_THREADS = 65536,

    /* One catalog: a few hours of a run. */
    MAX_THREAD_LABELS = 32,
    MAX_LABEL_VALUES = 1000,
    MAX_LABEL_SETS = 10000,
    /* Once this many threads have ended, new ones are summed by name: first those that last less
     * than a batch, and then all. */
    MAX_BRIEF_THREADS = 2048,
    MAX_ENDED_THREADS = 16384,
    MAX_THREAD_SUMS = 1024,
    MAX_NOTES = 64,
    CATALOG_SECONDS = 3 * 3600,
    FULL_CATALOG_SIZE = 64 << 20,
    MAX_CATALOG_SIZE = 96 << 20,

    /* One user. */
    MAX_USER_AGENTS = 8192,
    MAX_USER_UNIDENTIFIED = 256, /* connections to agent.sock that have not said HELLO */
    MAX_USER_CLIENTS = 256,
    MAX_USER_RUNS = 10000,
    FULL_USER_RUNS_SIZE = 64 << 20, /* the oldest ended run makes way for a new one */
    MAX_USER_RUNS_SIZE = 96 << 20,  /* new processes are refused */
    MAX_USER_WAITING_FILES = 16,    /* that came with frames which have not all arrived */
    MAX_USER_NAMES = 1000,          /* with a CPU counter of their own */
    MAX_USER_CATALOGS_SIZE = 96 << 20,
    MAX_USER_HELD_SIZE = 256 << 20,
    MAX_USER_UNSTORED_SIZE = 32 << 20,
    GUARANTEED_USER_UNSTORED_SIZE = 1 << 20, /* however much the others have */

    /* The daemon. */
    MAX_ABSENCES = 256,
    MAX_SPOOL_FILES = 1 << 17, /* in one scan of the folder */
    MAX_UNSTORED_SIZE = 64 << 20,
    MAX_ANSWER_ENTRIES = 16 << 20,
    MAX_ANSWER_THREADS = 2 << 20,
    MAX_STRETCH_SECONDS = 24 * 3600,
};

#endif
