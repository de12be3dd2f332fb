/* The flat profile for people, as `flat` and `run --report` print it. */
#ifndef CLIENT_RENDER_FLAT_PROFILE_H
#define CLIENT_RENDER_FLAT_PROFILE_H

#include "client/render/page.h"

enum { FLAT_SCREENFUL = 30 };

void lay_out_flat_profile(struct page *page, const json_t *answer);

#endif
