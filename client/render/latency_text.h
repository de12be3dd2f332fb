/* Lays out how long timed calls took. */
#ifndef CLIENT_RENDER_LATENCY_TEXT_H
#define CLIENT_RENDER_LATENCY_TEXT_H

#include "client/render/page.h"

/* The answer latency: a table of functions, then a histogram and the slowest calls of the first. */
void lay_out_latency(struct page *page, const json_t *answer);

/* The "latency" of a diff, if it has any. */
void page_add_latency_changes(struct page *page, const json_t *changes);

#endif
