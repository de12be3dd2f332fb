/* The parts of selection_apply. Each is false when out of memory, and the profile is then only good
 * for freeing. */
#ifndef LIB_ANALYSIS_SELECT_FILTERS_H
#define LIB_ANALYSIS_SELECT_FILTERS_H

#include "lib/analysis/select/selection.h"

/* What a filter has seen of one thread. */
enum { HAS_WANTED_SAMPLES = 1 << 0, HAS_OTHER_SAMPLES = 1 << 1 };

bool select_thread(struct profile *profile, const char *wanted);
bool select_process(struct profile *profile, const char *glob);
bool select_state(struct profile *profile, const char *wanted);
bool select_busy_threads(struct profile *profile);
bool select_labels(struct profile *profile, const struct selection_texts *labels);
bool select_stacks(struct profile *profile, const struct selection_texts *focus,
                   const struct selection_texts *ignore);
bool select_durations(struct profile *profile, const struct selection_calls *calls);
bool select_short_names(struct profile *profile);

/* Names --hide-idle when it would take away most of the profile. */
void note_idle_threads(struct profile *profile);

#endif
