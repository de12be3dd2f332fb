/* Programs that depend on their descriptors, their children, and when they end. */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <threads.h>

#include "scene.h"

enum { MANY_DESCRIPTORS = 1000 };

static void say_goodbye(void)
{
    puts("exit handlers ran");
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    pthread_detach(start_thread(work_on_thread, NULL));
    return NULL;
}

static void main_leaves_first(void)
{
    static pthread_t main_thread;
    main_thread = pthread_self();
    REQUIRE(atexit(say_goodbye) == 0);
    start_thread(outlive_main, &main_thread);
    pthread_exit(NULL);
}

static int work_in_c11(void *unused)
{
    return work_on_thread(unused) != NULL;
}

/* thrd_create does not go through the pthread_create that a profiler can wrap. */
static void main_leaves_c11_thread(void)
{
    thrd_t thread;
    REQUIRE(atexit(say_goodbye) == 0 && thrd_create(&thread, work_in_c11, NULL) == thrd_success);
    thrd_exit(0);
}

static void takes_every_descriptor(void)
{
    struct stat file;
    closefrom(3);
    int own = memfd_create("own", 0);
    REQUIRE(own == 3);
    for (int fd = own + 1; fd < MANY_DESCRIPTORS; fd++)
        REQUIRE(dup2(own, fd) == fd);
    work();
    usleep(600000);
    for (int fd = own; fd < MANY_DESCRIPTORS; fd++)
        REQUIRE(fstat(fd, &file) == 0 && file.st_size == 0);
}

static void list_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        printf("%s ", entry->d_name);
    REQUIRE(closedir(folder) == 0 && puts("") >= 0 && fflush(stdout) == 0);
}

static void shows_descriptors(void)
{
    for (int i = 0; i < 2000; i++)
        REQUIRE(dup(0) == 3 && close(3) == 0);
    work();
    list_descriptors();
    in_child(list_descriptors);
    REQUIRE(system("ls /proc/self/fd") == 0); /* NOLINT(cert-env33-c): it is the hazard */
}

/* A copy of the writing end in another descriptor table would keep the reader waiting. */
static void closes_a_pipe(void)
{
    for (int i = 0; i < 30; i++) {
        int ends[2];
        char byte;
        REQUIRE(pipe(ends) == 0);
        pid_t child = fork();
        if (child == 0)
            _exit(close(ends[1]) || read(ends[0], &byte, 1));
        REQUIRE(close(ends[1]) == 0 && close(ends[0]) == 0);
        require_success(child);
    }
    work();
}

static int leave_at_once(void *unused)
{
    _exit(unused != NULL);
}

static void spawns(void)
{
    static char stack[64 << 10] __attribute__((aligned(16)));
    char *const command[] = {"true", NULL};
    for (volatile int i = 0; i < 10; i++) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (child == 0) {
            execv(i % 2 ? "/bin/true" : "/nonexistent", command);
            _exit(0);
        }
        require_success(child);
        REQUIRE(posix_spawnp(&child, "true", NULL, NULL, command, environ) == 0);
        require_success(child);
        require_success(clone(leave_at_once, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL));
        require_success(clone(leave_at_once, stack + sizeof(stack), SIGCHLD, NULL));
    }
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    work();
}

static void limit_to_nothing(int resource)
{
    REQUIRE(setrlimit(resource, &(struct rlimit){0, 0}) == 0);
}

static void work_briefly(void)
{
    burn(0.02);
}

static void runs_out_of_everything(void)
{
    work();
    limit_to_nothing(RLIMIT_NOFILE);
    limit_to_nothing(RLIMIT_SIGPENDING);
    in_child(work_briefly);
    limit_to_nothing(RLIMIT_FSIZE);
    limit_to_nothing(RLIMIT_AS);
    in_child(work_briefly);
    work_briefly();
}

static void *exec_from_thread(void *unused)
{
    work();
    execlp("echo", "echo", "replaced", NULL);
    return unused;
}

static void execs_from_a_thread(void)
{
    pthread_join(start_thread(exec_from_thread, NULL), NULL);
}

static void *fork_for_ever(void *unused)
{
    for (;;)
        in_child(do_nothing);
    return unused;
}

static void exits_while_forking(void)
{
    start_thread(fork_for_ever, NULL);
    work();
}

SCENES(SCENE(execs_from_a_thread), SCENE(exits_while_forking), SCENE(main_leaves_first),
       SCENE(main_leaves_c11_thread), SCENE(takes_every_descriptor), SCENE(shows_descriptors),
       SCENE(closes_a_pipe), SCENE(spawns), SCENE(runs_out_of_everything))
