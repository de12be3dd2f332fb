/* Has the main thread, or else any, tell the title. Runs in the sender. */
#include "agent/sources/titles.h"

#include "agent/record/title.h"

static void harvest(enum harvest_kind kind)
{
    (void)kind;
    char title[TITLE_SIZE];
    if (settings[SETTING_PAUSED] || !title_read(title))
        return;
    int pid = sys_pid();
    struct thread *chosen = NULL;
    THREADS_EACH (thread)
        if (thread->account.observed && !thread->account.replaced &&
            (!chosen || thread->tid == pid))
            chosen = thread;
    batch_add_title(chosen, title);
}

const struct source titles_source = {.harvest = harvest};
