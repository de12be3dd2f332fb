/* A choice of functions, as text. History keeps what was counted in this form, which is small
 * however many functions match.
 *
 * Each line is a glob of functions, perhaps after a glob of modules and a tab. With no functions
 * given, it means all of them. The empty choice, like a line with only the tab, is the usual one:
 * the modules that were built for counting, or if there are none the executable. */
#ifndef LIB_SYMBOLS_NAMES_CHOICE_H
#define LIB_SYMBOLS_NAMES_CHOICE_H

#include "lib/base/buffer.h"

#define USUAL_CHOICE_LINE "\t"

/* Each glob may be "". */
struct choice_line {
    const char *modules;
    const char *functions;
};

struct chosen_function {
    const char *name;
    const char *module_path;
    bool module_is_usual;
};

/* Copies the next line into `line` and moves the cursor past it. False at the end, or if the buffer
 * has failed. */
bool choice_next(const char **cursor, struct buffer *line);

/* Cuts such a line in two, in place. */
struct choice_line choice_split(struct buffer *line);

/* Appends the line for two globs, either of which may be NULL. */
void choice_write(struct buffer *choice, const char *modules, const char *functions);

/* By its file's name or its path. */
bool choice_module_matches(const char *glob, const char *path);

/* `scratch` fails when out of memory. */
bool choice_holds(const char *choice, const struct chosen_function *function,
                  struct buffer *scratch);

/* Whether one of its lines is USUAL_CHOICE_LINE. */
bool choice_has_usual(const char *choice);

/* Adds the lines that `choice` lacks. */
void choice_add(struct buffer *choice, const char *more);

/* Appends a list such as: 'parse_*', 'calloc' in 'libc.so*'. */
void choice_describe(struct buffer *text, const char *choice);

#endif
