/* What ps showed for a profile's processes. */
#ifndef LIB_ANALYSIS_SELECT_TITLES_H
#define LIB_ANALYSIS_SELECT_TITLES_H

#include "lib/profile/profile.h"

/* By thread, the title that its process had for most of its time, else its last, else 0. The
 * caller frees it. NULL when out of memory. */
uint32_t *titles_by_thread(const struct profile *profile);

/* The title that a sample was taken under, or 0 if the process had none. `usual` is the above, for
 * samples that could not be given one. */
uint32_t title_of_sample(const struct profile *profile, const struct profile_sample *sample,
                         const uint32_t *usual);

/* Tells a thread's process from the others. */
static inline uint64_t process_key_of(const struct profile_thread *thread)
{
    return (uint64_t)thread->source << 32 | thread->pid;
}

#endif
