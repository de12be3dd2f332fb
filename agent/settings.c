/* Reads the GPROFD_ variables. Runs on a host thread, at start-up. */
#include "agent/settings.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/base/text.h"

struct settings settings;

extern const char WIRE_INERT_SYMBOL __attribute__((weak)) EXPORT;

static long find_variable(char *const environment[], const char *name)
{
    for (long i = 0; environment && environment[i]; i++) {
        const char *rest = text_after(environment[i], name);
        if (rest && *rest == '=')
            return i;
    }
    return -1;
}

long settings_find_run(char *const environment[])
{
    return find_variable(environment, WIRE_RUN_VARIABLE);
}

const char *settings_variable(const char *name)
{
    long position = find_variable(environ, name);
    const char *value = position < 0 ? "" : environ[position] + text_length(name) + 1;
    return *value ? value : NULL;
}

static void complain(const char *name, const char *value, const char *accepted)
{
    struct text text = TEXT_IN(settings.complaint);
    text_add(&text, name);
    text_add(&text, "=");
    text_add_part(&text, value, sizeof settings.complaint / 2);
    text_add(&text, " was ignored: use ");
    text_add(&text, accepted);
}

static bool read_switch(const char *name, bool otherwise)
{
    static const char words[][sizeof "false"] = {"0",  "1",   "off",   "on",
                                                 "no", "yes", "false", "true"};
    const char *value = settings_variable(name);
    if (!value)
        return otherwise;
    char lower[sizeof words[0] + 1];
    text_copy(lower, sizeof lower, value);
    for (char *letter = lower; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        if (text_equal(lower, words[i]))
            return i % 2;
    complain(name, value, "1 or 0.");
    return otherwise;
}

static uint32_t read_rate(void)
{
    const char *value = settings_variable("GPROFD_RATE"), *end = value;
    if (!value)
        return WIRE_DEFAULT_RATE;
    uint64_t rate = text_number(&end, 10);
    if (!*end && rate >= WIRE_MIN_RATE && rate <= WIRE_MAX_RATE)
        return (uint32_t)rate;
    complain("GPROFD_RATE", value, "a whole number from 1 to 1000.");
    return WIRE_DEFAULT_RATE;
}

static void read_socket_dir(void)
{
    const char *value = settings_variable("GPROFD_SOCKET_DIR");
    struct text text = TEXT_IN(settings.socket_dir);
    if (!value)
        return;
    char directory[sizeof settings.socket_dir];
    if (*value != '/' && sys_call(SYS_getcwd, directory, sizeof directory) > 0) {
        text_add(&text, directory);
        text_add(&text, "/");
    }
    text_add(&text, value);
    while (text.end > settings.socket_dir + 1 && text.end[-1] == '/')
        *--text.end = '\0';
}

void random_id(uint8_t id[WIRE_ID_SIZE])
{
    if (sys_call(SYS_getrandom, id, WIRE_ID_SIZE, GRND_NONBLOCK) == WIRE_ID_SIZE)
        return;
    /* Early in boot, or in a sandbox. Addresses are the only secret that we have left. */
    uint64_t seed[] = {0, (uint64_t)sys_clock(CLOCK_REALTIME), (uint64_t)sys_pid(),
                       (uintptr_t)&settings, (uintptr_t)__builtin_frame_address(0)};
    for (size_t half = 0; half < 2; half++) {
        seed[0] = hash_words(seed, LENGTH_OF(seed));
        bytes_copy(id + half * sizeof seed[0], seed, sizeof seed[0]);
    }
}

static bool read_field(const char **cursor, uint64_t *number)
{
    if (**cursor != ':')
        return false;
    ++*cursor;
    *number = text_number(cursor, 10);
    return true;
}

/* The figure is good for one exec. Left as it is, it would pass to the next through any exec that
 * we do not see. The entry keeps its length, since servers reuse that memory for their title. */
static bool take_handover(const char *cursor)
{
    const char *start = cursor;
    uint64_t pid, cpu_ns;
    if (!read_field(&cursor, &pid) || !read_field(&cursor, &cpu_ns) || pid != (uint64_t)sys_pid())
        return false;
    settings.reported_cpu_ns = (int64_t)cpu_ns;
    for (char *digit = (char *)start + 1; *digit != ':'; digit++)
        *digit = '0';
    return true;
}

/* The process's clock keeps the time of threads that an exec has ended, and a program that reported
 * anything had our sender for one. A child of vfork or posix_spawn has had no other thread. */
static void do_without_handover(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    int64_t process_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (process_ns <= sys_clock(CLOCK_THREAD_CPUTIME_ID))
        return;
    settings.reported_cpu_ns = process_ns;
    struct stat tasks = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    settings.follows_unseen_exec = tasks.st_nlink == LINKS_WITH_ONE_THREAD;
}

static bool join_run(const char *cursor)
{
    for (size_t i = 0; i < WIRE_ID_SIZE; i++) {
        char digits[3];
        text_copy(digits, sizeof digits, cursor);
        const char *end = digits;
        settings.token[i] = (uint8_t)text_number(&end, 16);
        if (end != digits + 2)
            return false;
        cursor += 2;
    }
    uint64_t first, uid;
    if (!read_field(&cursor, &first) || !read_field(&cursor, &uid))
        return false;
    settings.first_pid = (int)first;
    settings.daemon_uid = (uint32_t)uid;
    settings.inherited_run = true;
    if (!take_handover(cursor))
        do_without_handover();
    return true;
}

void settings_describe_run(char entry[RUN_VARIABLE_SIZE], int pid, int64_t cpu_ns)
{
    static const char hex[] = "0123456789abcdef";
    struct text text = text_in(entry, RUN_VARIABLE_SIZE);
    text_add(&text, WIRE_RUN_VARIABLE "=");
    for (size_t i = 0; i < WIRE_ID_SIZE; i++) {
        text_add_part(&text, &hex[settings.token[i] >> 4], 1);
        text_add_part(&text, &hex[settings.token[i] & 15], 1);
    }
    const uint64_t fields[] = {(uint64_t)settings.first_pid, settings.daemon_uid, (uint64_t)pid,
                               (uint64_t)cpu_ns};
    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        text_add(&text, ":");
        text_add_number(&text, fields[i]);
    }
}

