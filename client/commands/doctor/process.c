/* Says why a running process is not in the list. */
#include <stdio.h>

#include "client/attach/target.h"
#include "client/commands/doctor/setup_advice.h"
#include "client/connection/live_runs.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/symbols/program.h"
#include "wire.h"

#define CAUSE "Cause:    "
#define FIX "Fix:      "
#define ATTACH "Attach:   "

struct examination {
    struct page *page;
    const struct setup *setup;
    const struct process_facts *process;
};

/* Each explain_ function is true if it found the cause. */
static bool explain_unprofilable(const struct examination *e)
{
    const struct process_facts *process = e->process;
    if (!process->readable)
        page_say(e->page, CAUSE, "It runs as uid %u, and you may not look into it.%s", process->uid,
                 geteuid() ? " The list has only your own runs. Ask again as root." : "");
    else if (process->state == 'Z' && !process->has_sender)
        page_say(e->page, CAUSE, "It has exited, and its parent has not yet waited for it.");
    else if (!process->executable[0])
        page_say(e->page, CAUSE, "It is a part of the kernel, which cannot be profiled from here.");
    else if (process->secure)
        page_say(e->page, CAUSE,
                 "It gained privileges as it started, by setuid, setgid or file capabilities, so "
                 "the agent stays out of it. Start it as a user who has those already.");
    else
        return false;
    return true;
}

/* The entry of LD_PRELOAD that names the agent, or "". */
static void find_preload(const struct process_facts *process, char path[PATH_MAX])
{
    const char *list = process_variable(process, "LD_PRELOAD");
    for (size_t length; list && *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ": ");
        snprintf(path, PATH_MAX, "%.*s", (int)length, list);
        if (strstr(path, "gprof-agent"))
            return;
    }
    path[0] = '\0';
}

static bool explain_missing_agent(const struct examination *e, bool parent_is_listed)
{
    const struct process_facts *process = e->process;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/exe", (int)process->pid);
    struct program program;
    struct error ignored;
    bool inspected = program_inspect(&program, path, &ignored);
    if (process->maps_agent || process->has_sender || (inspected && program.has_agent))
        return false;

    AUTO_BUFFER struct buffer obstacle = {0};
    memcpy(program.path, process->executable, sizeof program.path);
    program.setuid = program.setgid = program.capabilities = false; /* `secure` has the truth */
    if (inspected && program_obstacle(&program, &obstacle)) {
        page_say(e->page, CAUSE, "%s", buffer_text(&obstacle));
        return true;
    }
    find_preload(process, path);
    if (path[0])
        page_say(e->page, CAUSE, "Its LD_PRELOAD names %s, which %s.", path,
                 process_stat(process, path, &(struct stat){0})
                     ? "the loader did not load: it may be unreadable or on a noexec mount"
                     : "does not exist where the process runs");
    else if (parent_is_listed)
        page_say(
            e->page, CAUSE,
            "Its parent is profiled, but started it without LD_PRELOAD, or with --no-children.");
    else
        page_say(e->page, CAUSE, "It was started without the agent.");
    add_setup_advice(e->page, e->setup, process);
    return true;
}

static bool explain_inert_agent(const struct examination *e)
{
    const struct process_facts *process = e->process;
    const char *run = process_variable(process, WIRE_RUN_VARIABLE);
    if (process->has_sender)
        return false;
    if (switch_says(process_variable(process, "GPROFD_DISABLE"), true))
        page_say(e->page, CAUSE, "It has the agent, but GPROFD_DISABLE is set. Start it without.");
    else if (run && switch_says(process_variable(process, "GPROFD_CHILDREN"), false))
        page_say(e->page, CAUSE,
                 "It has the agent, but its run was begun with --no-children (GPROFD_CHILDREN=0).");
    else if (run && !strcmp(run, "off"))
        page_say(e->page, CAUSE,
                 "It has the agent, but descends from a process that was detached.");
    else
        page_say(e->page, CAUSE,
                 "It has the agent, but the agent's thread is not running. Either it was detached, "
                 "or it may not start a thread%s.",
                 process->seccomp ? ", as under its seccomp filter" : "");
    return true;
}

