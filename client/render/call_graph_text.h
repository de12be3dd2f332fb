/* The call graph and the call tree for people. */
#ifndef CLIENT_RENDER_CALL_GRAPH_TEXT_H
#define CLIENT_RENDER_CALL_GRAPH_TEXT_H

#include "client/render/page.h"
#include "lib/analysis/outline.h"

/* Each function with its callers and callees, from the answer graph. */
void lay_out_call_graph(struct page *page, const json_t *answer);

void lay_out_call_tree(struct page *page, const struct profile *profile,
                       const struct outline *outline);

#endif
