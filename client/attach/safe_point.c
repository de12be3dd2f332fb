/* Unwinds a stopped thread, and judges each of its frames. */
#include "client/attach/safe_point.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "common/kernel.h"
#include "common/unwind/cfi.h"

#define IN_LOADER "the dynamic loader"
#define IN_LIBC "the C library"
#define IN_ALLOCATOR "code that has an allocator of its own"

enum { MAX_DEPTH = 512, CONTENDED_LOCK = 2 };

/* The allocator's inner functions have no names, but all lie this near to malloc. */
enum { ALLOCATOR_REACH = 32 << 10 };

static const char *const allocator_names[] = {
    "malloc",        "free",           "calloc",  "realloc",     "memalign",
    "aligned_alloc", "posix_memalign", "valloc",  "malloc_trim", "malloc_stats",
    "malloc_info",   "mallocx",        "mallctl",
};

/* These hold a lock that loading needs while they wait or call back, or end the thread. */
static const char *const locking_names[] = {
    "fork",      "exit",      "quick_exit", "abort",           "pthread_exit",   "pthread_create",
    "setuid",    "setgid",    "seteuid",    "setegid",         "setreuid",       "setregid",
    "setresuid", "setresgid", "setgroups",  "dl_iterate_phdr", "__cxa_finalize",
};

static const long allowed_calls[] = {
    SYS_accept,          SYS_accept4,         SYS_clock_nanosleep,
    SYS_connect,         SYS_epoll_pwait,     SYS_fdatasync,
    SYS_flock,           SYS_fsync,           SYS_io_getevents,
    SYS_mq_timedreceive, SYS_msgrcv,          SYS_nanosleep,
    SYS_ppoll,           SYS_pselect6,        SYS_pwrite64,
    SYS_readv,           SYS_recvfrom,        SYS_recvmmsg,
    SYS_recvmsg,         SYS_restart_syscall, SYS_semop,
    SYS_rt_sigsuspend,   SYS_rt_sigtimedwait, SYS_semtimedop,
    SYS_sendmsg,         SYS_sendto,          SYS_wait4,
    SYS_waitid,          SYS_write,           SYS_writev,
    SYS_epoll_pwait2,    SYS_io_uring_enter,
#ifdef SYS_poll
    SYS_epoll_wait,      SYS_pause,           SYS_poll,
    SYS_select,
#endif
};

bool safe_point_allows_call(const struct system_call *call)
{
    /* glibc's allocator opens and reads files under /proc, but those never wait. */
    if (call->number == SYS_read || call->number == SYS_openat || call->number == SYS_fcntl)
        return call->was_waiting;
    /* Whoever waits for a lock may hold another. */
    if (call->number == SYS_futex)
        return call->was_waiting && ((call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
                                     (uint32_t)call->arguments[2] != CONTENDED_LOCK);
    for (size_t i = 0; i < LENGTH_OF(allowed_calls); i++)
        if (call->number == allowed_calls[i])
            return true;
    return false;
}

static bool add_functions(struct unsafe_code *code, const struct image_module *module,
                          const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (uint32_t index = 0; (index = dynamic_find_next(&module->dynamic, names[i], index));) {
            Elf64_Sym symbol;
            dynamic_symbol(&module->dynamic, index, &symbol);
            uintptr_t start = module->bias + symbol.st_value;
            if (!ARRAY_PUSH(&code->functions,
                            (struct unsafe_function){start, start + symbol.st_size, names[i]}))
                return false;
        }
    }
    return true;
}

bool unsafe_code_find(struct unsafe_code *code, const struct glibc *glibc,
                      const struct image *image)
{
    code->glibc = glibc;
    code->malloc = image_symbol(glibc->libc, "malloc");
    ARRAY_EACH (module, &image->modules) {
        bool is_glibc = dynamic_is_glibc(&module->dynamic);
        if (module == glibc->loader ||
            (!is_glibc && !dynamic_find_next(&module->dynamic, "malloc", 0)))
            continue;
        if (!add_functions(code, module, allocator_names, LENGTH_OF(allocator_names)) ||
            !(is_glibc ? add_functions(code, module, locking_names, LENGTH_OF(locking_names))
                       : ARRAY_PUSH(&code->allocators, module)))
            return false;
    }
    return true;
}

void unsafe_code_free(struct unsafe_code *code)
{
    ARRAY_FREE(&code->functions);
    ARRAY_FREE(&code->allocators);
}

struct walk {
    const struct unsafe_code *code;
    const struct tracee *tracee;
    struct address_space space;
    struct frame frame;
    size_t depth;
    bool is_in_allowed_call; /* at the latest interruption: ours, or a signal's */
    bool has_met_program;    /* since then */
};

static bool is_runtime(const struct image_module *module)
{
    return module && (module->header->path[0] == '[' || dynamic_is_glibc(&module->dynamic));
}

