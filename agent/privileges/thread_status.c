/* Parses /proc/self/task/TID/status. Runs in the sender. */
#include "agent/privileges/thread_status.h"

#include "agent/base/text.h"
#include "agent/base/vector.h"

enum { READ_SIZE = 4096 };

static struct {
    struct vector text;
    const char *place; /* of the latest field */
    struct vector credentials;
} space;

void thread_status_forget(void)
{
    bytes_zero(&space, sizeof space);
}

void thread_status_free(void)
{
    vector_free(&space.text);
    vector_free(&space.credentials);
}

static int read_text(int fd)
{
    struct vector *text = &space.text;
    text->size = 0;
    for (long got = READ_SIZE; got == READ_SIZE; text->size += (size_t)got) {
        if (!vector_reserve(text, READ_SIZE + 1))
            return -ENOMEM;
        got = sys_call(SYS_pread64, fd, text->bytes + text->size, READ_SIZE, text->size);
        if (got < 0)
            return (int)got;
    }
    text->bytes[text->size] = '\0';
    space.place = text->bytes;
    return 0;
}

/* The kernel escapes a newline in the thread's name, so no line can be forged. Fields that are
 * asked for in the file's order take one pass. */
static const char *field(const char *line_start)
{
    const char *value = text_line_after(space.place, line_start);
    if (!*value)
        value = text_line_after(space.text.bytes, line_start);
    if (*value)
        space.place = value;
    return value;
}

static uint64_t number_in(const char *line_start, unsigned base)
{
    const char *value = field(line_start);
    return text_number(&value, base);
}

static bool next_id(const char **cursor, uint32_t *id)
{
    while (**cursor == ' ' || **cursor == '\t')
        ++*cursor;
    const char *start = *cursor;
    *id = (uint32_t)text_number(cursor, 10);
    return *cursor != start;
}

static bool parse_ids(const char *cursor, uint32_t ids[ID_COUNT])
{
    return next_id(&cursor, &ids[ID_REAL]) && next_id(&cursor, &ids[ID_EFFECTIVE]) &&
           next_id(&cursor, &ids[ID_SAVED]);
}

static void parse_capabilities(struct credentials *credentials)
{
    uint64_t inheritable = number_in("CapInh:\t", 16);
    uint64_t permitted = number_in("CapPrm:\t", 16);
    uint64_t effective = number_in("CapEff:\t", 16);
    for (size_t i = 0; i < LENGTH_OF(credentials->capabilities); i++)
        credentials->capabilities[i] = (struct __user_cap_data_struct){
            (uint32_t)(effective >> 32 * i), (uint32_t)(permitted >> 32 * i),
            (uint32_t)(inheritable >> 32 * i)};
}

static const struct credentials *parse_credentials(void)
{
    struct vector *out = &space.credentials;
    out->size = 0;
    bool fits = vector_extend(out, sizeof(struct credentials));
    const char *uids = field("Uid:");
    const char *gids = field("Gid:");
    const char *groups = field("Groups:");
    for (uint32_t group; fits && next_id(&groups, &group);)
        fits = vector_append(out, &group, sizeof group);
    if (!fits)
        return NULL;

    struct credentials *parsed = (void *)out->bytes;
    parsed->size = out->size;
    parsed->group_count = (out->size - sizeof *parsed) / sizeof *parsed->groups;
    parse_capabilities(parsed);
    return parse_ids(uids, parsed->uids) && parse_ids(gids, parsed->gids) ? parsed : NULL;
}

int thread_status_read(int fd, struct thread_status *status)
{
    int result = read_text(fd);
    if (result < 0)
        return result;
    char state = *field("State:\t");
    if (state == 'Z' || state == 'X')
        return -ESRCH;
    *status = (struct thread_status){
        .credentials = parse_credentials(),
        .bounding_set = number_in("CapBnd:\t", 16),
        .ambient_set = number_in("CapAmb:\t", 16),
        .no_new_privs = number_in("NoNewPrivs:\t", 10),
        .seccomp = number_in("Seccomp:\t", 10) + number_in("Seccomp_filters:\t", 10),
    };
    return status->credentials ? 0 : -EINVAL;
}
