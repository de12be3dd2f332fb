/* The times when no daemon was at work, which reports over them must mention. They are kept in a
 * file of the state directory. Loop only. */
#ifndef DAEMON_RUNS_ABSENCES_H
#define DAEMON_RUNS_ABSENCES_H

#include "daemon/base/limits.h"
#include "daemon/store/rows.h"
#include "lib/base/buffer.h"

struct runs;

/* Stored, so never renumbered. */
enum absence_kind {
    ABSENCE_ENDED = 0,  /* in good order */
    ABSENCE_KILLED = 1, /* at some time after the start, with what it had not stored */
    ABSENCE_STUCK = 2,
    ABSENCE_UNRECORDED = 3, /* all before this history began, which may have replaced another */
};

struct absence {
    enum absence_kind kind;
    struct window window;
};

struct absences {
    struct runs *runs;                 /* NULL unless it is open */
    struct absence list[MAX_ABSENCES]; /* oldest first */
    size_t count;

    int64_t awake_ns;    /* when the loop was last known to run */
    struct window stall; /* the latest time for which no loop ran */
};

/* Call once the runs are restored, and before any has changed. */
void absences_open(struct absences *absences, struct runs *runs);

/* Writes the file, as into a state directory that is new. */
void absences_save(const struct absences *absences);

/* Call with the time at which the daemon stopped listening, or 0 if not everything was stored. */
void absences_close(struct absences *absences, int64_t ended_ns);

/* Call when something happens. An idle daemon has no timer to tell it when it was stopped. */
void absences_note_activity(struct absences *absences);

/* The earliest that something which has just been noticed can have happened: now, unless the loop
 * has just been continued. */
int64_t absences_last_awake_ns(struct absences *absences);

/* Adds a sentence on the absences that touch a window, if there are any. */
void absences_describe(struct absences *absences, struct window window, struct buffer *note);

#endif
