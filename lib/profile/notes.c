/* Searches and removes notes. */
#include "lib/profile/notes.h"

static bool note_starts(const struct profile *profile, uint32_t note, const char *start)
{
    return !strncmp(profile_text(profile, note), start, strlen(start));
}

bool profile_has_note(const struct profile *profile, const char *start)
{
    ARRAY_EACH (note, &profile->notes)
        if (note_starts(profile, *note, start))
            return true;
    return false;
}

const char *profile_note_of_loss(const struct profile *profile)
{
    static const char *const starts[] = {HISTORY_LOST_NOTE,       HISTORY_DELETED_NOTE,
                                         HISTORY_DAMAGED_NOTE,    HISTORY_DROPPED_NOTE,
                                         HISTORY_UNRECORDED_NOTE, DAEMON_KILLED_NOTE};
    ARRAY_EACH (note, &profile->notes)
        for (size_t i = 0; i < LENGTH_OF(starts); i++)
            if (note_starts(profile, *note, starts[i]))
                return profile_text(profile, *note);
    return NULL;
}

void profile_drop_notes(struct profile *profile, const char *start)
{
    size_t kept = 0;
    ARRAY_EACH (note, &profile->notes)
        if (!note_starts(profile, *note, start))
            profile->notes.items[kept++] = *note;
    profile->notes.count = kept;
}
