/* The installed agent, read for loading into another process. */
#ifndef CLIENT_ATTACH_AGENT_FILE_H
#define CLIENT_ATTACH_AGENT_FILE_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct agent_file {
    char *path;
    struct buffer copy; /* as much as the loader needs, for a process that cannot open the file */
    int glibc_version;  /* the N of the oldest 2.N that it loads on */
};

/* Fills in a zeroed structure. Free it whatever the result. */
bool agent_file_read(struct agent_file *agent, struct error *error);
void agent_file_free(struct agent_file *agent);

#endif
