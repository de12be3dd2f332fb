/* A short list of what a selection could have named, for the note on one that matches nothing. */
#ifndef LIB_ANALYSIS_SELECT_CHOICES_H
#define LIB_ANALYSIS_SELECT_CHOICES_H

#include "lib/base/buffer.h"
#include "lib/base/pool.h"

struct choices {
    struct pool seen;
    struct buffer text; /* "a, b, c" */
};

#define AUTO_CHOICES __attribute__((cleanup(choices_free)))

static inline void choices_add(struct choices *choices, const char *choice)
{
    enum { MAX_CHOICES = 12 };
    size_t known = choices->seen.entries.count;
    if (known > MAX_CHOICES || pool_intern(&choices->seen, choice, strlen(choice)) != known)
        return;
    buffer_printf(&choices->text, "%s%.60s", known ? ", " : "",
                  known < MAX_CHOICES ? choice : "and more");
}

static inline void choices_free(struct choices *choices)
{
    pool_free(&choices->seen);
    buffer_free(&choices->text);
}

#endif
