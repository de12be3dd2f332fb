/* Start-up, fork and exit. Runs on host threads. */
#include "agent/lifecycle/agent.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/attach/attachment.h"
#include "agent/base/own_memory.h"
#include "agent/base/text.h"
#include "agent/gmon/gmon_out.h"
#include "agent/link/dial.h"
#include "agent/loop/loop.h"
#include "agent/loop/sender.h"
#include "agent/loop/sources.h"
#include "agent/loop/start.h"
#include "agent/modules/modules.h"
#include "agent/patch/moment.h"
#include "agent/record/record.h"
#include "agent/settings/environment.h"
#include "agent/settings/run.h"
#include "agent/settings/settings.h"
#include "agent/unwind/unwind.h"

enum { UNSTARTED, STARTING, ACTIVE, INERT };
enum { ENDS_PER_HARVEST = 64, GMON_LIMIT_MS = 30000 };

/* More than this before our constructor was probably used by an earlier, unprofiled program. */
static const int64_t longest_loading_ns = 2 * (int64_t)NS_PER_SECOND;

int __cxa_atexit(void (*function)(void *), void *argument, void *library);
int __cxa_at_quick_exit(void (*function)(void *), void *library);

static _Atomic int state;
static int pid;
static _Atomic bool children_excluded;
static pthread_key_t exit_key;
static bool has_exit_key;
static THREAD_LOCAL bool end_is_watched; /* which a fork keeps, with the key's value */

bool agent_is_active(void)
{
    return state == ACTIVE && !loop_has_detached() && pid == sys_pid();
}

bool agent_has_ended_run(void)
{
    return children_excluded || loop_is_leaving();
}

void agent_exclude_children(void)
{
    static char ended[] = RUN_ENDED_ENTRY;
    children_excluded = true;
    long position = run_find(environ);
    if (position >= 0)
        environ[position] = ended;
}

static bool watch_for_end(void)
{
    if (has_exit_key && !end_is_watched) {
        int saved_errno = errno;
        end_is_watched = pthread_setspecific(exit_key, &exit_key) == 0;
        errno = saved_errno;
    }
    return end_is_watched;
}

/* A thread's clocks cannot be read once it is gone. It stays sampled and counted until then. */
static void leave_thread(void *unused)
{
    (void)unused;
    static _Atomic unsigned ends;
    struct thread *thread = thread_current_if_any();
    end_is_watched = false;

    /* Going round again puts us after the destructors of younger keys. */
    if (!thread || (!thread->destructor_rounds++ && watch_for_end()))
        return;
    if (!agent_is_active())
        return;
    thread_read_own_name(thread);
    thread_read_times(0, &thread->final_times);
    thread->ended_ns = sys_now();
    thread->state = THREAD_ENDING;
    if (++ends % ENDS_PER_HARVEST == 0)
        sender_request_harvest();
}

void agent_enter_thread(struct thread *thread)
{
    /* Counting libc's own start of the thread has made it a record already. */
    struct thread *early = thread_current_if_any();
    thread_bind(thread);
    watch_for_end();
    SOURCES_CALL(thread_start, (thread));
    if (early)
        early->found_by_scan = thread->has_earlier_record = true;
    thread->state = THREAD_RUNNING;
}

static void become_inert(void)
{
    recording_is_over = true;
    state = INERT;
    attachment_end();
}

static void show_run(enum attach_state shown)
{
    bytes_copy(attach_point.token, this_run.token, sizeof attach_point.token);
    attach_point.state = shown;
}

/* The stream accounts for the last `used_ns` of this thread's CPU time, and all that follows. */
static void begin_stream(int64_t used_ns)
{
    struct thread *thread = thread_current();
    if (!thread) {
        become_inert();
        return;
    }
    pid = sys_pid();
    thread_read_times(0, &thread->account.times);
    used_ns = LESSER(used_ns, thread->account.times.cpu_ns);
    thread->account.times.cpu_ns -= used_ns;
    if (!loop_start_stream(sys_clock(CLOCK_PROCESS_CPUTIME_ID) - used_ns)) {
        become_inert();
        return;
    }
    watch_for_end();
    SOURCES_CALL(thread_start, (thread));
    show_run(ATTACH_RECORDING);
    sender_start();
    state = ACTIVE;
}

static void forget_parent(void)
{
    pid = sys_pid();
    own_memory_after_fork();
    sender_forget();
    threads_forget();
    modules_after_fork();
    unwind_after_fork();
    SOURCES_CALL(after_fork, ());
}

void agent_after_fork(void)
{
    if (!pid) {
        become_inert();
        return;
    }
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    forget_parent();
    attachment_after_fork();
    if (state != ACTIVE || agent_has_ended_run() || !settings[SETTING_CHILDREN])
        become_inert();
    else
        begin_stream(INT64_MAX);
    sys_signal_mask(signals);
}

