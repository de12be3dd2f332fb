/* Joins or begins a run, and passes it on through the environment. Runs on host threads. */
#include "agent/settings/run.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/settings/environment.h"
#include "agent/settings/settings.h"
#include "common/socket_dir.h"

struct run this_run;

extern const char WIRE_INERT_SYMBOL __attribute__((weak)) EXPORT;

long run_find(char *const environment[])
{
    return environment_find(environment, WIRE_RUN_VARIABLE);
}

static void set_socket_dir(const char *value)
{
    struct text text = TEXT_IN(this_run.socket_dir);
    if (!value)
        return;
    char directory[sizeof this_run.socket_dir];
    if (*value != '/' && sys_call(SYS_getcwd, directory, sizeof directory) > 0) {
        text_add(&text, directory);
        text_add(&text, "/");
    }
    text_add(&text, value);
    while (text.end > this_run.socket_dir + 1 && text.end[-1] == '/')
        *--text.end = '\0';
}

static bool read_field(const char **cursor, uint64_t *number)
{
    if (**cursor != ':')
        return false;
    ++*cursor;
    *number = text_number(cursor, 10);
    return true;
}

/* Reads the CPU time that the program before the exec has reported. Its pid is then overwritten
 * with zeros, so that an exec which we do not see cannot use the same figure again. The entry keeps
 * its length, since servers reuse that memory for their title. */
static bool take_reported_time(const char *cursor)
{
    const char *start = cursor;
    uint64_t pid, cpu_ns;
    if (!read_field(&cursor, &pid) || !read_field(&cursor, &cpu_ns) || pid != (uint64_t)sys_pid())
        return false;
    this_run.reported_cpu_ns = (int64_t)cpu_ns;
    for (char *digit = (char *)start + 1; *digit != ':'; digit++)
        *digit = '0';
    return true;
}

/* If the process has used more CPU than its one thread, an exec has ended other threads, such as an
 * earlier program's sender. All time so far is then taken to be reported. That never holds in a
 * child of vfork or posix_spawn. */
static void infer_reported_time(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    int64_t process_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (process_ns <= sys_clock(CLOCK_THREAD_CPUTIME_ID))
        return;
    this_run.reported_cpu_ns = process_ns;
    struct stat tasks = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    this_run.follows_unseen_exec = tasks.st_nlink == LINKS_WITH_ONE_THREAD;
}

/* Returns what follows the run's own fields, or NULL. */
static const char *read_identity(const char *cursor)
{
    for (size_t i = 0; i < WIRE_ID_SIZE; i++) {
        char digits[3];
        text_copy(digits, sizeof digits, cursor);
        const char *end = digits;
        this_run.token[i] = (uint8_t)text_number(&end, 16);
        if (end != digits + 2)
            return NULL;
        cursor += 2;
    }
    uint64_t first, uid;
    if (!read_field(&cursor, &first) || !read_field(&cursor, &uid))
        return NULL;
    this_run.first_pid = (int)first;
    this_run.daemon_uid = (uint32_t)uid;
    this_run.is_inherited = true;
    return cursor;
}

static bool join_run(const char *entry)
{
    const char *rest = read_identity(entry);
    if (rest && !take_reported_time(rest))
        infer_reported_time();
    return rest;
}

void run_describe(char entry[RUN_VARIABLE_SIZE], int pid, int64_t cpu_ns)
{
    static const char hex[] = "0123456789abcdef";
    struct text text = text_in(entry, RUN_VARIABLE_SIZE);
    text_add(&text, WIRE_RUN_VARIABLE "=");
    for (size_t i = 0; i < WIRE_ID_SIZE; i++) {
        text_add_part(&text, &hex[this_run.token[i] >> 4], 1);
        text_add_part(&text, &hex[this_run.token[i] & 15], 1);
    }
    const uint64_t fields[] = {(uint64_t)this_run.first_pid, this_run.daemon_uid, (uint64_t)pid,
                               (uint64_t)cpu_ns};
    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        text_add(&text, ":");
        text_add_number(&text, fields[i]);
    }
}

long run_find_own(char *const environment[])
{
    char own[RUN_VARIABLE_SIZE];
    run_describe(own, 0, 0);
    own[sizeof WIRE_RUN_VARIABLE + 2 * sizeof this_run.token] = '\0';
    long position = run_find(environment);
    return position >= 0 && text_after(environment[position], own) ? position : -1;
}

/* setenv would call the host's malloc, which may not be ready. */
static void add_to_environment(char *entry)
{
    long position = run_find(environ);
    if (position >= 0) {
        environ[position] = entry;
        return;
    }
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **longer = sys_map((count + 2) * sizeof *longer);
    if (!longer)
        return;
    bytes_copy(longer, environ, count * sizeof *longer);
    longer[count] = entry;
    environ = longer;
}

static void begin_run(void)
{
    static char entry[RUN_VARIABLE_SIZE];
    sys_random(this_run.token, sizeof this_run.token);
    this_run.first_pid = sys_pid();
    this_run.daemon_uid = (uint32_t)sys_call(SYS_geteuid);
    this_run.reported_cpu_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    run_describe(entry, 0, 0);
    add_to_environment(entry);
}

/* It would report each of the unwinder's probes as an error of the host's. */
static bool is_under_valgrind(char *const environment[])
{
    for (const char *rest = environment_value(environment, "LD_PRELOAD"); rest && *rest; rest++)
        if (text_after(rest, "/vgpreload_"))
            return true;
    return false;
}

/* Before glibc 2.36, a program that was started through the loader has the loader's path. */
static const char *program_name(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    const char *name = text_base_name(path ? path : "unnamed");
    bool is_loader = !getauxval(AT_BASE) && (text_after(name, "ld-") || text_equal(name, "ld.so"));
    return is_loader ? text_base_name(program_invocation_name) : name;
}

static void read_texts(char *const environment[])
{
    const char *name = environment_value(environment, "GPROFD_NAME");
    const char *labels = environment_value(environment, "GPROFD_LABELS");
    text_copy(this_run.name, sizeof this_run.name, name ? name : program_name());
    text_copy(this_run.labels, sizeof this_run.labels, labels ? labels : "");
    set_socket_dir(environment_value(environment, SOCKET_DIR_VARIABLE));
}

bool run_load(char *const environment[])
{
    bytes_zero(&this_run, sizeof this_run);
    settings_load(environment);
    if (&WIRE_INERT_SYMBOL || getauxval(AT_SECURE) || is_under_valgrind(environment) ||
        settings[SETTING_DISABLE])
        return false;
    const char *entry = environment_value(environment, WIRE_RUN_VARIABLE);
    if (entry && text_equal(entry, "off"))
        return false;
    if (!entry || !join_run(entry))
        begin_run();
    if (!settings[SETTING_CHILDREN] && this_run.first_pid != sys_pid())
        return false;
    read_texts(environment);
    return true;
}

bool run_load_attached(char *const variables[])
{
    bytes_zero(&this_run, sizeof this_run);
    this_run.is_attached = true;
    settings_load(variables);
    read_texts(variables);
    const char *entry = environment_value(variables, WIRE_RUN_VARIABLE);
    return entry && read_identity(entry);
}
