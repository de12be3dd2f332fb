/* Finds a program's file, and reads its headers. Runs in the sender. */
#include "agent/sources/program_file.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "agent/base/hook_section.h"
#include "agent/base/text.h"
#include "agent/modules/module.h"

#ifdef __x86_64__
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

#define EXPANDED(word) QUOTE(word)

enum { PATH_SIZE = 512, MOST_INTERPRETERS = 5 };

static char text[4096];

static bool is_program(const char *path, struct stat *status)
{
    return sys_call(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 && S_ISREG(status->st_mode) &&
           status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool find(const char *name, const char *directories, char *path, struct stat *status)
{
    if (!*directories || text_base_name(name) != name) {
        text_copy(path, PATH_SIZE, name);
        return is_program(path, status);
    }
    for (const char *start = directories, *end = start;; start = ++end) {
        while (*end && *end != ':')
            end++;
        struct text built = text_in(path, PATH_SIZE);
        text_add_part(&built, start, (size_t)(end - start));
        text_add(&built, end > start ? "/" : "");
        text_add(&built, name);
        if (is_program(path, status))
            return true;
        if (!*end)
            return false;
    }
}

static bool raises_privileges(const struct stat *file)
{
    if (!(file->st_mode & (S_ISUID | S_ISGID)))
        return false;
    uint32_t uids[3] = {0}, gids[3] = {0};
    sys_call(SYS_getresuid, &uids[0], &uids[1], &uids[2]);
    sys_call(SYS_getresgid, &gids[0], &gids[1], &gids[2]);
    return sys_call(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
           (((file->st_mode & S_ISUID) && file->st_uid != uids[0]) ||
            ((file->st_mode & S_ISGID) && file->st_gid != gids[0]));
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
    return sys_call(SYS_pread64, fd, to, size, offset) == (long)size;
}

/* Into `text`, as much as fits. Returns the length. */
static size_t read_text(int fd, uint64_t size, uint64_t offset)
{
    long got = sys_call(SYS_pread64, fd, text, LESSER(size, sizeof text - 1), offset);
    text[GREATER(got, 0)] = '\0';
    return (size_t)GREATER(got, 0);
}

/* The agent's section keeps its name in a stripped program. */
static bool links_agent(int fd, const Elf64_Ehdr *file)
{
    Elf64_Shdr names = {0};
    if (!read_at(fd, &names, sizeof names, file->e_shoff + file->e_shstrndx * sizeof names))
        return false;
    for (size_t at = 0, size = read_text(fd, names.sh_size, names.sh_offset); at < size; at++)
        if (text_equal(text + at, EXPANDED(HOOK_SECTION)))
            return true;
    return false;
}

static enum program_obstacle judge_elf(int fd, const char *path)
{
    static struct elf_headers headers;
    const Elf64_Ehdr *file = &headers.file;
    if (!read_at(fd, &headers.file, sizeof *file, 0))
        return PROGRAM_HAS_NO_OBSTACLE;
    if (file->e_ident[EI_CLASS] != ELFCLASS64 || file->e_machine != OUR_MACHINE)
        return PROGRAM_IS_FOREIGN;
    size_t count = LESSER(file->e_phnum, MOST_SEGMENTS);
    if (!read_at(fd, headers.segments, count * sizeof(Elf64_Phdr), file->e_phoff))
        return PROGRAM_HAS_NO_OBSTACLE;
    for (const Elf64_Phdr *each = headers.segments; each < headers.segments + count; each++) {
        if (each->p_type != PT_INTERP)
            continue;
        read_text(fd, each->p_filesz, each->p_offset);
        return text_after(text_base_name(text), "ld-musl") ? PROGRAM_IS_FOREIGN
                                                           : PROGRAM_HAS_NO_OBSTACLE;
    }
    /* The loader can itself be run, and then honours LD_PRELOAD. */
    const char *name = text_base_name(path);
    bool is_loader = text_after(name, "ld-") || text_equal(name, "ld.so");
    return is_loader || links_agent(fd, file) ? PROGRAM_HAS_NO_OBSTACLE : PROGRAM_IS_STATIC;
}

/* From the line that is in `text`. */
static void copy_interpreter(char *path)
{
    const char *start = text + sizeof "#!" - 1;
    while (*start == ' ' || *start == '\t')
        start++;
    const char *end = start;
    while ((unsigned char)*end > ' ')
        end++;
    struct text copy = text_in(path, PATH_SIZE);
    text_add_part(&copy, start, (size_t)(end - start));
}

enum program_obstacle program_file_judge(const char *name, const char *directories)
{
    char path[PATH_SIZE];
    struct stat status = {0};
    bool is_found = find(name, directories, path, &status);
    for (int left = MOST_INTERPRETERS; is_found && left; left--) {
        int fd = sys_open(AT_FDCWD, path);
        read_text(fd, PATH_SIZE, 0);
        if (text_after(text, "#!")) {
            sys_close(fd);
            copy_interpreter(path);
            is_found = is_program(path, &status);
            continue;
        }
        enum program_obstacle found =
            text_after(text, ELFMAG) ? judge_elf(fd, path) : PROGRAM_HAS_NO_OBSTACLE;
        sys_close(fd);
        return raises_privileges(&status) ? PROGRAM_IS_PRIVILEGED : found;
    }
    return PROGRAM_HAS_NO_OBSTACLE;
}
