/* Lays out one file of an annotate answer beside its source. */
#ifndef CLIENT_RENDER_SOURCE_LISTING_H
#define CLIENT_RENDER_SOURCE_LISTING_H

#include "client/render/page.h"

/* `source` is the file's text, which this cuts into lines, or NULL to show the figures alone.
 * It shows the lines that have figures with a few around them, or else whole functions. */
void listing_add(struct page *page, const json_t *file, struct buffer *source, const json_t *answer,
                 bool whole_functions);

#endif
