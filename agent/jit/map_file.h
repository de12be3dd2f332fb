/* One of perf's map files, /tmp/perf-PID.map, whose lines are START SIZE NAME. Anyone may write to
 * /tmp, so nothing about it is trusted. Only the sender uses these. */
#ifndef AGENT_JIT_MAP_FILE_H
#define AGENT_JIT_MAP_FILE_H

#include "agent/jit/code_index.h"

enum { MOST_NAME_BYTES = 1024, MAP_TAIL_BYTES = 64 };

struct map_file {
    int pid;
    uint8_t number; /* for named_code's `file` */
    int fd;         /* or -1 */
    uint64_t device;
    uint64_t inode;
    uint64_t size; /* at the last look, like the next */
    int64_t modified_ns;

    uint64_t position;         /* of the first byte that has not been read */
    char tail[MAP_TAIL_BYTES]; /* the bytes before that */
    bool is_inside_line;       /* the rest of which is of no use */
    bool is_behind;            /* whole lines are left, which may replace those that were read */
    const char *problem;       /* a clause on why it may lack names, or NULL */
};

void map_file_init(struct map_file *map, int pid, uint8_t number);

/* Appends its path. */
struct text;
void map_file_add_path(const struct map_file *map, struct text *text);

/* Opens it if need be, and sees how it has changed. False if what was read of it no longer holds,
 * in which case the caller rewinds it. */
bool map_file_look(struct map_file *map);
void map_file_rewind(struct map_file *map);

/* Adds the lines that were new at the last look, while the budget, in bytes, lasts. Returns how
 * many. */
size_t map_file_read(struct map_file *map, struct code_index *index, int64_t *budget);

/* The name as the file has it now, or NULL. Good until the next call of anything here. */
const char *map_file_name(const struct map_file *map, const struct named_code *code);

/* The next look takes it up where it was left. */
void map_file_close(struct map_file *map);

#endif
