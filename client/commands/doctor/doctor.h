/* The parts of gprofctl doctor. Each adds its findings to a page. */
#ifndef CLIENT_COMMANDS_DOCTOR_DOCTOR_H
#define CLIENT_COMMANDS_DOCTOR_DOCTOR_H

#include <unistd.h>

#include "client/render/page.h"
#include "lib/base/socket_dir.h"

/* What this machine has to offer a program. */
struct setup {
    struct socket_dir sockets;
    char *agent;      /* its path, or NULL */
    int connection;   /* to the daemon, or -1 */
    uid_t daemon_uid; /* given a connection */
};

bool examine_program(struct page *page, const char *command, struct error *error);
bool examine_process(struct page *page, const struct setup *setup, pid_t pid, struct error *error);

struct symbol_table;

/* Says how many of a file's functions patching can count, and why not the rest. */
void add_coverage(struct page *page, const char *path, const struct symbol_table *table);

/* `libraries` are paths, each with a NUL, here and in the next. */
void add_heap(struct page *page, const struct symbol_table *table, bool is_static,
              const struct buffer *libraries);

/* The findings on what can be switched on, for a process's program. */
void examine_switches(struct page *page, const char *path, const struct buffer *libraries);

/* Appends the paths of the libraries that a program starts with, each with a NUL, and runs none of
 * their code. A library that the loader cannot find is there by its bare name. */
void list_libraries(struct buffer *paths, const char *program);

#endif
