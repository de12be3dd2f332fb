/* Writes the flame graph page: one HTML document that needs nothing else.
 * Each function is false when out of memory. Any thread may call. */
#ifndef LIB_FLAME_FLAME_H
#define LIB_FLAME_FLAME_H

#include <jansson.h>

#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

/* The page names the target and selection of `request`, which may be NULL. */
bool flame_write(struct buffer *out, const struct profile *profile, const json_t *request);

/* Colours by change. `request` is the diff's, and `answer` what answer_diff made of it. */
bool flame_write_diff(struct buffer *out, const struct profile *base, const struct profile *changed,
                      const json_t *request, const json_t *answer);

/* The page as the daemon serves it. `runs` is the JSON at /page/runs, and the page fetches each
 * graph in the form that flame_write_data gives. */
bool flame_write_run_browser(struct buffer *out, const char *runs);

/* One profile as the JSON object that page/model/model.js reads. */
bool flame_write_data(struct buffer *out, const struct profile *profile);

#endif
