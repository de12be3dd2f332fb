/* Tells from an ELF file's notes and names whether its code must be left as it is. Safe everywhere.
 */
#ifndef COMMON_CODE_RUNTIME_SIGNS_H
#define COMMON_CODE_RUNTIME_SIGNS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/code/obstacle.h"

/* The bytes of a PT_NOTE segment. */
enum obstacle signs_in_notes(const char *notes, size_t size);

/* The dynamic string table, and DT_SONAME's place in it or 0. */
enum obstacle signs_in_names(const char *names, size_t size, size_t own_name);

/* Whether that table shows a module built with -pg. */
bool signs_of_pg(const char *names, size_t size);

#endif
