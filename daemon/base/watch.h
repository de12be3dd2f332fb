/* Says when files in some directories may have been deleted or replaced, without waking an idle
 * daemon. Where inotify is not to be had, it says so every few seconds. Loop only. */
#ifndef DAEMON_BASE_WATCH_H
#define DAEMON_BASE_WATCH_H

#include "daemon/base/timer.h"

/* A zeroed one is stopped: it may be given to any of these, and never calls back. */
struct watch {
    void (*check)(void *context);
    void *context;
    int fd;
    bool must_poll;         /* some directory could not be watched */
    int64_t first_event_ns; /* monotonic; 0 if there has been none since the last check */
    struct event readable;
    struct timer timer;
};

/* `check` is called once the changes have paused, so that `rm -r` can finish. Each time, it must
 * add the directories again, since a path may now lead elsewhere. */
void watch_start(struct watch *watch, struct event_base *base, void (*check)(void *context),
                 void *context);
void watch_stop(struct watch *watch);

/* The directory's entries, and the directories and links on the way to it. It need not exist. */
void watch_add(struct watch *watch, const char *directory);

/* For a change that was seen in some other way, or a check that must be made again. */
void watch_check_soon(struct watch *watch);

/* Checks now, if anything may have changed up to this moment. */
void watch_catch_up(struct watch *watch);

#endif
