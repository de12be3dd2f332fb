/* Every message between an agent and the daemon. Released layouts never change.
 *
 * agent.sock is a stream of frames in native byte order. A frame is a wire_frame, one of the
 * structures below, then that type's tail, then zeros up to a multiple of 8 bytes. A structure
 * grows only at its end: readers find the tail by `fixed_size`, take missing fields as zero, and
 * skip types that they do not know. Texts in a tail each end with a NUL and may hold any other
 * byte.
 *
 * A connection carries HELLO, then any mix of the rest. A short process may have written everything
 * and gone before the daemon accepts it. Only descriptors wait for the first WIRE_ACK: the kernel
 * caps a user's descriptors in flight, and a stopped daemon must not use up the host's share. */
#ifndef WIRE_H
#define WIRE_H

#include <stdint.h>

#define WIRE_MAGIC UINT32_C(0x64667067) /* "gpfd" */

enum {
    WIRE_VERSION = 1,
    WIRE_ALIGNMENT = 8,
    WIRE_ID_SIZE = 16,
    WIRE_MAX_FRAME_SIZE = 16 << 20,
    WIRE_MAX_DEPTH = 1024,
    WIRE_MAX_MODULES = 65535,
    WIRE_MAX_TEXT = 4096,
    WIRE_MAX_BUILD_ID = 64,
    WIRE_THREAD_NAME_SIZE = 16,
    WIRE_MAX_TIMED = 1000,
    WIRE_MIN_RATE = 1,
    WIRE_MAX_RATE = 1000,
    WIRE_DEFAULT_RATE = 100,
    WIRE_MIN_HEAP_INTERVAL = 1 << 10,
    WIRE_MAX_HEAP_INTERVAL = 64 << 20,
    WIRE_DEFAULT_HEAP_INTERVAL = 512 << 10,
    WIRE_HEAP_STATEMENT_SECONDS = 3600,
};

enum wire_type {
    /* Agent to daemon. */
    WIRE_HELLO = 1,
    WIRE_MODULE = 2,
    WIRE_BATCH = 3,
    WIRE_DONE = 4,
    WIRE_SYNC = 5, /* no structure; asks for a WIRE_ACK now */
    WIRE_IDLE = 6,
    WIRE_STORED = 7,

    /* gprofctl to daemon, on a connection that has no HELLO. Each is a wire_loan. */
    WIRE_LEND_FILE = 24,
    WIRE_LEND_SOCKET = 25,

    /* Daemon to agent. */
    WIRE_ACK = 32,
    WIRE_CONTROL = 33,

    /* Inside a batch's tail, framed in the same way. */
    WIRE_THREAD = 64,
    WIRE_LABELS = 65,
    WIRE_SAMPLE = 66, /* METRIC_CPU and METRIC_WALL */
    WIRE_ARCS = 67,   /* METRIC_CALLS */
    WIRE_BLOCKS = 68, /* METRIC_EXECUTIONS */
    WIRE_NOTE = 69,
    WIRE_AMOUNT = 70, /* a wire_sample of any metric from FIRST_ADDED_METRIC on */
    WIRE_HEAP = 71,
    WIRE_NAMED_MODULE = 76,
    WIRE_NAME = 77,
    WIRE_COUNTED = 80,
};

struct wire_frame {
    uint32_t size; /* of the structure and the tail, without this header or the padding */
    uint16_t type;
    uint16_t fixed_size; /* of the structure; a multiple of 8 */
};

/* An address is a module's id above the 48-bit address in that module's own ELF file. It lies
 * inside an instruction of the function meant: return addresses have had 1 taken off. */
#define WIRE_ADDRESS(module, offset) ((uint64_t)(module) << 48 | (uint64_t)(offset))
#define WIRE_ADDRESS_MODULE(address) ((uint32_t)((address) >> 48))
#define WIRE_ADDRESS_OFFSET(address) ((address) & ((UINT64_C(1) << 48) - 1))

