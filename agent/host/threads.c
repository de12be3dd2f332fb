/* Samples a new thread from its first instruction. Runs on host threads. */
#include <pthread.h>
#include <threads.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/signal/sample_signal.h"

WRAP(pthread_create);
WRAP(thrd_create);

static struct thread *prepare(void *(*routine)(void *), void *argument)
{
    agent_start();
    threads_starting++;
    struct thread *thread = agent_is_active() ? thread_claim() : NULL;
    if (!thread) {
        threads_starting--;
        return NULL;
    }
    thread->routine = routine;
    thread->argument = argument;
    return thread;
}

static void conclude(struct thread *thread, bool started)
{
    sample_signal_claim();
    if (!started) {
        thread_release(thread);
        threads_starting--;
    }
}

static void enter(struct thread *thread)
{
    agent_enter_thread(thread);
    threads_starting--;
}

static void *start_posix(void *record)
{
    struct thread *thread = record;
    enter(thread);
    return thread->routine(thread->argument);
}

static int start_standard(void *record)
{
    struct thread *thread = record;
    enter(thread);
    return ((thrd_start_t)(void (*)(void))thread->routine)(thread->argument);
}

int WRAPPER(pthread_create)(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct thread *thread = prepare(routine, argument);
    if (!thread)
        return REAL(pthread_create)(handle, attributes, routine, argument);
    int result = REAL(pthread_create)(handle, attributes, start_posix, thread);
    conclude(thread, result == 0);
    return result;
}

int WRAPPER(thrd_create)(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread *thread = prepare((void *(*)(void *))(void (*)(void))routine, argument);
    if (!thread)
        return REAL(thrd_create)(handle, routine, argument);
    int result = REAL(thrd_create)(handle, start_standard, thread);
    conclude(thread, result == thrd_success);
    return result;
}
