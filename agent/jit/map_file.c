/* Checks a map file, and reads each of its lines once. Runs in the sender. */
#include "agent/jit/map_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "agent/base/text.h"
#include "agent/modules/names.h"

enum {
    READ_SIZE = 16 << 10,
    LEAST_LINE_COST = 64,
    MOST_UNREAD_BYTES = 256 << 20,
    MOST_REWRITTEN_BYTES = 16 << 20,
    PATH_SIZE = 32,
};

static char buffer[READ_SIZE + 1];

void map_file_init(struct map_file *map, int pid, uint8_t number)
{
    bytes_zero(map, sizeof *map);
    map->pid = pid;
    map->number = number;
    map->fd = -1;
}

void map_file_add_path(const struct map_file *map, struct text *text)
{
    text_add(text, "/tmp/perf-");
    text_add_number(text, (uint64_t)map->pid);
    text_add(text, ".map");
}

void map_file_close(struct map_file *map)
{
    sys_close(map->fd);
    map->fd = -1;
}

void map_file_rewind(struct map_file *map)
{
    map->position = 0;
    map->is_inside_line = false;
}

static int64_t modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;
}

/* Since the epoch, or 0 if /proc does not tell. */
static int64_t process_started_ns(int pid)
{
    enum { WORDS_AFTER_NAME = 20, NS_PER_CLOCK_TICK = 10 * NS_PER_MS };
    char path[PATH_SIZE];
    struct text text = TEXT_IN(path);
    text_add(&text, "/proc/");
    text_add_number(&text, (uint64_t)pid);
    text_add(&text, "/stat");
    long length =
        sys_read_file(AT_FDCWD, pid == sys_pid() ? "/proc/self/stat" : path, buffer, READ_SIZE);
    if (length <= 0)
        return 0;
    const char *word = buffer + length;
    while (word > buffer && *word != ')')
        word--;
    for (int i = 0; i < WORDS_AFTER_NAME; i++)
        word = text_next_word(word);
    return sys_clock(CLOCK_REALTIME) - sys_clock(CLOCK_BOOTTIME) +
           (int64_t)text_number(&word, 10) * NS_PER_CLOCK_TICK;
}

static const char *fault_of(const struct map_file *map, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
        return "is not read, since it is a link or no regular file: remove it";
    if (status->st_uid && status->st_uid != (uid_t)sys_call(SYS_geteuid))
        return "is not read, since it belongs neither to the process's user nor to root: remove it";
    /* Some file systems keep only whole seconds. */
    if (modified_ns(status) + NS_PER_SECOND < process_started_ns(map->pid))
        return "is not read, since it is older than the process, and so another's";
    return NULL;
}

