/* Asks this machine's loader which libraries a program needs. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include "client/commands/doctor/doctor.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/elf/elf_file.h"

enum { MAX_LIST_SIZE = 1 << 20 };

/* The loader runs an auditor's code even when it only lists. */
static bool is_safe_to_list(const char *program)
{
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    AUTO_ELF Elf *elf = elf_file_open(fd);
    return elf && !elf_file_has_dynamic_text(elf, DT_AUDIT, "") &&
           !elf_file_has_dynamic_text(elf, DT_DEPAUDIT, "");
}

/* The loader is our own, not the one that the program names. */
static pid_t start_loader(char *program, int output)
{
    Dl_info loader;
    posix_spawn_file_actions_t actions;
    if (!dladdr((void *)getauxval(AT_BASE), &loader) || posix_spawn_file_actions_init(&actions))
        return -1;
    AUTO_BUFFER struct buffer search = {0};
    const char *chosen = getenv("LD_LIBRARY_PATH");
    buffer_printf(&search, "LD_LIBRARY_PATH=%s", chosen ? chosen : "");
    char *arguments[] = {(char *)loader.dli_fname, program, NULL};
    char *environment[] = {(char *)"LD_TRACE_LOADED_OBJECTS=1", search.data, NULL};
    pid_t pid;
    if (posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) ||
        posix_spawn(&pid, loader.dli_fname, &actions, NULL, arguments, environment))
        pid = -1;
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

/* A line is "\tNAME => PATH (0xADDRESS)" or "\tNAME => not found". For a library that was linked by
 * its path, and for the loader, it is "\tPATH (0xADDRESS)". */
static void parse_line(struct buffer *paths, char *line)
{
    char *arrow = strstr(line, " => ");
    if (line[0] != '\t' || (!arrow && (line[1] != '/' || strstr(line, "/ld-linux"))))
        return;
    char *path = arrow ? arrow + strlen(" => ") : line + 1, *address = strrchr(path, '(');
    if (!address && !arrow)
        return;
    *(address ? address - 1 : arrow) = '\0';
    const char *found = address ? path : line + 1;
    buffer_append(paths, found, strlen(found) + 1);
}

void list_libraries(struct buffer *paths, const char *program)
{
    AUTO_FREE char *absolute = realpath(program, NULL);
    int ends[2];
    if (!absolute || !is_safe_to_list(absolute) || pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t pid = start_loader(absolute, ends[1]);
    close(ends[1]);
    AUTO_BUFFER struct buffer text = {0};
    char chunk[PIPE_BUF];
    for (ssize_t size;
         text.size < MAX_LIST_SIZE && (size = read(ends[0], chunk, sizeof chunk)) > 0;)
        buffer_append(&text, chunk, (size_t)size);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    for (char *rest = text.data; rest;)
        parse_line(paths, strsep(&rest, "\n"));
}