/* Addresses in module 0 are not code. */
enum wire_marker {
    WIRE_MARKER_UNKNOWN = 0,   /* code in no module, such as a JIT's */
    WIRE_MARKER_PROFILER = 1,  /* leaf: time in the agent */
    WIRE_MARKER_UNSAMPLED = 2, /* leaf: time that the kernel charged and no sample saw */
    WIRE_MARKER_TRUNCATED = 3, /* root: the unwinder stopped early */
    WIRE_MARKER_OVERFLOW = 4,  /* root: only the leaf was kept */
};

/* The rest of module 0 holds numbers, for the metrics of common/durations.h. */
#define WIRE_FIRST_NUMBER (UINT64_C(1) << 47)
#define WIRE_NUMBER(number) (WIRE_FIRST_NUMBER | ((uint64_t)(number) & (WIRE_FIRST_NUMBER - 1)))
#define WIRE_IS_NUMBER(address) ((address) >> 47 == 1)

enum wire_hello_flag {
    WIRE_HELLO_FIRST_PROCESS = 1 << 0, /* the one that began the run, or an exec of it */
    WIRE_HELLO_WANTS_ACK_FLAGS = 1 << 1,
};

/* A stream is one process between its fork or exec and its exit or next exec. It keeps its id and
 * its batch numbers when it reconnects.
 * Tail: the run's name, the executable's path, GPROFD_LABELS, and /proc/self/cgroup. */
struct wire_hello {
    uint32_t magic;
    uint32_t version;
    uint8_t stream[WIRE_ID_SIZE];
    uint8_t token[WIRE_ID_SIZE]; /* shared by the whole run, and secret */
    int64_t started_ns;          /* the stream's start, CLOCK_REALTIME */
    uint32_t flags;
    uint32_t tick_hz; /* the kernel's tick, which bounds the real sampling rate */
};

enum wire_module_flag {
    WIRE_MODULE_EXECUTABLE = 1 << 0,
    WIRE_MODULE_HAS_FILE = 1 << 1,
    WIRE_MODULE_HAS_DEBUG_FILE = 1 << 2,
    WIRE_MODULE_HOOKED = 1 << 3,    /* built with -pg */
    WIRE_MODULE_PATCHABLE = 1 << 4, /* built with count_cflags */
};

/* What a module's offsets are offsets into. Also in the store and in saved files. */
enum module_kind {
    MODULE_KIND_ELF = 0,
    /* The rest have no file, and each offset stands for a name that a WIRE_NAME gives. */
    MODULE_KIND_JIT = 1,
    MODULE_KIND_KERNEL = 2,
    MODULE_KIND_COUNT
};

/* Sent on each connection before any batch that refers to it, and again when its flags change. The
 * file and then its debuglink file come as SCM_RIGHTS with the frame's first byte. A process that
 * can no longer open the file, as after chroot, sends the same identity with no descriptor.
 * Tail: the path, then `image_size` bytes of ELF for a module with no file (the vDSO). */
struct wire_module {
    uint32_t id; /* 1 to WIRE_MAX_MODULES, and never another file's within a stream */
    uint32_t flags;
    uint64_t device;
    uint64_t inode;
    uint64_t file_size;
    int64_t modified_ns;
    uint32_t image_size;
    uint32_t build_id_size;
    uint8_t build_id[WIRE_MAX_BUILD_ID];
    uint32_t kind; /* enum module_kind */
    uint32_t unused;
};

/* From the run's owner, with one descriptor: a module's file that an attached process cannot open,
 * or a socket that listens in that process's network namespace. The answer is a WIRE_DONE. */
struct wire_loan {
    uint8_t token[WIRE_ID_SIZE];
    struct wire_module module; /* of a file: the identity that the agent will give it */
};