void agent_hand_over(enum wire_batch_flag flag)
{
    if (!agent_is_active())
        return;
    /* A process's first visit to /proc is dear, and a brief one can do without. */
    struct thread *thread = thread_current();
    if (thread) {
        thread_read_own_name(thread);
        thread->name_is_fresh = true;
    }
    sender_request(REQUEST_HANDOVER, flag, HANDOVER_LIMIT_MS);
    if (thread)
        thread->name_is_fresh = false;
}

static void say_gmon_failed(const char *path, int error)
{
    char line[PATH_MAX / 4];
    struct text text = TEXT_IN(line);
    text_add(&text, "gprof-agent: cannot write ");
    text_add_part(&text, path, sizeof line / 2);
    text_add(&text, ": ");
    text_add(&text, strerror(error));
    text_add(&text, "\n");
    sys_call(SYS_write, STDERR_FILENO, line, text.end - line);
}

void agent_write_gmon(void)
{
    static char path[PATH_MAX];
    static bool failed;
    if (!gmon_wanted || !agent_is_active())
        return;
    const char *prefix = environment_value(environ, "GMON_OUT_PREFIX");
    struct text text = TEXT_IN(path);
    text_add(&text, prefix ? prefix : "gmon.out");
    if (prefix) {
        text_add(&text, ".");
        text_add_number(&text, (uint64_t)pid);
    }
    int result = sender_request(REQUEST_GMON, (uintptr_t)path, GMON_LIMIT_MS);
    if (result < 0 && !failed)
        say_gmon_failed(path, -result);
    failed |= result < 0;
}

static void at_exit(void *unused)
{
    (void)unused;
    agent_write_gmon();
    agent_hand_over(WIRE_BATCH_EXIT);
}

static void at_quick_exit_only(void *unused)
{
    (void)unused;
    agent_hand_over(WIRE_BATCH_EXIT);
}

/* A handler that is registered by a destructor runs after all the other destructors. */
__attribute__((destructor)) static void wait_for_other_destructors(void)
{
    if (state == ACTIVE && __cxa_atexit(at_exit, NULL, NULL) != 0)
        at_exit(NULL);
}

void agent_watch_forks(void)
{
    static bool is_watching;
    is_watching = is_watching || pthread_atfork(NULL, NULL, agent_after_fork) == 0;
}

static void set_up_once(void)
{
    static bool is_set_up;
    if (is_set_up)
        return;
    is_set_up = true;
    modules_init(sources_module_unloaded);
    record_init(sender_note_record);
    unwind_init();
    has_exit_key = pthread_key_create(&exit_key, leave_thread) == 0;
    __cxa_at_quick_exit(at_quick_exit_only, NULL);
}

static void set_up(void)
{
    set_up_once();
    agent_watch_forks();
    bool must_wait = start_expect();
    if (must_wait)
        moment_begin_start();
    int64_t loading_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID) - this_run.reported_cpu_ns;
    begin_stream(loading_ns > 0 && loading_ns < longest_loading_ns ? loading_ns : 0);
    if (must_wait && state == ACTIVE)
        sender_request(REQUEST_START, 0, REQUEST_LIMIT_MS);
    moment_end_start();
}

void agent_start(void)
{
    /* Before libc's own constructor, as in a .preinit_array, there is no environment to read. */
    int expected = UNSTARTED;
    if (!environ || !atomic_compare_exchange_strong(&state, &expected, STARTING))
        return;
    int saved_errno = errno;
    if (run_load(environ))
        set_up();
    else
        become_inert();
    errno = saved_errno;
}

void agent_stay_inert(void)
{
    become_inert();
}

int agent_prepare_attach(char *const variables[])
{
    if (pid && pid != sys_pid())
        forget_parent(); /* after a fork that ran no handlers */
    if (sender_is_running())
        return -EAGAIN;
    state = INERT;
    pid = sys_pid();
    children_excluded = gmon_wanted = false;
    if (!run_load_attached(variables))
        return -EINVAL;
    show_run(ATTACH_STARTING);
    set_up_once();
    unwind_forget_code();
    dial_forget_daemon();
    return 0;
}

int agent_attach(void)
{
    start_expect();
    if (!loop_start_stream(sys_clock(CLOCK_PROCESS_CPUTIME_ID)))
        return -EPERM;
    recording_is_over = false;
    sender_start();
    if (!sender_is_running()) {
        recording_is_over = true;
        return -ECHILD;
    }
    state = ACTIVE;
    sender_request(REQUEST_START, 0, 0);
    return 0;
}