static void find_its_sockets(const struct process_facts *process, char path[PATH_MAX])
{
    const char *chosen = process_variable(process, "GPROFD_SOCKET_DIR");
    const char *run = process_variable(process, WIRE_RUN_VARIABLE);
    const char *first = run ? strchr(run, ':') : NULL, *uid = first ? strchr(first + 1, ':') : NULL;
    struct user_socket_dir own;
    snprintf(path, PATH_MAX, "%s",
             socket_dir_choose(chosen, process_stat(process, SYSTEM_SOCKET_DIR, &(struct stat){0}),
                               uid ? (uint32_t)strtoul(uid + 1, NULL, 10) : process->uid, &own));
}

static bool explain_other_sockets(const struct examination *e)
{
    const char *ours = e->setup->sockets.path;
    char its[PATH_MAX], socket[PATH_MAX];
    find_its_sockets(e->process, its);
    if (process_sees(e->process, its, ours) || (!strcmp(its, ours) && access(ours, F_OK) != 0))
        return false;
    snprintf(socket, sizeof socket, "%s/" AGENT_SOCKET_NAME, its);
    if (process_sees(e->process, socket, socket)) {
        page_say(e->page, CAUSE, "Its agent reports to %s, and you are asking in %s.", its, ours);
        page_say(e->page, FIX, "Ask with GPROFD_SOCKET_DIR=%s.", its);
        return true;
    }
    if (strcmp(its, ours) == 0)
        page_say(e->page, CAUSE, "The socket directory, %s, is hidden from its agent.", ours);
    else
        page_say(e->page, CAUSE, "Its agent looks for the daemon in %s, and yours is in %s.", its,
                 ours);
    add_setup_advice(e->page, e->setup, e->process);
    return true;
}

static void explain_silence(const struct examination *e)
{
    const struct process_facts *process = e->process;
    if (e->setup->connection < 0)
        page_say(e->page, CAUSE,
                 "Its agent is waiting for a daemon, and will connect as soon as one is running.");
    else if (process->state == 'T' || process->state == 't')
        page_say(e->page, CAUSE, "It is stopped, and will connect when it continues.");
    else if (process->uid != e->setup->daemon_uid && !e->setup->sockets.is_system)
        page_say(
            e->page, CAUSE,
            "It runs as uid %u and the daemon as uid %u. A daemon serves other users only with "
            "--system.",
            process->uid, e->setup->daemon_uid);
    else
        page_say(e->page, CAUSE,
                 "Its agent is running and can see the daemon. It may have just started, or have "
                 "done nothing measurable yet%s. If the daemon refused it, its log says why.",
                 process->seccomp ? ", or its seccomp filter may forbid Unix sockets" : "");
}

static void say_whether_attachable(const struct examination *e)
{
    CLEANUP(agent_file_free) struct agent_file agent = {0};
    CLEANUP(target_close) struct target target = TARGET_NONE;
    struct error error;
    pid_t pid = e->process->pid;
    if (e->process->has_sender || !agent_file_read(&agent, &error))
        return;
    if (target_open(&target, pid, &agent, false, &error))
        page_say(e->page, ATTACH, "Yes, with no restart: gprofctl attach %d", (int)pid);
    else
        page_say(e->page, ATTACH, "No: %s.", error.message);
}

bool examine_process(struct page *page, const struct setup *setup, pid_t pid, struct error *error)
{
    AUTO_PROCESS_FACTS struct process_facts process = {0};
    if (!process_facts_read(&process, pid, error))
        return false;
    page_say(page, "Process:  ", "%d, %s%s%s", (int)process.pid,
             process.executable[0] ? process.executable : process.name,
             process.unit[0] ? ", of " : "", process.unit);
    json_auto_t *list = setup->connection < 0 ? NULL : live_runs_ask();
    const json_t *run = live_runs_find(list, process.pid);
    if (run) {
        page_say(page, "Listed:   ", "Yes, in run @%lld, %s. Try: gprofctl flat %d",
                 field_integer(run, "id"), field_text(run, "name"), (int)process.pid);
        char program[32];
        snprintf(program, sizeof program, "/proc/%d/exe", (int)process.pid);
        examine_switches(page, program, &process.mappings);
        return true;
    }
    page_say(page, "Listed:   ", "No.");
    struct examination e = {page, setup, &process};
    say_whether_attachable(&e);
    if (!explain_unprofilable(&e) &&
        !explain_missing_agent(&e, live_runs_find(list, process.parent)) &&
        !explain_inert_agent(&e) && !explain_other_sockets(&e))
        explain_silence(&e);
    return true;
}