enum wire_batch_flag {
    WIRE_BATCH_PAUSED = 1 << 0,
    WIRE_BATCH_WALL = 1 << 1,
    WIRE_BATCH_COUNTING = 1 << 2,    /* code was patched for counting */
    WIRE_BATCH_WALL_DENIED = 1 << 3, /* a blocked thread's position could not be read */
    WIRE_BATCH_EXIT = 1 << 4,        /* the process is about to exit */
    WIRE_BATCH_EXEC = 1 << 5,        /* it is about to exec; if that fails, more batches follow */
    WIRE_BATCH_DETACHED = 1 << 6,
    WIRE_BATCH_KERNEL = 1 << 10, /* kernel frames were on, so the tick did not bound the rate */
};

/* What a process did in an interval, usually 250 ms. Intervals abut, and the rate and the first
 * three flags hold for the whole of one. An idle process sends nothing, so its next interval is
 * long. A batch is applied whole or not at all, and never changes once sent.
 * Tail: frames. A THREAD or LABELS comes before the frames that use its id. */
struct wire_batch {
    uint64_t number;   /* from 1; the daemon ignores those that it has */
    int64_t start_ns;  /* CLOCK_MONOTONIC, like the next two */
    int64_t active_ns; /* nothing was recorded between start_ns and this */
    int64_t end_ns;
    int64_t end_realtime_ns;
    uint64_t lost_samples;
    uint64_t lost_calls;
    uint32_t rate_hz;
    uint32_t flags;
    uint64_t resident_bytes; /* at about its end, or 0 if that is not known */
};

/* A thread appears in the batch in which it was first seen, in those in which it ran or has wall
 * samples, and in the one in which it ended. All threads end with their stream. Id 0 is never
 * defined, and stands for no thread in particular.
 * Tail: nothing, or the title of the process when that has changed. */
struct wire_thread {
    uint32_t id;        /* never reused within a stream */
    uint32_t tid;       /* as the process sees it; 0 for a sum of ended threads of one name */
    int64_t started_ns; /* CLOCK_MONOTONIC */
    int64_t ended_ns;   /* 0 while it lives */
    uint64_t user_ns;   /* in this batch, like the next */
    uint64_t system_ns;
    char name[WIRE_THREAD_NAME_SIZE];
};

/* A set of thread labels. Id 0 is the empty set.
 * Tail: `count` pairs of texts, key and value. */
struct wire_labels {
    uint32_t id; /* good for this batch */
    uint32_t count;
};

/* The first release closes the connection at a WIRE_SAMPLE of an added metric, and skips a
 * WIRE_AMOUNT.
 * Tail: the addresses of the metric's subject. A stack has 1 to WIRE_MAX_DEPTH, leaf first; an arc
 * its caller and its callee; a location one; and a thread none. */
struct wire_sample {
    uint64_t amount; /* in the metric's raw unit */
    uint32_t count;  /* of samples; 0 for an amount that was accounted, not sampled */
    uint32_t thread;
    uint32_t labels; /* kept only with a stack */
    uint32_t metric; /* enum metric_id, of common/metrics.h */

    /* Only in a WIRE_AMOUNT. */
    uint32_t count_high; /* the bits above `count` */
    uint32_t unused;
};

static inline uint64_t wire_sample_count(const struct wire_sample *sample)
{
    return (uint64_t)sample->count_high << 32 | sample->count;
}

enum wire_heap_flag {
    WIRE_HEAP_BEGINS = 1 << 0, /* the statement's first batch */
    WIRE_HEAP_STOPS = 1 << 1,  /* sampling has been switched off */
};

/* Comes first in every batch while the heap is sampled. The batch's samples of METRIC_HEAP and
 * METRIC_HEAP_OBJECTS are changes: the amount and the count are signed, and `thread` may have
 * ended.
 *
 * Changes belong to a statement, which starts from nothing and replaces the one before. The agent
 * makes one on each connection, and every WIRE_HEAP_STATEMENT_SECONDS, by sending all that is held.
 * So a daemon needs no older history than that, and recovers from what it has lost. */
