/* Runs a program with a uprobe at a function's entry and one at its return, and prints how many
 * calls both saw. Usage: with_uprobes OFFSET PROGRAM [ARG...]. It needs root, but no tracefs. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static unsigned uprobe_type(void)
{
    char line[16];
    FILE *file = fopen(TYPE_FILE, "r");
    require(file && fgets(line, sizeof line, file) && !fclose(file), TYPE_FILE);
    return (unsigned)strtoul(line, NULL, 10);
}

static int open_probe(pid_t pid, const char *path, uint64_t offset, int is_return)
{
    struct perf_event_attr probe = {.size = sizeof probe,
                                    .type = uprobe_type(),
                                    .config = (uint64_t)is_return,
                                    .uprobe_path = (uintptr_t)path,
                                    .probe_offset = offset};
    int event = (int)syscall(SYS_perf_event_open, &probe, pid, -1, -1, 0);
    require(event >= 0, "perf_event_open");
    return event;
}

int main(int argc, char **argv)
{
    int gate[2], status;
    if (argc < 3)
        return 2;
    require(!pipe(gate), "pipe");
    pid_t child = fork();
    require(child >= 0, "fork");
    char byte = 0;
    if (!child) {
        close(gate[1]);
        require(read(gate[0], &byte, 1) == 1 && execv(argv[2], argv + 2) == 0, argv[2]);
    }
    uint64_t offset = strtoull(argv[1], NULL, 16), counts[2];
    int probes[] = {open_probe(child, argv[2], offset, 0), open_probe(child, argv[2], offset, 1)};
    require(write(gate[1], &byte, 1) == 1 && wait(&status) == child, "wait");
    for (int i = 0; i < 2; i++)
        require(read(probes[i], &counts[i], sizeof *counts) == sizeof *counts, "read");
    printf("probed %lu\n", counts[0] < counts[1] ? counts[0] : counts[1]);
    return status != 0;
}
