/* Reads an environment array without libc. Safe everywhere. */
#ifndef AGENT_SETTINGS_ENVIRONMENT_H
#define AGENT_SETTINGS_ENVIRONMENT_H

/* The variable's position, or -1. `environment` may be NULL. */
long environment_find(char *const environment[], const char *name);

/* NULL if it is unset or empty. */
const char *environment_value(char *const environment[], const char *name);

#endif
