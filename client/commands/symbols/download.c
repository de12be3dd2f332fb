/* Loads libdebuginfod when it is first needed: with libcurl behind it, linking it would slow the
 * start of every command. */
#include "client/commands/symbols/download.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "client/base/output.h"
#include "lib/base/cleanup.h"
#include "lib/base/quantity.h"

#define LIBRARY "libdebuginfod.so.1"
#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

typedef int progress_function(void *client, long done, long total);

struct downloader {
    void *client;
    void *(*begin)(void);
    void (*end)(void *client);
    void (*set_progressfn)(void *client, progress_function *progress);
    int (*find_debuginfo)(void *client, const char *build_id, int length, char **path);
};

#define ERASE_LINE "\r\033[K"

static int show_progress(void *client, long done, long total)
{
    (void)client;
    if (done > 0 && total >= done)
        fprintf(stderr, ERASE_LINE "  %s of %s", size_format((uint64_t)done).text,
                size_format((uint64_t)total).text);
    return 0;
}

#define LOOK_UP(downloader, library, name)                                                         \
    ((downloader)->name =                                                                          \
         __extension__(__typeof__((downloader)->name)) dlsym(library, "debuginfod_" #name))

static bool start(struct downloader *downloader, struct error *error)
{
    const char *servers = getenv(SERVERS_VARIABLE);
    if (!servers || !servers[strspn(servers, " ")])
        return error_set(error, ERROR_FAILED,
                         "--fetch needs " SERVERS_VARIABLE " to name a debuginfod server, such as "
                         "your distribution's");
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library || !LOOK_UP(downloader, library, begin) || !LOOK_UP(downloader, library, end) ||
        !LOOK_UP(downloader, library, set_progressfn) ||
        !LOOK_UP(downloader, library, find_debuginfo))
        return error_set(error, ERROR_FAILED,
                         "--fetch needs " LIBRARY " (%s). Install libdebuginfod1 or "
                         "elfutils-debuginfod-client",
                         dlerror());
    downloader->client = downloader->begin();
    if (downloader->client && isatty(STDERR_FILENO))
        downloader->set_progressfn(downloader->client, show_progress);
    return downloader->client || error_no_memory(error);
}

struct downloader *downloader_open(struct error *error)
{
    AUTO_FREE struct downloader *downloader = calloc(1, sizeof *downloader);
    bool is_open = downloader ? start(downloader, error) : error_no_memory(error);
    return is_open ? TAKE(downloader) : NULL;
}

void downloader_close(struct downloader **downloader)
{
    if (*downloader)
        (*downloader)->end((*downloader)->client);
    free(TAKE(*downloader));
}

int downloader_get(struct downloader *downloader, const char *build_id, const char *name,
                   struct error *error)
{
    output_message("fetching the debug file of %s", name);
    int fd = downloader->find_debuginfo(downloader->client, build_id, 0, NULL);
    if (isatty(STDERR_FILENO))
        fputs(ERASE_LINE, stderr);
    if (fd == -ENOENT)
        error_format(error, ERROR_NOT_FOUND, "no server has the debug file of %s", name);
    else if (fd < 0)
        error_format(error, ERROR_FAILED,
                     "cannot fetch the debug file of %s: %s. Check " SERVERS_VARIABLE, name,
                     strerror(-fd));
    return fd < 0 ? -1 : fd;
}
