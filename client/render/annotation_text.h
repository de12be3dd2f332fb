/* Annotated source for people, as `annotate` and `top` show it. */
#ifndef CLIENT_RENDER_ANNOTATION_TEXT_H
#define CLIENT_RENDER_ANNOTATION_TEXT_H

#include "client/render/page.h"
#include "lib/symbols/source_file.h"

/* The files and the notes, without the summary. `one_function` if the question named some. */
void lay_out_annotation(struct page *page, const json_t *answer, struct source_folders folders,
                        bool one_function);

#endif
