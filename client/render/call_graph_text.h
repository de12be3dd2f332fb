/* The call graph and the call tree for people. */
#ifndef CLIENT_RENDER_CALL_GRAPH_TEXT_H
#define CLIENT_RENDER_CALL_GRAPH_TEXT_H

#include "client/render/page.h"
#include "lib/profile/profile.h"

/* Each function with its callers and callees, from the answer graph. */
void lay_out_call_graph(struct page *page, const json_t *answer);

/* The paths that have at least `min_percent` of the time, from the top down. */
void lay_out_call_tree(struct page *page, const struct profile *profile, double min_percent);

#endif