struct wire_heap {
    int64_t stated_ns;        /* CLOCK_REALTIME, like the next; it rises within a stream */
    int64_t watched_ns;       /* when sampling was switched on */
    uint32_t interval;        /* the mean bytes between samples */
    uint32_t widest_interval; /* since `watched_ns` */
    uint64_t flags;

    /* In a statement these add up to the growth since `watched_ns`: of resident memory, and of the
     * part of it that is files or is shared. */
    int64_t resident_change;
    int64_t shared_change;
};

/* Tail: a sentence for whoever reads this stretch. */
struct wire_note {
    /* Unless 0, only a daemon that does not know this metric shows the note. It is for a process
     * that may end before any WIRE_ACK. */
    uint32_t unless_metric;
    uint32_t unused;
};

/* Defines a module that is no file, in each batch that has its addresses and before them. To the
 * first release they are WIRE_MARKER_UNKNOWN. */
struct wire_named_module {
    uint32_t id; /* as in wire_module */
    uint32_t kind;
};

/* Names an address in such a module, for this batch and for earlier ones of the run. One user's
 * processes never give an address of a kind two names.
 * Tail: the name, which is empty if `same_as` is not 0. */
struct wire_name {
    uint64_t address;
    uint64_t same_as; /* an address that this batch has named already */
};

/* Heads WIRE_ARCS, whose tail is wire_arcs, and WIRE_BLOCKS, whose tail is wire_blocks. The same
 * arc or block may be listed more than once. */
struct wire_counts {
    uint32_t thread;
    uint32_t unused;
};

struct wire_arc {
    uint64_t caller;
    uint64_t callee;
    uint64_t count;
};

/* Which code of one module was patched for counting throughout the batch.
 * Tail: wire_counted_ranges. */
struct wire_counted {
    uint64_t base; /* an address in the module */
};

/* Every function that starts in it is counted. An empty one is a function that is skipped, though
 * it may be counted at other times or in other processes. */
struct wire_counted_range {
    uint32_t start; /* from the base */
    uint32_t end;
};

struct wire_block {
    uint64_t address; /* of the block's call to __sanitizer_cov_trace_pc */
    uint64_t count;
};

enum wire_ack_flag {
    WIRE_ACK_WATCHES_IDLE = 1 << 0, /* the daemon acts on this process's WIRE_IDLE */
};

/* The agent keeps every batch above `stored`, and sends those again when it reconnects. The daemon
 * answers a HELLO that it admits with one of these. */
struct wire_ack {
    uint64_t received;
    uint64_t stored;

    /* The rest comes only after WIRE_HELLO_WANTS_ACK_FLAGS. */
    uint64_t flags;
    /* What the daemon knows, with a bit for each number. The first release sends none of them, and
     * knows the metrics below FIRST_ADDED_METRIC, operations 1 to 7, and ELF files. A later daemon
     * skips what it does not know, and its reports say so. */
    uint64_t metrics;
    uint64_t operations;
    uint64_t module_kinds;
};

/* What daemons have said is stored, and the agent has let go of. It follows a later HELLO, so that
 * a daemon whose store lacks those batches can count them as lost. */
struct wire_stored {
    uint64_t batch; /* the last of them, whose end and rate these are */
    int64_t end_realtime_ns;
    uint64_t samples; /* in them all, with those that they count as lost; like the next */
    uint64_t calls;
    uint32_t rate_hz;
    uint32_t unused;
};

/* The agent is going to sleep. The daemon reads the process's CPU clock at this interval, and sends
 * a WIRE_ACK once it has moved. Any frame from the daemon wakes the agent, and ends the watch. */
struct wire_idle {
    int64_t cpu_ns; /* CLOCK_PROCESS_CPUTIME_ID */
    int64_t interval_ns;
};

