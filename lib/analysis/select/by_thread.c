/* Selects threads by id or name. */
#include <fnmatch.h>
#include <stdio.h>

#include "lib/analysis/select/choices.h"
#include "lib/analysis/select/filters.h"
#include "lib/analysis/select/row_filter.h"
#include "lib/base/cleanup.h"

static bool thread_matches(const struct profile *profile, const struct profile_thread *thread,
                           const char *wanted)
{
    char tid[16];
    snprintf(tid, sizeof tid, "%u", thread->tid);
    const char *name = profile_text(profile, thread->name);
    /* The kernel keeps only the start of a long name. */
    return (thread->tid && !strcmp(tid, wanted)) ||
           !strncmp(name, wanted, WIRE_THREAD_NAME_SIZE - 1) || !fnmatch(wanted, name, 0);
}

static void note_no_match(struct profile *profile, const char *wanted)
{
    AUTO_CHOICES struct choices names = {0};
    ARRAY_EACH (thread, &profile->threads)
        choices_add(&names, profile_text(profile, thread->name));
    profile_note(profile, "No thread has the id or name \"%.100s\". The threads are: %s.", wanted,
                 names.text.size ? names.text.data : "none");
}

static bool has_rows_of_no_thread(const struct profile *profile)
{
    ARRAY_EACH (sample, &profile->samples)
        if (sample->key.thread == NO_ID)
            return true;
    ARRAY_EACH (arc, &profile->arcs)
        if (arc->key.thread == NO_ID)
            return true;
    return false;
}

bool select_thread(struct profile *profile, const char *wanted)
{
    AUTO_FREE bool *matches = calloc(profile->threads.count + 1, sizeof *matches);
    if (!matches)
        return false;
    bool any = false;
    for (size_t id = 0; id < profile->threads.count; id++) {
        matches[id] = thread_matches(profile, &profile->threads.items[id], wanted);
        any |= matches[id];
    }
    if (!any)
        note_no_match(profile, wanted);
    else if (has_rows_of_no_thread(profile))
        profile_note(profile, "Some time or calls were recorded for no thread in particular, and "
                              "--thread leaves them out.");
    return row_filter_apply(profile, &(struct row_filter){.threads = matches});
}
