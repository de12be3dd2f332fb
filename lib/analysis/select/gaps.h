/* Notes on the parts of a profile that could not be seen or named. */
#ifndef LIB_ANALYSIS_SELECT_GAPS_H
#define LIB_ANALYSIS_SELECT_GAPS_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* Gives the likely cause and the cure for each gap that is large in the profile's `metric`. It
 * replaces the notes of an earlier call, which a saved file may have brought along. */
void profile_note_gaps(struct profile *profile);

/* The part of that which is about stripped files. */
void profile_note_missing_names(struct profile *profile);

/* For an answer that shows no functions, and so misses no names. Returns `answer`, which may be
 * NULL. */
json_t *answer_without_notes_on_names(json_t *answer);

#endif
