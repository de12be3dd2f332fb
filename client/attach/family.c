/* Reads the list of processes, with each one's name and parent. */
#include "client/attach/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "client/trace/process.h"
#include "lib/base/cleanup.h"
#include "lib/base/table.h"

enum { NAME_SIZE = 16, MOST_LISTED = 10, LONGEST_TITLE = 100 };

struct member {
    pid_t key;
    pid_t parent;
    char name[NAME_SIZE]; /* the kernel keeps no more */
    bool is_marked;
};

struct census {
    TABLE(struct member) members;
};

static void census_free(struct census *census)
{
    table_free(&census->members);
}

/* The line is "PID (NAME) STATE PARENT ...", and a name may hold anything. */
static bool add_member(struct census *census, pid_t pid, const char *line)
{
    const char *open = strchr(line, '('), *close = strrchr(line, ')');
    if (!open || !close || close < open || strlen(close) < strlen(") S 1"))
        return true;
    struct member *member = TABLE_INTERN(&census->members, &pid);
    if (member) {
        snprintf(member->name, sizeof member->name, "%.*s", (int)(close - open - 1), open + 1);
        member->parent = (pid_t)strtol(close + strlen(") S "), NULL, 10);
    }
    return member;
}

static bool take_census(struct census *census)
{
    DIR *all = opendir("/proc");
    AUTO_BUFFER struct buffer line = {0};
    bool has_room = true;
    for (const struct dirent *entry; all && has_room && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid && pid != getpid() && process_read_file(dirfd(all), &line, "%d/stat", (int)pid))
            has_room = add_member(census, pid, buffer_text(&line));
    }
    if (all)
        closedir(all);
    return has_room;
}

static bool is_called(const struct member *member, const char *name)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", (int)member->key);
    /* A zombie and a kernel thread have no executable. */
    if (readlink(link, path, sizeof path - 1) < 0 && errno == ENOENT)
        return false;
    return !strncmp(member->name, name, sizeof member->name - 1) || !strcmp(basename(path), name);
}

static bool has_marked_ancestor(const struct census *census, const struct member *member)
{
    for (size_t left = census->members.count;
         left && (member = TABLE_FIND(&census->members, &member->parent)); left--)
        if (member->is_marked)
            return true;
    return false;
}

static void add_title(struct buffer *list, pid_t pid)
{
    AUTO_BUFFER struct buffer title = {0};
    process_read_file(AT_FDCWD, &title, "/proc/%d/cmdline", (int)pid);
    for (size_t i = 0; i + 1 < title.size; i++)
        if (!title.data[i] || title.data[i] == '\n')
            title.data[i] = ' ';
    buffer_printf(list, "\n%9d  %.*s", (int)pid, LONGEST_TITLE, buffer_text(&title));
}

static bool find_by_name(const char *name, pid_t *pid, struct error *error)
{
    CLEANUP(census_free) struct census census = {0};
    AUTO_BUFFER struct buffer list = {0};
    size_t count = 0;
    if (!take_census(&census))
        return error_no_memory(error);
    ARRAY_EACH (member, &census.members)
        member->is_marked = is_called(member, name);
    ARRAY_EACH (member, &census.members) {
        if (!member->is_marked || has_marked_ancestor(&census, member))
            continue;
        *pid = member->key;
        if (++count <= MOST_LISTED)
            add_title(&list, *pid);
    }
    if (!count)
        return error_set(
            error, ERROR_NOT_FOUND,
            "there is no process named \"%s\". Give a pid, or a name as ps -e shows it", name);
    return count == 1 ||
           error_set(error, ERROR_AMBIGUOUS, "%zu processes are named \"%s\". Give one's pid:%s%s",
                     count, name, buffer_text(&list), count > MOST_LISTED ? "\n      ..." : "");
}

bool family_find(const char *operand, pid_t *pid, struct error *error)
{
    if (!*operand || operand[strspn(operand, "0123456789")])
        return find_by_name(operand, pid, error);
    long number = strtol(operand, NULL, 10);
    *pid = (pid_t)number;
    return number <= INT_MAX ||
           error_set(error, ERROR_NOT_FOUND, "there is no process %s", operand);
}

bool family_add_descendants(struct pids *pids)
{
    CLEANUP(census_free) struct census census = {0};
    if (!take_census(&census))
        return false;
    ARRAY_EACH (pid, &pids->list) {
        struct member *member = TABLE_FIND(&census.members, pid);
        if (member)
            member->is_marked = true;
    }
    for (size_t count = 0; count != pids->list.count;) {
        count = pids->list.count;
        ARRAY_EACH (member, &census.members) {
            const struct member *parent = TABLE_FIND(&census.members, &member->parent);
            if (member->is_marked || !parent || !parent->is_marked)
                continue;
            member->is_marked = true;
            if (!ARRAY_PUSH(&pids->list, member->key))
                return false;
        }
    }
    return true;
}
