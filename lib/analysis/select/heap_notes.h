/* What a report on the heap owes its reader. */
#ifndef LIB_ANALYSIS_SELECT_HEAP_NOTES_H
#define LIB_ANALYSIS_SELECT_HEAP_NOTES_H

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* Replaces the notes on the heap with those that suit the profile's metric. Fails with
 * ERROR_NO_DATA if that is one of the heap's, and the heap was not watched. */
bool profile_note_heap(struct profile *profile, struct error *error);

#endif
