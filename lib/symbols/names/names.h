/* The forms of a function's name: the linker's, the programmer's, and the short one. */
#ifndef LIB_SYMBOLS_NAMES_NAMES_H
#define LIB_SYMBOLS_NAMES_NAMES_H

#include "lib/base/buffer.h"

/* A longer name is left mangled, and a longer mangled one is cut. */
enum { NAME_MAX_SIZE = 16 << 10 };

/* Joins the names of functions that share one piece of code. No language's names contain it. */
#define NAME_ALTERNATIVE " or "

/* Appends the C++ or Rust name that c++filt would print, or else the linker's name unchanged.
 * The demangler is not for hostile input: the daemon calls this only in its helper process. */
void name_demangle(struct buffer *out, const char *linker_name);

/* How much of a linker's name is left without suffixes such as .isra.0 and .cold. */
size_t name_length_without_clone(const char *linker_name);

/* Puts the next of a name's alternatives in `out`, and steps past it. False after the last. */
bool name_next_alternative(const char **rest, struct buffer *out);

/* Appends a demangled name without its return type, template arguments and parameters. */
void name_shorten(struct buffer *out, const char *name);

/* The same, but with its template arguments. */
void name_without_signature(struct buffer *out, const char *name);

/* Whether a pattern is the name, or a glob that matches it in its full or its short form. For
 * functions that share their code, any of their names will do. */
bool name_matches(const char *pattern, const char *name);

#endif
