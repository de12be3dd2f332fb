/* Finds a profile's notes by how they start. A saved file keeps no more of a note than its text. */
#ifndef LIB_PROFILE_NOTES_H
#define LIB_PROFILE_NOTES_H

#include "lib/profile/profile.h"

/* How the notes start which say that some of what a program did is missing. */
#define HISTORY_LOST_NOTE "History from before "
#define HISTORY_DELETED_NOTE "History up to "
#define HISTORY_DAMAGED_NOTE "Part of the history of run "
#define HISTORY_DROPPED_NOTE "History cannot be stored "
#define HISTORY_UNRECORDED_NOTE "This history began at "
#define DAEMON_KILLED_NOTE "gprofd was killed or failed"

/* The first of those, or NULL. */
const char *profile_note_of_loss(const struct profile *profile);

/* How those start which say when, or what, counting covered. */
#define COUNTING_NOTE "Calls were counted "

bool profile_has_note(const struct profile *profile, const char *start);
void profile_drop_notes(struct profile *profile, const char *start);

#endif
