/* Reads how often the cgroups that hold the process were throttled. Runs in the sender. */
#include "agent/sources/wall/throttling.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/batch/batch.h"

/* An older reading could take in throttling from before the threads began to wait. */
static const int64_t longest_gap_ns = 2 * (int64_t)NS_PER_SECOND;
static const int64_t rest_without_quota_ns = 10 * (int64_t)NS_PER_SECOND;

static struct {
    int64_t read_ns;
    int64_t next_ns;
    uint64_t times;
} last;

static char contents[4096];

struct hierarchy {
    const char *root;
    const char *quota_file; /* starts with a digit if there is a quota */
};

static const char *next_line(const char *text)
{
    while (*text && *text++ != '\n')
        continue;
    return text;
}

/* A line is "ID:CONTROLLER,...:PATH". Returns the path if the list has `wanted`, or is empty like
 * it. */
static const char *path_if_listed(const char *line, const char *wanted)
{
    bool is_listed = false;
    while (*line >= '0' && *line <= '9')
        line++;
    do {
        const char *rest = *line ? text_after(++line, wanted) : NULL;
        is_listed |= rest && (*rest == ',' || *rest == ':');
        while (*line && *line != ',' && *line != ':')
            line++;
    } while (*line == ',');
    return is_listed && *line ? line + 1 : NULL;
}

/* The first version's controller is the one in force, where both are mounted. */
static const struct hierarchy *find_group(char *path, size_t capacity)
{
    static const struct hierarchy first = {"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"};
    static const struct hierarchy unified = {"/sys/fs/cgroup", "cpu.max"};
    const struct hierarchy *found = NULL;
    if (sys_read_file(AT_FDCWD, "/proc/self/cgroup", contents, sizeof contents) <= 0)
        return NULL;
    for (const char *line = contents; *line && found != &first; line = next_line(line)) {
        const char *own = path_if_listed(line, "cpu"),
                   *group = own ? own : path_if_listed(line, "");
        if (!group)
            continue;
        found = own ? &first : &unified;
        struct text text = text_in(path, capacity);
        text_add_part(&text, group, (size_t)(next_line(group) - group) - 1);
    }
    return found;
}

static bool read_in_group(const struct hierarchy *hierarchy, const char *group, size_t length,
                          const char *file)
{
    char path[600];
    struct text text = TEXT_IN(path);
    text_add(&text, hierarchy->root);
    text_add_part(&text, group, length);
    text_add(&text, "/");
    text_add(&text, file);
    return sys_read_file(AT_FDCWD, path, contents, sizeof contents) > 0;
}

/* Reading cpu.stat can be slow, so only that of a group with a quota is read. */
static bool add_times(const struct hierarchy *hierarchy, const char *group, size_t length,
                      uint64_t *times)
{
    if (!read_in_group(hierarchy, group, length, hierarchy->quota_file) || *contents < '0' ||
        *contents > '9' || !read_in_group(hierarchy, group, length, "cpu.stat"))
        return false;
    for (const char *line = contents; *line; line = next_line(line)) {
        const char *number = text_after(line, "nr_throttled ");
        *times += number ? text_number(&number, 10) : 0;
    }
    return true;
}

/* False if no group has a quota. A container may see its own group as the root. */
static bool count_times(uint64_t *times)
{
    char group[512];
    const struct hierarchy *hierarchy = find_group(group, sizeof group);
    if (!hierarchy)
        return false;
    bool has_quota = add_times(hierarchy, group, 0, times);
    for (size_t end = 2, length = text_length(group); end <= length; end++)
        if (end == length || group[end] == '/')
            has_quota |= add_times(hierarchy, group, end, times);
    return has_quota;
}

void throttling_check(int64_t now)
{
    uint64_t times = 0;
    if (now < last.next_ns)
        return;
    if (!count_times(&times)) {
        last.next_ns = now + rest_without_quota_ns;
        return;
    }
    if (last.read_ns && now - last.read_ns <= longest_gap_ns && times > last.times)
        batch_add_note("the CPU quota of its cgroup throttled it, so its threads were queued. "
                       "Raise CPUQuota= or the container's CPU limit; `gprofctl threads` shows how "
                       "long each waited");
    last.read_ns = now;
    last.times = times;
}
