/* Moves the times in the daemon's sentences from its zone to ours. Each has its offset, so one that
 * stays as it was, for lack of memory, is still right. */
#ifndef CLIENT_CONNECTION_LOCAL_ZONE_H
#define CLIENT_CONNECTION_LOCAL_ZONE_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* Its error and its notes, with those of a diff's sides. Accepts NULL. */
void answer_move_to_local_zone(json_t *answer);

/* Its notes. Returns the profile, which may be NULL. */
struct profile *profile_move_to_local_zone(struct profile *profile);

#endif
