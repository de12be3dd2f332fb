/* Works out when the daemon was away, remembers it, and puts it into words.
 *
 * The file has a line "KIND FROM TO" for each absence. A daemon that ends in good order adds one
 * whose TO is 0, so a file without it tells of a daemon that was killed. */
#include "daemon/runs/absences.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/runs/run.h"
#include "lib/base/file.h"
#include "lib/base/timestamp.h"
#include "lib/profile/notes.h"

/* How long it takes to read what had piled up. */
#define CATCHING_UP_NS SECOND
/* For less than this, sockets hold what processes send. */
#define SHORTEST_STUCK_NS (5 * SECOND)

enum { LONGEST_LINE = 64 };

/* When the last SIGCONT came, or 0 once that has been noticed. */
static _Atomic int64_t continued_ns;

static void find_file(const struct absences *absences, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/absences", absences->runs->settings->state_dir);
}

/* With no room, the oldest two become one, so that no time goes unmentioned. */
static void add(struct absences *absences, enum absence_kind kind, struct window window)
{
    struct absence *list = absences->list;
    if (absences->count == MAX_ABSENCES) {
        list[1].window.from_ns = list[0].window.from_ns;
        list[1].kind = list[0].kind == ABSENCE_KILLED ? ABSENCE_KILLED : list[1].kind;
        memmove(list, list + 1, --absences->count * sizeof *list);
    }
    list[absences->count++] = (struct absence){kind, window};
}

void absences_save(const struct absences *absences)
{
    char path[PATH_MAX];
    find_file(absences, path);
    AUTO_BUFFER struct buffer text = {0};
    buffer_extend(&text, 0);
    for (const struct absence *each = absences->list; each < absences->list + absences->count;
         each++)
        buffer_printf(&text, "%d %" PRId64 " %" PRId64 "\n", each->kind, each->window.from_ns,
                      each->window.to_ns);
    struct error error;
    if (file_write_buffer(path, &text, &error))
        return;
    /* Else a line that says that the last daemon ended well would be taken to be about this one. */
    if (truncate(path, 0) == 0)
        log_line("cannot record when gprofd was away: %s", error.message);
}

/* Returns when the file was saved, or 0 if there is none. */
static int64_t load(struct absences *absences)
{
    char path[PATH_MAX];
    find_file(absences, path);
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    struct stat status;
    if (stat(path, &status) != 0 ||
        !file_read(&text, path, (size_t)MAX_ABSENCES * LONGEST_LINE, &error))
        return 0;
    for (char *next = text.data; next && *next;) {
        long kind = strtol(next, &next, 10);
        int64_t from_ns = strtoll(next, &next, 10), to_ns = strtoll(next, &next, 10);
        if (*next++ != '\n' || kind < ABSENCE_ENDED || kind > ABSENCE_UNRECORDED || from_ns <= 0)
            break;
        add(absences, (enum absence_kind)kind, (struct window){from_ns, to_ns});
    }
    return status.st_mtim.tv_sec * SECOND;
}

/* Everything that arrived before this was stored with it. 0 with no history. */
static int64_t last_stored_ns(const struct runs *runs)
{
    int64_t ns = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &runs->all, link)
        ns = later(ns, run->row.seen_ns);
    return ns;
}

/* A run that was live as the absence began lasted into it, even if nothing more is heard of it. */
static void extend_runs(struct runs *runs, int64_t from_ns)
{
    struct run *run;
    TAILQ_FOREACH (run, &runs->all, link) {
        if (run->was_live) {
            run->row.seen_ns = later(run->row.seen_ns, from_ns + 1);
            run_changed(run);
        }
    }
}

