/* Finds a profile's notes by how they start. A saved file keeps no more of a note than its text. */
#ifndef LIB_PROFILE_NOTES_H
#define LIB_PROFILE_NOTES_H

#include "lib/profile/profile.h"

bool profile_has_note(const struct profile *profile, const char *start);
void profile_drop_notes(struct profile *profile, const char *start);

#endif