enum wire_operation {
    WIRE_OP_FLUSH = 1,
    WIRE_OP_PAUSE = 2, /* value: 1 pauses, 0 resumes */
    WIRE_OP_RATE = 3,  /* value: Hz */
    WIRE_OP_WALL = 4,  /* value: on or off */
    /* value: on or off, for the modules built for it or else the program. Off with any tail says
     * that chosen functions match nothing yet, so the agent still looks out for new modules. */
    WIRE_OP_COUNT = 5,
    WIRE_OP_DETACH = 6, /* the agent closes the connection after its answer */
    /* Counts only the functions in the tail. Each pair of addresses is the first byte of some
     * code and the byte after its last. The pairs are sorted, and do not overlap. */
    WIRE_OP_COUNT_ONLY = 7,
    /* value: 1 says that more of the run's settings are to come, and 0 that they have. A new
     * program waits for the first WIRE_ACK, which follows the other settings, and then for that. */
    WIRE_OP_HOLD = 8,
    WIRE_OP_HEAP = 9, /* value: on or off */
    /* value: on or off; while on, even with no functions, the agent looks out for new modules.
     * Tail: the first byte of each function that is to be timed, in place of any others. The
     * answer's value is how many are, and its tail has the rest. */
    WIRE_OP_TIME = 10,
    WIRE_OP_HEAP_INTERVAL = 11, /* value: bytes */
    WIRE_OP_KERNEL = 15,        /* value: on or off; common/kernel_frames.h explains its errors */
    /* The answer follows every module that is loaded, even those that no batch refers to. */
    WIRE_OP_LIST_MODULES = 20,
    WIRE_OP_LIMIT, /* one above the last */
};

/* The agent sends what it has, acts, and answers with WIRE_DONE.
 * Tail: for a setting that has a text, that text. */
struct wire_control {
    uint64_t request;
    uint32_t operation;
    uint32_t value;
};

/* Why jumps that nothing uses any more are still in the process's code. */
enum wire_leftover {
    WIRE_LEFTOVER_NONE,
    WIRE_LEFTOVER_THREAD, /* some thread has yet to be seen elsewhere */
    WIRE_LEFTOVER_SEARCH, /* its memory is still being searched for their addresses */
    WIRE_LEFTOVER_FOUND,  /* it holds some of those */
    WIRE_LEFTOVER_UNSEARCHABLE,
};

struct wire_done {
    uint64_t request;
    /* 0 or an errno. ENOSYS: unknown operation. For counting, ENOENT: no such function can be
     * patched; EACCES or EPERM: the system forbids writing to code; ENOTSUP: not on this CPU or
     * kernel. */
    int32_t error;
    uint32_t value;    /* for counting: how many functions are counted now */
    uint32_t skipped;  /* for counting: how many of those chosen are not */
    uint32_t obstacle; /* the commonest reason for that, from common/code/obstacle.h */
    uint32_t leftover; /* after switching something off, or detaching: an enum wire_leftover */
    uint32_t reserved;
};

/* The tail of a WIRE_DONE: functions that were chosen, and cannot be patched. */
struct wire_refusal {
    uint64_t address;
    uint32_t obstacle; /* of common/code/obstacle.h */
    uint32_t unused;
};

/* A process that cannot reach the socket's path, as after chroot, tries the abstract socket named
 * by this prefix and the socket directory, cut to fit sun_path. */
#define WIRE_ABSTRACT_PREFIX "gprofd:"

/* How a run reaches its descendants: TOKEN:FIRST:UID[:PID:NS]. TOKEN is 32 hex digits, FIRST is the
 * first process's pid, and UID is the user whose daemon the run uses. An exec adds its PID, and the
 * CPU time that the process has used so far, which the new image must not report. */
#define WIRE_RUN_VARIABLE "GPROFD_RUN"

/* The agent is inert in a program that exports this symbol, as gprofd and gprofctl do. */
#define WIRE_INERT_SYMBOL gprof_agent_stay_inert

#endif
