/* The functions of gprof-agent.h. Runs on host threads. */
#include "agent/lifecycle/agent.h"
#include "agent/loop/sender.h"
#include "agent/record/record.h"
#include "agent/settings/settings.h"
#include "agent/sources/kernel/watch.h"
#include "agent/sources/latency/timed_thread.h"
#include "gprof-agent.h"

static int ask(enum request_kind kind, uintptr_t value)
{
    agent_start();
    return agent_is_active() ? sender_request(kind, value, REQUEST_LIMIT_MS) : -ENOTCONN;
}

EXPORT void gprof_agent_pause(void)
{
    if (!settings[SETTING_PAUSED])
        ask(REQUEST_PAUSE, true);
}

EXPORT void gprof_agent_resume(void)
{
    agent_start();
    if (settings[SETTING_PAUSED])
        ask(REQUEST_PAUSE, false);
}

EXPORT int gprof_agent_flush(void)
{
    return ask(REQUEST_FLUSH, 0);
}

EXPORT int gprof_agent_label(const char *key, const char *value)
{
    if (recording_is_over)
        return 0;
    struct thread *thread = thread_current();
    if (!thread)
        return -ENOMEM;
    watch_keep_labels(thread);
    int result = labels_set(&thread->labels, key, value);
    timed_thread_note_new_labels();
    return result;
}