/* It is checked first because opening a device or a FIFO may have effects. */
static int open_checked(struct map_file *map, const char *path, struct stat *status)
{
    map->problem = fault_of(map, status);
    if (map->problem)
        return -1;
    int fd = (int)sys_call(SYS_openat, AT_FDCWD, path,
                           O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    map->problem = fd < 0 || sys_call(SYS_fstat, fd, status) < 0
                       ? "cannot be opened: let the process's user read it"
                       : fault_of(map, status);
    if (!map->problem)
        return fd;
    sys_close(fd);
    return -1;
}

static bool is_known_file(const struct map_file *map, const struct stat *status)
{
    return status->st_dev == map->device && status->st_ino == map->inode;
}

/* A file that was deleted is kept, since its writer may go on with it. */
static bool find_file(struct map_file *map, struct stat *status)
{
    char path[PATH_SIZE];
    struct text text = TEXT_IN(path);
    map_file_add_path(map, &text);
    if (sys_call(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (map->fd >= 0 && is_known_file(map, status))
            return true;
        int fd = open_checked(map, path, status);
        if (fd >= 0) {
            sys_close(map->fd);
            map->fd = fd;
            return true;
        }
    }
    return map->fd >= 0 && sys_call(SYS_fstat, map->fd, status) == 0;
}

static void read_tail(const struct map_file *map, char tail[MAP_TAIL_BYTES])
{
    size_t size = LESSER(map->position, MAP_TAIL_BYTES);
    bytes_zero(tail, MAP_TAIL_BYTES);
    sys_call(SYS_pread64, map->fd, tail, size, map->position - size);
}

/* Java writes its whole map anew at each request, and the others only append. */
static bool was_rewritten(const struct map_file *map, const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;
    if (!is_known_file(map, status) || size < map->size)
        return true;
    if (size == map->size && modified_ns(status) == map->modified_ns)
        return false;
    char tail[MAP_TAIL_BYTES];
    read_tail(map, tail);
    return !bytes_equal(tail, map->tail, sizeof tail) ||
           (size == map->size && size <= MOST_REWRITTEN_BYTES);
}

bool map_file_look(struct map_file *map)
{
    struct stat status = {0};
    if (!find_file(map, &status))
        return true;
    bool holds = !map->position || !was_rewritten(map, &status);
    map->device = status.st_dev;
    map->inode = status.st_ino;
    map->size = (uint64_t)status.st_size;
    map->modified_ns = modified_ns(&status);
    return holds && map->size - map->position <= MOST_UNREAD_BYTES;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Java and .NET put 0x in front, and .NET uses capitals. */
static bool parse_number(const char **cursor, uint64_t *number)
{
    const char *at = *cursor;
    while (is_blank(*at))
        at++;
    at += at[0] == '0' && (at[1] | ' ') == 'x' ? 2 : 0;
    const char *first = at;
    for (*number = 0; !(*number >> 60); at++) {
        int letter = *at | ' ';
        if (*at >= '0' && *at <= '9')
            *number = *number << 4 | (unsigned)(*at - '0');
        else if (letter >= 'a' && letter <= 'f')
            *number = *number << 4 | (unsigned)(letter - 'a' + 10);
        else
            break;
    }
    *cursor = at;
    return at > first && is_blank(*at);
}

/* Ends a name that is too long between two characters, and drops the blanks after any. */
static size_t trim_name(char *name)
{
    size_t length = text_length(name);
    if (length > MOST_NAME_BYTES)
        for (length = MOST_NAME_BYTES; length && (name[length] & 0xc0) == 0x80;)
            length--;
    while (length && (is_blank(name[length - 1]) || name[length - 1] == '\r'))
        length--;
    name[length] = '\0';
    return length;
}

/* The line starts at the map's position, and ends with a NUL. */
static void add_line(struct map_file *map, struct code_index *index, char *line)
{
    struct named_code code = {0};
    const char *cursor = line;
    uint64_t size;
    if (!parse_number(&cursor, &code.start) || !parse_number(&cursor, &size) ||
        __builtin_add_overflow(code.start, size, &code.end)) {
        if (*line && !map->problem)
            map->problem = "has lines that are not START SIZE NAME, which are left out";
        return;
    }
    while (is_blank(*cursor))
        cursor++;
    size_t column = (size_t)(cursor - line);
    code.length = trim_name(line + column);
    code.name = names_address(MODULE_KIND_JIT, line + column);
    code.position = map->position + column;
    code.file = map->number;
    if (size && code.length)
        code_index_add(index, &code);
}

/* A last line with no end is left for later, unless it fills the buffer. */
static size_t add_lines(struct map_file *map, struct code_index *index, size_t size,
                        int64_t *budget)
{
    size_t count = 0;
    for (size_t start = 0, end = 0; end < size; end++) {
        bool is_whole = buffer[end] == '\n';
        if (!is_whole && end + 1 - start < READ_SIZE)
            continue;
        buffer[end] = '\0';
        if (!map->is_inside_line)
            add_line(map, index, buffer + start);
        map->is_inside_line = !is_whole;
        map->position += end + 1 - start;
        *budget -= (int64_t)GREATER(end + 1 - start, LEAST_LINE_COST);
        start = end + 1;
        count++;
    }
    return count;
}

size_t map_file_read(struct map_file *map, struct code_index *index, int64_t *budget)
{
    if (map->size - map->position > MOST_UNREAD_BYTES) {
        map->position = map->size - MOST_UNREAD_BYTES / 2;
        map->is_inside_line = true;
        map->problem = "had over 256 MB unread, so only the last 128 MB of that were read";
    }
    size_t total = 0, count = 1;
    uint64_t first = map->position;
    while (map->fd >= 0 && count && *budget > 0 && map->position < map->size) {
        long got = sys_call(SYS_pread64, map->fd, buffer,
                            LESSER(map->size - map->position, READ_SIZE), map->position);
        count = add_lines(map, index, (size_t)GREATER(got, 0), budget);
        total += count;
    }
    map->is_behind = map->fd >= 0 && count && map->position < map->size;
    if (map->position != first || map->is_inside_line)
        read_tail(map, map->tail);
    return total;
}

const char *map_file_name(const struct map_file *map, const struct named_code *code)
{
    size_t length = code->length;
    if (sys_call(SYS_pread64, map->fd, buffer, length, (uint64_t)code->position) != (long)length)
        return NULL;
    buffer[length] = '\0';
    return buffer;
}
