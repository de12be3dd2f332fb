/* Looks for the other parts of this installation, which may have been moved as a whole. */
#include "client/base/installed.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/cleanup.h"

/* The name is kept, since a link's target may be gone after an upgrade. */
static char *resolve(const char *folder, const char *subfolder, const char *name)
{
    char path[PATH_MAX], *found;
    snprintf(path, sizeof path, "%s/%s", folder, subfolder);
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || asprintf(&found, "%s/%s", real, name) < 0)
        return NULL;
    if (access(found, F_OK) != 0)
        free(TAKE(found));
    return found;
}

/* `subfolders` are relative to gprofctl's own folder, and end with NULL. */
static char *find(const char *name, const char *const *subfolders, const char *configured,
                  struct error *error)
{
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    char *slash = own ? strrchr(own, '/') : NULL;
    if (slash)
        *slash = '\0';
    char *found = NULL;
    for (; slash && *subfolders && !found; subfolders++)
        found = resolve(own, *subfolders, name);
    if (!found)
        found = resolve(configured, ".", name);
    if (!found)
        error_format(error, ERROR_NOT_FOUND,
                     "cannot find %s near gprofctl or in %s: install gprofd again", name,
                     configured);
    return found;
}

char *installed_agent(struct error *error)
{
    /* LIBDIR as it is from BINDIR, for one such as lib64 or lib/x86_64-linux-gnu. */
    const char *bin = BINDIR, *lib = LIBDIR, *slash = strrchr(bin, '/');
    size_t prefix = slash ? (size_t)(slash - bin) : 0;
    char configured[PATH_MAX];
    snprintf(configured, sizeof configured, "..%s",
             strncmp(bin, lib, prefix) ? "/lib" : lib + prefix);
    /* libtool leaves it in .libs in a build tree. */
    return find(AGENT_FILE_NAME, (const char *[]){configured, ".libs", NULL}, LIBDIR, error);
}

char *installed_daemon(struct error *error)
{
    return find("gprofd", (const char *[]){".", NULL}, BINDIR, error);
}
