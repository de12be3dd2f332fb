/* Watches directories with inotify, or else by the clock. */
#include "daemon/base/watch.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "lib/base/cleanup.h"

#define QUIET_NS (200 * MILLISECOND)
#define LONGEST_DELAY_NS (2 * SECOND)

enum {
    ITSELF = IN_MOVE_SELF | IN_DELETE_SELF,
    /* A directory that is in use has no event when it is deleted, but it must be emptied first. */
    ENTRIES = IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE,
};

static void check_now(void *context)
{
    struct watch *watch = context;
    timer_stop(&watch->timer);
    watch->first_event_ns = 0;
    watch->must_poll = false;
    watch->check(watch->context);
    if (watch->must_poll)
        timer_start_within(&watch->timer, LONGEST_DELAY_NS);
}

void watch_check_soon(struct watch *watch)
{
    if (!watch->check || watch->first_event_ns)
        return;
    watch->first_event_ns = monotonic_ns();
    timer_start(&watch->timer, QUIET_NS);
}

static void take_events(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct watch *watch = context;
    char events[4 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    while (read(fd, events, sizeof events) > 0) {
        watch_check_soon(watch);
        timer_start(&watch->timer,
                    earlier(QUIET_NS, watch->first_event_ns + LONGEST_DELAY_NS - monotonic_ns()));
    }
}

void watch_catch_up(struct watch *watch)
{
    if (!watch->check)
        return;
    take_events(watch->fd, EV_READ, watch);
    if (watch->first_event_ns || watch->must_poll)
        check_now(watch);
}

static void add_path(struct watch *watch, const char *path, uint32_t events)
{
    if (inotify_add_watch(watch->fd, path, events | IN_MASK_ADD) >= 0 || errno == ENOENT)
        return;
    /* A parent that may be crossed but not read is common, and seldom moved. */
    watch->must_poll |= errno != EACCES || (events & ENTRIES);
}

void watch_add(struct watch *watch, const char *directory)
{
    if (!watch->check)
        return;
    char step[PATH_MAX];
    for (size_t length = 1; length <= strlen(directory); length++) {
        if (directory[length] && directory[length] != '/')
            continue;
        snprintf(step, sizeof step, "%.*s", (int)length, directory);
        add_path(watch, step, ITSELF | IN_DONT_FOLLOW);
    }
    add_path(watch, directory, ITSELF | ENTRIES);
}

void watch_start(struct watch *watch, struct event_base *base, void (*check)(void *context),
                 void *context)
{
    *watch = (struct watch){
        .check = check, .context = context, .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    timer_init(&watch->timer, base, check_now, watch);
    event_assign(&watch->readable, base, watch->fd, EV_READ | EV_PERSIST, take_events, watch);
    if (watch->fd >= 0 && event_add(&watch->readable, NULL) != 0)
        close(take_fd(&watch->fd));
    check_now(watch);
}

void watch_stop(struct watch *watch)
{
    if (!watch->check)
        return;
    timer_stop(&watch->timer);
    event_del(&watch->readable);
    cleanup_close(&watch->fd);
    *watch = (struct watch){0};
}
