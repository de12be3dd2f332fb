/* The table of commands, in the order that help lists them. */
#include "client/commands.h"

extern const struct command annotate_command;
extern const struct command attach_command;
extern const struct command count_command;
extern const struct command detach_command;
extern const struct command diff_command;
extern const struct command doctor_command;
extern const struct command export_command;
extern const struct command flame_command;
extern const struct command flat_command;
extern const struct command forget_command;
extern const struct command graph_command;
extern const struct command latency_command;
extern const struct command list_command;
extern const struct command merge_command;
extern const struct command pause_command;
extern const struct command report_command;
extern const struct command reset_command;
extern const struct command resume_command;
extern const struct command run_command;
extern const struct command save_command;
extern const struct command set_command;
extern const struct command shutdown_command;
extern const struct command snapshot_command;
extern const struct command status_command;
extern const struct command symbols_command;
extern const struct command threads_command;
extern const struct command time_command;
extern const struct command timeline_command;
extern const struct command top_command;

const struct command *const commands[] = {
    &run_command,     &attach_command,   &list_command,     &flat_command,     &graph_command,
    &threads_command, &latency_command,  &timeline_command, &annotate_command, &top_command,
    &report_command,  &diff_command,     &snapshot_command, &save_command,     &merge_command,
    &flame_command,   &export_command,   &pause_command,    &resume_command,   &reset_command,
    &set_command,     &count_command,    &time_command,     &detach_command,   &forget_command,
    &status_command,  &shutdown_command, &symbols_command,  &doctor_command,   NULL,
};

const struct command *command_find(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (!strcmp((*command)->name, name))
            return *command;
    return NULL;
}
