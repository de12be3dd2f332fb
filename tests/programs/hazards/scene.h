/* The frame of a program that a profiler might harm. Its first argument names a scene, which checks
 * that all is as it would be without one, and spends WORK_SECONDS in work(). */
#ifndef TESTS_PROGRAMS_HAZARDS_SCENE_H
#define TESTS_PROGRAMS_HAZARDS_SCENE_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../burn.h"
#include "../require.h"

#define WORK_SECONDS 0.2
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

struct scene {
    const char *name;
    void (*play)(void);
};

__attribute__((unused)) static char **arguments;

/* With ATTACH_AT set to this moment, says "ready", and waits for a line. */
static inline void wait_for_attach(const char *moment)
{
    const char *chosen = getenv("ATTACH_AT");
    char line;
    if (chosen && strcmp(chosen, moment) == 0)
        REQUIRE(unsetenv("ATTACH_AT") == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6 &&
                read(STDIN_FILENO, &line, 1) == 1);
}

DISTINCT __attribute__((unused)) static void work(void)
{
    wait_for_attach("work");
    burn(WORK_SECONDS);
}

static inline void do_nothing(void)
{
}

static inline void *work_on_thread(void *unused)
{
    work();
    return unused;
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void require_success(pid_t child)
{
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE(status == 0);
}

static inline void in_child(void (*job)(void))
{
    pid_t child = fork();
    if (child == 0) {
        job();
        _exit(0);
    }
    require_success(child);
}

static inline int play_scene(char **argv, const struct scene *scenes, size_t count)
{
    arguments = argv;
    wait_for_attach("start");
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}

#define SCENES(...)                                                                                \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static const struct scene scenes[] = {__VA_ARGS__};                                        \
        return argc > 1 ? play_scene(argv, scenes, LENGTH_OF(scenes)) : 2;                         \
    }

/* clang-format off */
#define SCENE(function) {#function, function}
/* clang-format on */

#endif