static const char *judge_place(const struct walk *walk, const struct image_module *module,
                               uintptr_t address)
{
    const struct unsafe_code *code = walk->code;
    if (module == code->glibc->loader)
        return IN_LOADER;
    ARRAY_EACH (function, &code->functions)
        if (address >= function->start && address < function->end)
            return function->name;
    /* Tail calls and inlining leave no telling its allocator from the rest of a module. */
    ARRAY_EACH (allocator, &code->allocators)
        if (*allocator == module && !walk->is_in_allowed_call)
            return IN_ALLOCATOR;
    return NULL;
}

/* Such as memcpy. A function with no frame calls nothing, and so takes no lock. */
static bool is_plain_leaf(const struct walk *walk, const struct cfi_row *row)
{
    uintptr_t distance = walk->frame.pc - walk->code->malloc + ALLOCATOR_REACH;
    return walk->frame.interrupted && row->cfa_kind == CFI_IS_OFFSET &&
           row->cfa_register == REGISTER_SP && row->cfa_offset <= (int)sizeof(uintptr_t) &&
           distance > 2 * (uintptr_t)ALLOCATOR_REACH;
}

/* Beneath a signal's handler the call's number is gone. PostgreSQL's workers live above one. */
static void note_interruption(struct walk *walk)
{
    walk->has_met_program = false;
    walk->is_in_allowed_call = walk->depth
                                   ? arch_is_by_system_call(&walk->space.code, walk->frame.pc)
                                   : safe_point_allows_call(&walk->tracee->call);
}

/* Judges one frame, and moves to its caller's. `step` says whether there is one. */
static const char *judge_frame(struct walk *walk, enum step *step)
{
    if (walk->frame.interrupted)
        note_interruption(walk);
    uintptr_t address = frame_address(&walk->frame);
    const struct image_module *module = image_code_at(walk->tracee->image, address);
    const char *obstacle = judge_place(walk, module, address);
    if (obstacle)
        return obstacle;
    *step = STEP_DONE;
    if (arch_leave_trampoline(&walk->space, &walk->frame))
        return NULL;

    struct fde fde;
    struct cfi_row row;
    bool has_rules = module &&
                     eh_frame_find(&walk->space.code, module->eh_frame_hdr, address, &fde) &&
                     cfi_find_row(&fde, address, &row);
    walk->has_met_program |= !is_runtime(module);
    if (!walk->has_met_program && !walk->is_in_allowed_call &&
        !(has_rules && is_plain_leaf(walk, &row)))
        return IN_LIBC;
    /* Generated code has no rules, but it is no part of what we look for either. */
    *step = has_rules ? cfi_step(&row, &walk->space, &walk->frame) : STEP_FAILED;
    return NULL;
}

static const char *judge_stack(const struct unsafe_code *code, const struct tracee *tracee)
{
    uint8_t stack_block[MEMORY_BLOCK], code_block[MEMORY_BLOCK];
    struct walk walk = {.code = code, .tracee = tracee};
    image_open_window(tracee->image, &walk.space.stack, stack_block);
    image_open_window(tracee->image, &walk.space.code, code_block);
    registers_to_frame(&tracee->registers, &walk.frame);
    for (enum step step = STEP_DONE; step == STEP_DONE && walk.depth < MAX_DEPTH; walk.depth++) {
        const char *obstacle = judge_frame(&walk, &step);
        if (obstacle)
            return obstacle;
    }
    return walk.has_met_program ? NULL : IN_LIBC;
}

/* Without libpthread the loader only counts, and there is one thread. */
static bool holds(const pthread_mutex_t *lock, pid_t inner_tid)
{
    return lock->__data.__owner == inner_tid || (lock->__data.__count && !lock->__data.__lock);
}

/* A fork during another thread's dlopen leaves the child's loader half way for good. */
static bool is_loader_in_the_way(const struct glibc *glibc, const struct image *image,
                                 pid_t inner_tid)
{
    pthread_mutex_t load, list;
    int state = 0;
    image_load(image, &state, glibc->loader_state, sizeof state);
    return !image_load(image, &load, glibc->load_lock, sizeof load) ||
           !image_load(image, &list, glibc->list_lock, sizeof list) || holds(&load, inner_tid) ||
           holds(&list, inner_tid) || (state && !load.__data.__lock);
}

const char *safe_point_obstacle(const struct unsafe_code *code, const struct tracee *tracee,
                                pid_t inner_tid)
{
    const struct image_mapping *place =
        image_mapping_at(tracee->image, registers_pc(&tracee->registers));
    if (!place)
        return "code that was loaded a moment ago";
    return is_loader_in_the_way(code->glibc, tracee->image, inner_tid) ? IN_LOADER
                                                                       : judge_stack(code, tracee);
}
