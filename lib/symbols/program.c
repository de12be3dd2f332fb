/* Inspects a program before it is run. */
#include "lib/symbols/program.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/elf/elf_file.h"

#ifdef __aarch64__
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_X86_64
#endif

/* Both are the kernel's. */
enum { MAX_INTERPRETERS = 5, SCRIPT_LINE_SIZE = 256 };

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool find_command(char path[PATH_MAX], const char *command)
{
    if (strchr(command, '/'))
        return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX && is_file(path);
    const char *next = getenv("PATH");
    for (next = next ? next : "/bin:/usr/bin";; next++) {
        int length = (int)strcspn(next, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, next, length ? "" : ".", command) <
                PATH_MAX &&
            is_file(path) && access(path, X_OK) == 0)
            return true;
        next += length;
        if (!*next)
            return false;
    }
}

/* Replaces a script's path with its interpreter's, looking through "#!/usr/bin/env NAME". */
static bool follow_script(char path[PATH_MAX])
{
    char line[SCRIPT_LINE_SIZE] = {0}, found[PATH_MAX], *rest;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 3 || strncmp(line, "#!", 2) != 0)
        return false;
    line[strcspn(line, "\n")] = '\0';
    const char *interpreter = strtok_r(line + 2, " \t", &rest);
    if (!interpreter || !is_file(interpreter))
        return false;
    const char *word = strcmp(basename(interpreter), "env") ? NULL : strtok_r(NULL, " \t", &rest);
    while (word && (word[0] == '-' || strchr(word, '=')))
        word = strtok_r(NULL, " \t", &rest);
    snprintf(path, PATH_MAX, "%s", word && find_command(found, word) ? found : interpreter);
    return true;
}

static const char *foreign_cpu(Elf *elf)
{
    static const struct {
        unsigned machine;
        const char *name;
    } names[] = {
        {EM_386, "32-bit x86"},  {EM_X86_64, "x86-64"}, {EM_ARM, "32-bit Arm"},
        {EM_AARCH64, "aarch64"}, {EM_RISCV, "RISC-V"},  {EM_PPC64, "POWER"},
        {EM_S390, "s390"},
    };
    unsigned machine = elf_file_machine(elf);
    if (machine == OUR_MACHINE)
        return gelf_getclass(elf) == ELFCLASS64 ? NULL : "32-bit pointers";
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (names[i].machine == machine)
            return names[i].name;
    return "another CPU";
}

/* The agent reads this variable, so its name is in the data of even a stripped program. */
static bool holds_agent(Elf *elf)
{
    struct section section;
    size_t size = 0;
    const uint8_t *bytes =
        section_find(&section, elf, ".rodata") ? section_bytes(&section, &size) : NULL;
    return bytes && memmem(bytes, size, WIRE_RUN_VARIABLE, strlen(WIRE_RUN_VARIABLE));
}

static void inspect_elf(struct program *program)
{
    AUTO_CLOSE int fd = open(program->path, O_RDONLY | O_CLOEXEC);
    AUTO_ELF Elf *elf = elf_file_open(fd);
    if (!elf)
        return;
    GElf_Phdr segment;
    bool dynamic = elf_file_segment(elf, PT_INTERP, 0, &segment);
    const uint8_t *loader =
        dynamic ? elf_file_bytes_at(elf, segment.p_vaddr, segment.p_filesz) : NULL;
    program->elf = true;
    program->is_go = elf_file_is_go(elf);
    program->cpu = foreign_cpu(elf);
    program->musl = loader && memmem(loader, segment.p_filesz, "ld-musl", strlen("ld-musl"));
    /* The loader can itself be run, and then honours LD_PRELOAD. */
    program->is_static = !dynamic && !elf_file_has_dynamic_text(elf, DT_SONAME, "ld-");
    program->has_agent = program->is_static
                             ? holds_agent(elf)
                             : elf_file_has_dynamic_text(elf, DT_NEEDED, "libgprof-agent.so");
}

static void inspect_privileges(struct program *program)
{
    struct stat status;
    struct statvfs mount;
    if (stat(program->path, &status) != 0 ||
        (statvfs(program->path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return;
    program->capabilities =
        getuid() != 0 && getxattr(program->path, "security.capability", NULL, 0) > 0;
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return;
    program->setuid = (status.st_mode & S_ISUID) && status.st_uid != getuid();
    program->setgid =
        (status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid();
}

static bool is_loader_name(const char *name)
{
    return !fnmatch("ld.so", name, 0) || !fnmatch("ld-linux*.so*", name, 0) ||
           !fnmatch("ld-[0-9]*.so", name, 0);
}

bool program_inspect(struct program *program, const char *command, struct error *error)
{
    *program = (struct program){0};
    if (!find_command(program->path, command))
        return error_set(error, ERROR_NOT_FOUND, "there is no program %s%s", command,
                         strchr(command, '/') ? "" : " on PATH");
    for (int i = 0; i < MAX_INTERPRETERS && follow_script(program->path); i++)
        program->script = true;
    inspect_elf(program);
    inspect_privileges(program);
    return true;
}

const char *program_in_command(char *const *arguments)
{
    static const char *const with_value[] = {"--library-path",
                                             "--glibc-hwcaps-prepend",
                                             "--glibc-hwcaps-mask",
                                             "--inhibit-rpath",
                                             "--audit",
                                             "--preload",
                                             "--argv0"};
    if (!is_loader_name(basename(arguments[0])))
        return arguments[0];
    char *const *word = arguments + 1;
    for (; *word && !strncmp(*word, "--", 2); word++)
        for (size_t i = 0; word[1] && i < LENGTH_OF(with_value); i++)
            if (!strcmp(*word, with_value[i])) {
                word++;
                break;
            }
    return *word ? *word : arguments[0];
}

bool program_obstacle(const struct program *program, struct buffer *message)
{
    const char *path = program->path;
    const char *role = program->script ? ", the script's interpreter," : "";
    if (program->setuid || program->setgid)
        buffer_printf(message,
                      "%s%s is %s, so the agent stays out of it. Run a copy without that bit, or "
                      "run it as the %s that owns it.",
                      path, role, program->setuid ? "setuid" : "setgid",
                      program->setuid ? "user" : "group");
    else if (program->capabilities)
        buffer_printf(message,
                      "%s%s has file capabilities, so the agent stays out of it. Run a copy "
                      "without them, and grant them another way, such as AmbientCapabilities=.",
                      path, role);
    else if (program->cpu && !program->has_agent)
        buffer_printf(message,
                      "%s%s is built for %s, so this agent cannot be loaded into it. On x86-64 and "
                      "aarch64, link it with an agent built for that CPU.",
                      path, role, program->cpu);
    else if (program->musl)
        buffer_printf(message, "%s%s uses musl, and the agent needs glibc. Build it against glibc.",
                      path, role);
    else if (program->is_static && program->is_go && !program->has_agent)
        buffer_printf(message,
                      "%s%s is a statically linked Go program, so the agent cannot be preloaded. "
                      "Build it with `go build -ldflags=-linkmode=external`, or use Go's own "
                      "profiler, net/http/pprof.",
                      path, role);
    else if (program->is_static && !program->has_agent)
        buffer_printf(message,
                      "%s%s is statically linked, so the agent cannot be preloaded. Link it with "
                      "$(pkg-config --static --libs gprof-agent).",
                      path, role);
    else
        return false;
    return true;
}
