/* Prints the seconds that a sampling perf event adds each time its thread leaves a CPU and returns.
 * The kernel stops and starts the event's timer then. */
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 30, SWITCHES = 1000, PERIOD_NS = 10000000 };

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double time_round_trips(int out, int in)
{
    struct timespec start, end;
    char byte = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < SWITCHES; i++)
        if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
            _exit(1);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    int there[2], back[2];
    if (sched_setaffinity(0, sizeof here, &here) || pipe(there) || pipe(back))
        return 1;
    if (fork() == 0) {
        close(there[1]);
        for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
            continue;
        return 0;
    }
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .sample_period = PERIOD_NS};
    double plain = 1e9, sampled = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        plain = lesser(plain, time_round_trips(there[1], back[0]));
        int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
        if (fd < 0) {
            perror("perf_event_open");
            return 1;
        }
        sampled = lesser(sampled, time_round_trips(there[1], back[0]));
        close(fd);
    }
    printf("%.9f\n", (sampled - plain) / SWITCHES);
    return 0;
}