static void add_latest(struct absences *absences, int64_t saved_ns)
{
    struct runs *runs = absences->runs;
    const struct absence *last = absences->count ? &absences->list[absences->count - 1] : NULL;
    struct absence latest = {saved_ns ? ABSENCE_KILLED : ABSENCE_ENDED,
                             {last_stored_ns(runs), realtime_ns()}};
    if (last && !last->window.to_ns) {
        latest = (struct absence){last->kind, {last->window.from_ns, latest.window.to_ns}};
        absences->count--;
    } else if (!latest.window.from_ns) {
        latest.kind = saved_ns ? latest.kind : ABSENCE_UNRECORDED;
        latest.window.from_ns = later(saved_ns, 1);
    }
    if (latest.window.from_ns >= latest.window.to_ns)
        return;
    add(absences, latest.kind, latest.window);
    absences->stall = latest.window;
    extend_runs(runs, latest.window.from_ns);
}

/* Not one of the loop's signals, since it must come before the events that waited meanwhile. */
static void on_continue(int signal)
{
    (void)signal;
    continued_ns = realtime_ns();
}

void absences_note_activity(struct absences *absences)
{
    struct window stall = {absences->awake_ns,
                           continued_ns ? atomic_exchange(&continued_ns, 0) : 0};
    absences->awake_ns = realtime_ns();
    if (!stall.to_ns || !absences->runs)
        return;
    absences->stall = stall;
    /* systemd sends SIGCONT after SIGTERM. */
    if (stall.to_ns - stall.from_ns >= SHORTEST_STUCK_NS && !absences->runs->loop->is_stopping) {
        add(absences, ABSENCE_STUCK, stall);
        absences_save(absences);
    }
}

void absences_open(struct absences *absences, struct runs *runs)
{
    *absences = (struct absences){.runs = runs, .awake_ns = realtime_ns()};
    add_latest(absences, load(absences));
    absences_save(absences);
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_continue, .sa_flags = SA_RESTART},
              NULL);
}

void absences_close(struct absences *absences, int64_t ended_ns)
{
    if (!absences->runs)
        return;
    if (ended_ns) {
        add(absences, ABSENCE_ENDED, (struct window){ended_ns, 0});
        absences_save(absences);
    }
    absences->runs = NULL;
}

int64_t absences_last_awake_ns(struct absences *absences)
{
    absences_note_activity(absences);
    int64_t now_ns = realtime_ns();
    return now_ns - absences->stall.to_ns < CATCHING_UP_NS ? absences->stall.from_ns : now_ns;
}

static void describe_span(struct window span, size_t count, bool was_killed, struct buffer *note)
{
    buffer_add(note, note->size ? " " : "");
    buffer_add(note, was_killed ? DAEMON_KILLED_NOTE ", and was away" : "gprofd was away");
    if (count > 1)
        buffer_printf(note, " %zu times", count);
    else
        buffer_add(note, " for a time");
    buffer_printf(note, " between %s and %s. %s", time_format_zoned(span.from_ns).text,
                  time_format_zoned(span.to_ns).text,
                  was_killed ? "The last data of processes that ended then may be lost."
                             : "A process that ended then is missing its last data only if it was "
                               "killed, or could not write to the spool.");
}

void absences_describe(struct absences *absences, struct window window, struct buffer *note)
{
    absences_note_activity(absences);
    struct window span = NO_WINDOW;
    size_t count = 0;
    bool was_killed = false;
    for (const struct absence *each = absences->list; each < absences->list + absences->count;
         each++) {
        if (each->window.from_ns >= window.to_ns || each->window.to_ns <= window.from_ns)
            continue;
        if (each->kind == ABSENCE_UNRECORDED) {
            buffer_printf(note,
                          HISTORY_UNRECORDED_NOTE
                          "%s: the data of processes that ended earlier may "
                          "be lost.",
                          time_format_zoned(each->window.to_ns).text);
            continue;
        }
        span = window_spanning(span, each->window);
        was_killed |= each->kind == ABSENCE_KILLED;
        count++;
    }
    span.from_ns = later(span.from_ns, window.from_ns);
    if (count)
        describe_span(span, count, was_killed, note);
}
