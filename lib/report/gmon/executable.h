/* The file that a gmon.out is read against. */
#ifndef LIB_REPORT_GMON_EXECUTABLE_H
#define LIB_REPORT_GMON_EXECUTABLE_H

#include "lib/gmon/reader.h"
#include "lib/report/report.h"
#include "lib/symbols/elf/module_files.h"
#include "lib/symbols/tables/symbol_table.h"

struct executable {
    const char *path;
    struct module_files files; /* none when the symbols come from a list */
    struct symbol_table table;
};

#define EXECUTABLE_NONE ((struct executable){.path = "", .files = MODULE_FILES_NONE})
#define AUTO_EXECUTABLE __attribute__((cleanup(executable_close)))

/* Each fills EXECUTABLE_NONE and keeps `path`. Close it either way. A list is what nm prints. */
bool executable_open(struct executable *executable, const char *path, struct error *error);
bool executable_open_list(struct executable *executable, const char *path, struct error *error);
void executable_close(struct executable *executable);

/* A gmon.out does not name its program, so this judges by its addresses whether it is this one's.
 * A doubt becomes a note in the report. */
bool executable_check(const struct executable *executable, const struct gmon *gmon,
                      const char *gmon_name, struct report *report, struct error *error);

#endif
