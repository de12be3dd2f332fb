/* The control requests. docs/protocol.md says what each takes and answers. */
#ifndef DAEMON_COMMANDS_COMMANDS_H
#define DAEMON_COMMANDS_COMMANDS_H

#include "daemon/control/pending.h"

/* Never NULL: for a name that is unknown or NULL, it is a command that says so. */
const struct command *command_find(const char *name);

request_step command_begin, command_list, command_status, command_shutdown;
request_step command_report, command_diff;
request_step command_pause, command_resume, command_detach, command_set, command_count;
request_step command_time, command_add_symbols;
request_step command_reset, command_forget;

#endif
