/* Writes the flame graph page: one HTML document that needs nothing else.
 * Each function is false when out of memory. Any thread may call. */
#ifndef LIB_FLAME_FLAME_H
#define LIB_FLAME_FLAME_H

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

bool flame_write(struct buffer *out, const struct profile *profile);

/* Colours by change. With `per_second`, each side is divided by the length of its stretch. */
bool flame_write_diff(struct buffer *out, const struct profile *base, const struct profile *changed,
                      bool per_second);

/* The page as the daemon serves it. `runs` is the JSON answer to `list`, and the page fetches each
 * graph in the form that flame_write_data gives. */
bool flame_write_run_browser(struct buffer *out, const char *runs);

/* One profile as the JSON object that page/model.js reads. */
bool flame_write_data(struct buffer *out, const struct profile *profile);

#endif
