/* How gprofctl starts an agent in a process that is already running.
 *
 * The shared library exports one attach_point. gprofctl reads it from outside, and has a thread of
 * the host call its functions. An agent stays loaded for good, so a later gprofctl may meet this
 * one: a change of layout or meaning needs a new ATTACH_VERSION. */
#ifndef COMMON_ATTACH_POINT_H
#define COMMON_ATTACH_POINT_H

#include "wire.h"

enum { ATTACH_VERSION = 1 };

#define ATTACH_POINT_NAME "gprof_agent_attach_point"

/* Goes before the path that dlopen is given. It tells the constructor to wait for `start`. */
#define ATTACH_PATH_PREFIX "/./."

enum attach_state {
    ATTACH_LOADING, /* its constructor has not run */
    ATTACH_IDLE,
    ATTACH_STARTING,
    ATTACH_RECORDING,
    ATTACH_LEAVING,
};

/* A module whose file gprofctl has given to the daemon, since the process cannot open it. */
struct attach_file {
    uint64_t header; /* where its ELF header is mapped */
    uint64_t device;
    uint64_t inode;
    uint64_t file_size;
    int64_t modified_ns;
};

/* All of it is gone once `start` returns. */
struct attach_request {
    char *const *environment; /* the variables that `run` would set */
    int64_t duration_ns;      /* after which the agent detaches, or 0 */
    const int32_t *threads;   /* by their ids in the process, which may have no /proc */
    uint64_t thread_count;
    const struct attach_file *files;
    uint64_t file_count;
    uint64_t has_lent_socket; /* which goes with this daemon, so that no later one can be reached */
};

struct attach_point {
    uint32_t version;
    _Atomic uint32_t state;
    /* Set by `start`, and cleared by gprofctl once it has given the thread back. A sample before
     * that would end the thread's system call with EINTR. */
    _Atomic uint32_t thread_is_borrowed;
    uint32_t unused;
    uint8_t token[WIRE_ID_SIZE]; /* of the run, unless the agent is idle */

    /* Registers the fork handler. It holds nothing while it waits for glibc's lock, so gprofctl may
     * abandon the call there. */
    void (*prepare)(void);

    /* Called with the loader locked. Returns 0 or -errno: EBUSY unless the agent is idle, EAGAIN if
     * its last thread has yet to end, ECHILD if it can make none, and EINPROGRESS if it has done a
     * part and must be called again. */
    int (*start)(const struct attach_request *request);
};

#endif
