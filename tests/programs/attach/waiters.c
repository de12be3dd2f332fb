/* Programs that wait in one system call and never retry it. Each prints "ready", and exits 0 if the
 * call ends as it should and the thread's state is as it was. */
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "../hazards/scene.h"

enum { LONG_MS = 600000, TRANSFER_SIZE = 1 << 20 };

static volatile sig_atomic_t handled;
static char alternate_stack[64 << 10];

static void handle(int number)
{
    handled = number;
}

/* SIGUSR1 is blocked, and SIGUSR2 is pending too. */
static void begin(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGUSR2);
    REQUIRE(sigprocmask(SIG_SETMASK, &blocked, NULL) == 0 && raise(SIGUSR2) == 0);
    REQUIRE(sigaltstack(&(stack_t){alternate_stack, 0, sizeof alternate_stack}, NULL) == 0);
    signal(SIGUSR1, handle);
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0);
    errno = EDOM;
}

static void end(int expected_errno)
{
    sigset_t blocked, pending;
    stack_t stack;
    REQUIRE(errno == expected_errno);
    REQUIRE(sigprocmask(SIG_SETMASK, NULL, &blocked) == 0 && sigpending(&pending) == 0);
    for (int number = 1; number < SIGRTMIN; number++) {
        REQUIRE((sigismember(&blocked, number) > 0) == (number == SIGUSR1 || number == SIGUSR2));
        REQUIRE((sigismember(&pending, number) > 0) == (number == SIGUSR2));
    }
    REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate_stack);
}

/* These end when the input does. */
static void in_read(void)
{
    begin();
    REQUIRE(read(STDIN_FILENO, &(char){0}, 1) == 0);
    end(EDOM);
}

static void in_poll(void)
{
    begin();
    REQUIRE(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, LONG_MS) == 1);
    end(EDOM);
}

static void in_epoll_wait(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    begin();
    REQUIRE(epoll_wait(set, &event, 1, LONG_MS) == 1);
    end(EDOM);
}

static void in_timed_read(void)
{
    struct timeval timeout = {LONG_MS / 1000, 0};
    REQUIRE(setsockopt(STDIN_FILENO, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    in_read();
}

/* A borrowed thread may send itself SIGURG, but only where that goes unnoticed. */
static void handling_sigurg(void)
{
    signal(SIGURG, handle);
    in_poll();
    REQUIRE(!handled);
}

static void blocking_sigurg(void)
{
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    REQUIRE(sigprocmask(SIG_BLOCK, &urgent, NULL) == 0 && puts("ready") >= 0 && !fflush(stdout));
    REQUIRE(read(STDIN_FILENO, &(char){0}, 1) == 0);
    REQUIRE(sigpending(&urgent) == 0 && sigisemptyset(&urgent));
}

/* These end at SIGUSR1. */
static void in_sigsuspend(void)
{
    sigset_t during;
    sigemptyset(&during);
    sigaddset(&during, SIGUSR2);
    begin();
    REQUIRE(sigsuspend(&during) < 0 && handled == SIGUSR1);
    end(EINTR);
}

static void in_sigwaitinfo(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    begin();
    REQUIRE(sigwaitinfo(&wanted, NULL) == SIGUSR1);
    end(EDOM);
}

/* These move TRANSFER_SIZE bytes, which count from 0 to 250 over and over, through the input. */
static unsigned char *pattern(void)
{
    static unsigned char bytes[TRANSFER_SIZE];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = i % 251;
    return bytes;
}

static void after_transfer(ssize_t size)
{
    REQUIRE(size == TRANSFER_SIZE && read(STDIN_FILENO, &(char){0}, 1) == 0);
    end(EDOM);
}

static void in_write(void)
{
    begin();
    after_transfer(write(STDIN_FILENO, pattern(), TRANSFER_SIZE));
}

static void write_parts(bool as_message)
{
    unsigned char *bytes = pattern();
    struct iovec parts[] = {
        {bytes, 1000}, {bytes + 1000, TRANSFER_SIZE - 2000}, {bytes + TRANSFER_SIZE - 1000, 1000}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = LENGTH_OF(parts)};
    begin();
    after_transfer(as_message ? sendmsg(STDIN_FILENO, &message, 0)
                              : writev(STDIN_FILENO, parts, LENGTH_OF(parts)));
}

static void in_writev(void)
{
    write_parts(false);
}

static void in_sendmsg(void)
{
    write_parts(true);
}

static void in_recv(void)
{
    static unsigned char bytes[TRANSFER_SIZE];
    begin();
    after_transfer(recv(STDIN_FILENO, bytes, sizeof bytes, MSG_WAITALL));
    REQUIRE(!memcmp(bytes, pattern(), sizeof bytes));
}

/* As PostgreSQL's workers do, which are forked from a handler. */
static void read_in_handler(int number)
{
    (void)number;
    in_read();
    _exit(0);
}

static void above_a_handler(void)
{
    sigset_t alarm_only, none;
    sigemptyset(&none);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    signal(SIGALRM, read_in_handler);
    REQUIRE(sigprocmask(SIG_BLOCK, &alarm_only, NULL) == 0 && raise(SIGALRM) == 0);
    sigsuspend(&none);
}

SCENES(SCENE(in_read), SCENE(in_poll), SCENE(in_epoll_wait), SCENE(in_timed_read),
       SCENE(in_sigsuspend), SCENE(in_sigwaitinfo), SCENE(in_write), SCENE(in_writev),
       SCENE(in_sendmsg), SCENE(in_recv), SCENE(above_a_handler), SCENE(handling_sigurg),
       SCENE(blocking_sigurg))
