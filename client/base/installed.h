/* Finds the agent and the daemon that belong to this gprofctl: beside it, else where they were to
 * be installed. */
#ifndef CLIENT_BASE_INSTALLED_H
#define CLIENT_BASE_INSTALLED_H

#include "lib/base/error.h"

/* Its soname: packages keep the name without a version with the development files. */
#define AGENT_FILE_NAME "libgprof-agent.so.0"

/* The caller frees the absolute path. NULL and an error if there is none. */
char *installed_agent(struct error *error);
char *installed_daemon(struct error *error);

#endif
