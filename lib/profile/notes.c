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

void profile_drop_notes(struct profile *profile, const char *start)
{
    size_t kept = 0;
    ARRAY_EACH (note, &profile->notes)
        if (!note_starts(profile, *note, start))
            profile->notes.items[kept++] = *note;
    profile->notes.count = kept;
}
