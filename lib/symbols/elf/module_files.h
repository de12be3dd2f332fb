/* The files that describe one module, and where a system keeps them. */
#ifndef LIB_SYMBOLS_ELF_MODULE_FILES_H
#define LIB_SYMBOLS_ELF_MODULE_FILES_H

#include "lib/base/error.h"

enum module_role {
    MODULE_CODE,         /* the program or library itself */
    MODULE_LINKED_DEBUG, /* the file that its .gnu_debuglink names */
    MODULE_SYSTEM_DEBUG, /* the file that the system keeps under its build id */
    MODULE_SHARED_DEBUG, /* the DWARF that dwz moved out, to share it among several files */
    MODULE_ROLE_COUNT,
};

/* Owns its descriptors. Any may be -1, and a debug file of another build is ignored. */
struct module_files {
    int fds[MODULE_ROLE_COUNT];
};

#define MODULE_FILES_NONE ((struct module_files){{-1, -1, -1, -1}})
#define AUTO_MODULE_FILES __attribute__((cleanup(module_files_close)))

/* Opens a file of this user's, and the debug files that can be found for it. */
bool module_files_open(struct module_files *files, const char *path, struct error *error);
void module_files_close(struct module_files *files);

/* GPROFD_DEBUG_DIR, or else /usr/lib/debug. */
const char *system_debug_dir(void);

/* These return a descriptor or -1. Their arguments may come from anyone: they open only files under
 * that directory that everyone may read. `build_id` is in hex. */
int system_debug_open(const char *build_id);
int system_shared_debug_open(const char *build_id, const char *path);

#endif
