/* Fills a report from gmon.out files, with callers' shares propagated as gprof does. */
#ifndef LIB_REPORT_GMON_FROM_GMON_H
#define LIB_REPORT_GMON_FROM_GMON_H

#include "lib/report/gmon/executable.h"

bool report_from_gmon(struct report *report, const struct executable *executable,
                      const struct gmon *gmon, struct error *error);

#endif