long settings_find_own_run(char *const environment[])
{
    char own[RUN_VARIABLE_SIZE];
    settings_describe_run(own, 0, 0);
    own[sizeof WIRE_RUN_VARIABLE + 2 * sizeof settings.token] = '\0';
    long position = settings_find_run(environment);
    return position >= 0 && text_after(environment[position], own) ? position : -1;
}

/* setenv would call the host's malloc, which may not be ready. */
static void add_to_environment(char *entry)
{
    long position = settings_find_run(environ);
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
    random_id(settings.token);
    settings.first_pid = sys_pid();
    settings.daemon_uid = (uint32_t)sys_call(SYS_geteuid);
    settings.reported_cpu_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    settings_describe_run(entry, 0, 0);
    add_to_environment(entry);
}

/* It would report each of the unwinder's probes as an error of the host's. */
static bool is_under_valgrind(void)
{
    for (const char *rest = settings_variable("LD_PRELOAD"); rest && *rest; rest++)
        if (text_after(rest, "/vgpreload_"))
            return true;
    return false;
}

bool settings_load(void)
{
    if (&WIRE_INERT_SYMBOL || getauxval(AT_SECURE) || is_under_valgrind() ||
        read_switch("GPROFD_DISABLE", false))
        return false;
    const char *run = settings_variable(WIRE_RUN_VARIABLE);
    if (run && text_equal(run, "off"))
        return false;
    if (!run || !join_run(run))
        begin_run();
    settings.children = read_switch("GPROFD_CHILDREN", true);
    if (!settings.children && settings.first_pid != sys_pid())
        return false;

    const char *name = settings_variable("GPROFD_NAME");
    const char *program = (const char *)getauxval(AT_EXECFN);
    const char *labels = settings_variable("GPROFD_LABELS");
    text_copy(settings.name, sizeof settings.name,
              name ? name : text_base_name(program ? program : "unnamed"));
    text_copy(settings.labels, sizeof settings.labels, labels ? labels : "");
    read_socket_dir();
    settings.rate_hz = read_rate();
    settings.wall = read_switch("GPROFD_WALL", false);
    settings.count = read_switch("GPROFD_COUNT", false);
    settings.paused = read_switch("GPROFD_PAUSED", false);
    settings.gmon = read_switch("GPROFD_GMON", true);
    return true;
}
