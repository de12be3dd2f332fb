/* Finds a module's debug files on this machine, in the places where gdb looks. */
#include "lib/symbols/elf/module_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/elf/elf_file.h"

/* O_NONBLOCK, because opening a FIFO would wait for a writer. */
static int open_regular(const char *path, mode_t needed_mode)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return -1;
    if (S_ISREG(status.st_mode) && (status.st_mode & needed_mode) == needed_mode)
        return take_fd(&fd);
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
    return -1;
}

const char *system_debug_dir(void)
{
    const char *chosen = getenv("GPROFD_DEBUG_DIR");
    return chosen && chosen[0] ? chosen : "/usr/lib/debug";
}

int system_debug_open(const char *build_id)
{
    size_t length = strlen(build_id);
    if (length < 4 || strspn(build_id, "0123456789abcdef") != length)
        return -1;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/.build-id/%.2s/%s.debug", system_debug_dir(), build_id, build_id + 2);
    return open_regular(buffer_text(&path), S_IROTH);
}

int system_shared_debug_open(const char *build_id, const char *path)
{
    /* Debian records an absolute path and Fedora a relative one, both into .dwz. */
    int fd = system_debug_open(build_id);
    const char *inside = strstr(path, "/.dwz/");
    if (fd >= 0 || !inside || strstr(inside, "/.."))
        return fd;
    AUTO_BUFFER struct buffer full = {0};
    buffer_printf(&full, "%s%s", system_debug_dir(), inside);
    return open_regular(buffer_text(&full), S_IROTH);
}

static int open_linked_debug(Elf *code, const char *directory)
{
    const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {system_debug_dir(), ""}};
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(code, &checksum);
    AUTO_CLOSE int stale = -1;
    for (size_t i = 0; name && i < LENGTH_OF(places); i++) {
        AUTO_BUFFER struct buffer path = {0};
        buffer_printf(&path, "%s%s%s/%s", places[i][0], directory, places[i][1], name);
        AUTO_CLOSE int fd = open_regular(buffer_text(&path), 0);
        AUTO_ELF Elf *debug = elf_file_open(fd);
        GElf_Word its_checksum;
        if (!debug || (dwelf_elf_gnu_debuglink(debug, &its_checksum) && its_checksum == checksum))
            continue; /* the link may have the stripped file's own name */
        if (elf_file_is_debug_of(debug, code))
            return take_fd(&fd);
        if (stale < 0)
            stale = take_fd(&fd);
    }
    return take_fd(&stale); /* so that the user hears of it */
}

static int open_shared_debug(const struct module_files *files, const char *directory)
{
    struct error ignored;
    AUTO_ELF_MODULE struct elf_module module = {0};
    char build_id[BUILD_ID_TEXT_SIZE];
    const char *name = elf_module_open(&module, files, &ignored)
                           ? elf_file_shared_debug(module.dwarf, build_id)
                           : NULL;
    int fd = name ? system_shared_debug_open(build_id, name) : -1;
    if (!name || fd >= 0)
        return fd;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/%s", name[0] == '/' ? "" : directory, name);
    return open_regular(buffer_text(&path), 0);
}

bool module_files_open(struct module_files *files, const char *path, struct error *error)
{
    *files = MODULE_FILES_NONE;
    files->fds[MODULE_CODE] = open_regular(path, 0);
    AUTO_FREE char *real_path = files->fds[MODULE_CODE] < 0 ? NULL : realpath(path, NULL);
    if (files->fds[MODULE_CODE] < 0)
        return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_BAD_FILE, "%s",
                         strerror(errno));
    AUTO_ELF Elf *code = elf_file_open(files->fds[MODULE_CODE]);
    if (!code)
        return error_set(error, ERROR_BAD_FILE, "it is not an ELF file");

    const char *directory = real_path ? dirname(real_path) : ".";
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_file_build_id(code, build_id);
    files->fds[MODULE_LINKED_DEBUG] = open_linked_debug(code, directory);
    files->fds[MODULE_SYSTEM_DEBUG] = system_debug_open(build_id);
    files->fds[MODULE_SHARED_DEBUG] = open_shared_debug(files, directory);
    return true;
}

void module_files_close(struct module_files *files)
{
    for (int role = 0; role < MODULE_ROLE_COUNT; role++)
        cleanup_close(&files->fds[role]);
    *files = MODULE_FILES_NONE;
}
