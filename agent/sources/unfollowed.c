/* Passes a program's name from the thread that starts it to the sender, which words the note. */
#include "agent/sources/unfollowed.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/settings/environment.h"
#include "agent/settings/run.h"
#include "agent/sources/program_file.h"

enum { SLOTS = 16 };

enum slot_state { EMPTY, BEING_WRITTEN, AFTER_ATTACH, WITHOUT_VARIABLES, TO_BE_JUDGED };

/* The sender reads the file, since the host's threads may not be allowed to. */
struct slot {
    char program[256];
    char directories[1792];
};

static struct slot slots[SLOTS];
static _Atomic uint8_t states[SLOTS]; /* apart, so that a fork touches no slot */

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

static void fill(enum slot_state kind, const char *program, const char *directories)
{
    for (size_t i = 0; i < SLOTS; i++) {
        uint8_t state = EMPTY;
        if (atomic_compare_exchange_strong(&states[i], &state, BEING_WRITTEN)) {
            text_copy(slots[i].program, sizeof slots[i].program, program);
            text_copy(slots[i].directories, sizeof slots[i].directories, directories);
            states[i] = kind;
            return;
        }
        if (state == kind && text_equal(slots[i].program, program))
            return;
    }
}

static const char *directories_for(enum program_search search)
{
    const char *path = search == PROGRAM_BY_SEARCH ? environment_value(environ, "PATH") : "";
    return path ? path : "/bin:/usr/bin";
}

void unfollowed_check(const char *program, enum program_search search, char *const environment[])
{
    if (!is_started || (environment && !sys_is_readable(environment, sizeof *environment)))
        return;
    bool is_named = program && sys_is_readable(program, 1) && *program;
    if (this_run.is_attached)
        fill(AFTER_ATTACH, is_named ? program : "a program", "");
    else if (loses_agent(environment))
        fill(WITHOUT_VARIABLES, is_named ? program : "a program", "");
    else if (is_named)
        fill(TO_BE_JUDGED, program, directories_for(search));
}

/* The rest of a sentence, or NULL if the program will have the agent. */
static const char *problem_of(enum slot_state kind, const struct slot *slot)
{
    if (kind == AFTER_ATTACH)
        return ", which has no agent, since attaching leaves the environment alone: attach to it "
               "again";
    if (kind == WITHOUT_VARIABLES)
        return " without LD_PRELOAD or GPROFD_RUN, as `env -i` and `su -` do, so that program is "
               "not in this profile. Keep LD_PRELOAD and the GPROFD_ variables, or put `gprofctl "
               "run --` directly before it";
    switch (program_file_judge(slot->program, slot->directories)) {
    case PROGRAM_IS_PRIVILEGED:
        return ", which is setuid or setgid, so it and all that it starts are not in this "
               "profile. Put `gprofctl run --` directly before the program that you want";
    case PROGRAM_IS_STATIC:
        return ", which is linked statically, so it is not in this profile. Link it dynamically, "
               "or with libgprof-agent.a";
    case PROGRAM_IS_FOREIGN:
        return ", which is built for another libc or CPU than the agent, so it is not in this "
               "profile";
    default:
        return NULL;
    }
}

static void report(enum slot_state kind, const struct slot *slot)
{
    const char *problem = problem_of(kind, slot);
    if (!problem)
        return;
    char note[512];
    struct text text = TEXT_IN(note);
    text_add(&text, "it started ");
    text_add(&text, slot->program);
    text_add(&text, problem);
    batch_add_note(note);
}

/* By the time of a fork, the program may have changed its environment. */
static bool start(int64_t process_ns)
{
    (void)process_ns;
    if (!is_started)
        is_preloaded = preloads_agent(environ);
    is_started = true;
    bytes_zero((void *)states, sizeof states);
    return true;
}

static void harvest(enum harvest_kind kind)
{
    (void)kind;
    for (size_t i = 0; i < SLOTS; i++) {
        if (states[i] > BEING_WRITTEN) {
            report(states[i], &slots[i]);
            states[i] = EMPTY;
        }
    }
}

const struct source unfollowed_source = {.start = start, .harvest = harvest};
