/* Matches debug files to modules by build id, and passes them on as descriptors. */
#include "client/commands/symbols/supply.h"

#include <fcntl.h>

#include "client/base/output.h"
#include "client/commands/symbols/download.h"
#include "client/connection/connection.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/symbols/elf/elf_file.h"

enum { ANSWER_TIMEOUT_MS = 10000 };

static bool send_file(const json_t *module, int fd, bool is_shared, struct error *error)
{
    json_auto_t *request = json_pack("{ss ss sb}", "command", "add_symbols", "module",
                                     field_text(module, "key"), "shared", is_shared);
    AUTO_CLOSE int connection = connection_open(AUTOSTART_NEVER, error);
    if (connection < 0)
        return false;
    json_auto_t *answer =
        connection_ask_with_file(connection, request, fd, ANSWER_TIMEOUT_MS, error);
    return answer;
}

static bool has_all_names(const json_t *module)
{
    const char *names = field_text(module, "names");
    return strcmp(names, "exported") != 0 && strcmp(names, "none") != 0;
}

/* With no build id, the name must tell. The daemon then checks the .gnu_debuglink's checksum. */
static bool is_debug_file_of(const json_t *module, const char *build_id, const char *path)
{
    if (*build_id || *field_text(module, "build_id"))
        return !strcmp(build_id, field_text(module, "build_id"));
    const char *name = basename(field_text(module, "path"));
    return *name && !strncmp(basename(path), name, strlen(name));
}

static bool has_names_or_lines(Elf *elf)
{
    struct section symbols;
    return elf_file_has_dwarf(elf) || section_find(&symbols, elf, ".symtab") ||
           section_find(&symbols, elf, ".debug_str");
}

bool supply_file(const json_t *modules, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, ERROR_NOT_FOUND, "cannot open %s: %s", path, strerror(errno));
    AUTO_ELF Elf *elf = elf_file_open(fd);
    if (!elf || !has_names_or_lines(elf))
        return error_set(error, ERROR_BAD_FILE,
                         "%s is %s. Give the build as it was before it was stripped, or its "
                         "file from objcopy --only-keep-debug",
                         path, elf ? "stripped too" : "not an ELF file");
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_file_build_id(elf, build_id);
    bool is_used = false;
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const json_t *module = json_array_get(modules, i);
        bool is_shared = *build_id && !strcmp(build_id, field_text(module, "shared_debug_id"));
        if (!is_shared && !is_debug_file_of(module, build_id, path))
            continue;
        if (!send_file(module, fd, is_shared, error))
            return false;
        is_used = true;
    }
    return is_used ||
           error_set(error, ERROR_NOT_FOUND,
                     "%s has %s%s, and belongs to none of this target's modules. Give a file of "
                     "the very build that ran: gprofctl symbols lists their build ids",
                     path, *build_id ? "the build id " : "no build id", build_id);
}

/* A server may send anything, so the file must prove its build id. */
static int fetch_checked(struct downloader *downloader, const char *build_id, const char *name,
                         char shared_id[BUILD_ID_TEXT_SIZE], struct error *error)
{
    AUTO_CLOSE int fd = downloader_get(downloader, build_id, name, error);
    if (fd < 0)
        return -1;
    AUTO_ELF Elf *elf = elf_file_open(fd);
    char found[BUILD_ID_TEXT_SIZE] = "";
    if (elf)
        elf_file_build_id(elf, found);
    if (strcmp(found, build_id) != 0) {
        error_format(error, ERROR_BAD_FILE, "the server's file for %s is of another build", name);
        return -1;
    }
    if (shared_id)
        elf_file_shared_debug(elf, shared_id);
    return take_fd(&fd);
}

static bool fetch_for(struct downloader *downloader, const json_t *module, struct error *error)
{
    const char *name = basename(field_text(module, "path"));
    char shared_id[BUILD_ID_TEXT_SIZE] = "";
    AUTO_CLOSE int fd =
        fetch_checked(downloader, field_text(module, "build_id"), name, shared_id, error);
    if (fd < 0 || !send_file(module, fd, false, error))
        return false;
    if (!*shared_id)
        return true;
    AUTO_CLOSE int shared = fetch_checked(downloader, shared_id, "its package", NULL, error);
    return shared >= 0 && send_file(module, shared, true, error);
}

static bool lacks_debug_file(const json_t *module)
{
    return *field_text(module, "build_id") && field_text(module, "path")[0] == '/' &&
           (!has_all_names(module) || !field_is_true(module, "lines"));
}

bool supply_from_servers(const json_t *modules, struct error *error)
{
    AUTO_DOWNLOADER struct downloader *downloader = downloader_open(error);
    if (!downloader)
        return false;
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const json_t *module = json_array_get(modules, i);
        if (!lacks_debug_file(module) || fetch_for(downloader, module, error))
            continue;
        if (strcmp(error->code, ERROR_NOT_FOUND) != 0)
            return false;
        output_message("%s", error->message);
    }
    return true;
}
