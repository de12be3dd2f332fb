/* What the charts in a terminal share. */
#ifndef CLIENT_RENDER_CHART_H
#define CLIENT_RENDER_CHART_H

#include "lib/base/buffer.h"

/* Whether the terminal can show block characters. */
bool chart_has_blocks(void);

/* A bar of `share` times `width` columns. Any share above 0 shows. */
void chart_add_bar(struct buffer *out, double share, size_t width, bool has_blocks);

#endif
