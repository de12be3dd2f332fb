/* Passes a program's name from the thread that starts it to the sender, which words the note. */
#include "agent/sources/unfollowed.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/settings/environment.h"
#include "agent/settings/run.h"

enum { EMPTY, BEING_WRITTEN, FULL };

struct slot {
    _Atomic int state;
    char program[256];
};

/* The second is looked at by the sender, since the host's threads may not be allowed to stat. */
static struct slot without_agent, maybe_privileged;

static bool is_started;
static bool is_preloaded; /* else the agent was linked */

static bool preloads_agent(char *const environment[])
{
    for (const char *rest = environment_value(environment, "LD_PRELOAD"); rest && *rest; rest++)
        if (text_after(rest, "gprof-agent"))
            return true;
    return false;
}

/* One that preloads the agent and names no run begins its own. */
static bool loses_agent(char *const environment[])
{
    return !preloads_agent(environment) && (is_preloaded || run_find(environment) < 0);
}

static void fill(struct slot *slot, const char *program)
{
    int expected = EMPTY;
    if (!atomic_compare_exchange_strong(&slot->state, &expected, BEING_WRITTEN))
        return;
    text_copy(slot->program, sizeof slot->program, program);
    slot->state = FULL;
}

void unfollowed_check(const char *program, char *const environment[])
{
    /* An attached run follows no exec, and has a note of its own for that. */
    if (!is_started || this_run.is_attached || !settings[SETTING_CHILDREN] ||
        (environment && !sys_is_readable(environment, sizeof *environment)))
        return;
    if (!program || !sys_is_readable(program, 1))
        program = "a program";
    if (loses_agent(environment))
        fill(&without_agent, program);
    else if (*program == '/')
        fill(&maybe_privileged, program);
}

static void add_note(const char *program, const char *reason)
{
    char note[512];
    struct text text = TEXT_IN(note);
    text_add(&text, "it started ");
    text_add(&text, program);
    text_add(&text, reason);
    batch_add_note(note);
}

static bool raises_privileges(const char *path)
{
    struct stat file = {0};
    if (sys_call(SYS_newfstatat, AT_FDCWD, path, &file, 0) < 0 ||
        !(file.st_mode & (S_ISUID | S_ISGID)))
        return false;
    uint32_t uids[3] = {0}, gids[3] = {0};
    sys_call(SYS_getresuid, &uids[0], &uids[1], &uids[2]);
    sys_call(SYS_getresgid, &gids[0], &gids[1], &gids[2]);
    return sys_call(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
           (((file.st_mode & S_ISUID) && file.st_uid != uids[0]) ||
            ((file.st_mode & S_ISGID) && file.st_gid != gids[0]));
}

/* By the time of a fork, the program may have changed its environment. */
static bool start(int64_t process_ns)
{
    (void)process_ns;
    if (!is_started)
        is_preloaded = preloads_agent(environ);
    is_started = true;
    without_agent.state = maybe_privileged.state = EMPTY;
    return true;
}

static void harvest(enum harvest_kind kind)
{
    (void)kind;
    if (without_agent.state == FULL) {
        add_note(without_agent.program,
                 " without LD_PRELOAD or GPROFD_RUN, as `env -i` and `su -` do, so that program is "
                 "not in this profile. Keep LD_PRELOAD and the GPROFD_ variables, or put `gprofctl "
                 "run --` directly before it");
        without_agent.state = EMPTY;
    }
    if (maybe_privileged.state == FULL) {
        if (raises_privileges(maybe_privileged.program))
            add_note(maybe_privileged.program,
                     ", which is setuid or setgid, so it and all that it starts are not in this "
                     "profile. Put `gprofctl run --` directly before the program that you want");
        maybe_privileged.state = EMPTY;
    }
}

const struct source unfollowed_source = {.start = start, .harvest = harvest};
