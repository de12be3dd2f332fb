/* Gets debug files from the servers in DEBUGINFOD_URLS. Nothing else in gprofd uses the network. */
#ifndef CLIENT_COMMANDS_SYMBOLS_DOWNLOAD_H
#define CLIENT_COMMANDS_SYMBOLS_DOWNLOAD_H

#include "lib/base/error.h"

struct downloader;

#define AUTO_DOWNLOADER __attribute__((cleanup(downloader_close)))

/* NULL and an error if no server is named, or libdebuginfod is missing. */
struct downloader *downloader_open(struct error *error);
void downloader_close(struct downloader **downloader);

/* A descriptor for the caller to close, or -1: ERROR_NOT_FOUND if no server has the file. Progress
 * goes to stderr, under that name. */
int downloader_get(struct downloader *downloader, const char *build_id, const char *name,
                   struct error *error);

#endif
