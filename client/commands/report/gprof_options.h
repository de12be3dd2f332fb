/* gprof's command line. */
#ifndef CLIENT_COMMANDS_REPORT_GPROF_OPTIONS_H
#define CLIENT_COMMANDS_REPORT_GPROF_OPTIONS_H

#include "client/options/command.h"
#include "lib/report/options.h"

struct gprof_options {
    struct report_options report;
    bool chose_output;        /* else the input decides which parts are printed */
    bool withheld[PART_TIME]; /* from that default */
    bool sum;
    bool file_info;
    const char *symbol_list; /* or NULL */
};

#define AUTO_GPROF_OPTIONS __attribute__((cleanup(gprof_options_free)))

extern const struct command_option gprof_option_table[];

/* Fills a zeroed structure; free it either way. Its texts are the invocation's. */
bool gprof_options_read(struct gprof_options *options, const struct invocation *invocation,
                        struct error *error);

/* Prints a part, unless the command line chose the output or withheld that part. */
void gprof_options_offer(struct gprof_options *options, enum report_part part);

void gprof_options_free(struct gprof_options *options);

#endif
