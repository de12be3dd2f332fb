/* Writes a drop-in, a container's mounts, or a command line. */
#include "client/commands/doctor/setup_advice.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/base/installed.h"
#include "lib/base/text.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/:_.,+@=-"
#define CONTAINER_AGENT "/opt/libgprof-agent.so"

/* Indented, and never wrapped. */
__attribute__((format(printf, 2, 3))) static void add_verbatim(struct page *page,
                                                               const char *format, ...)
{
    char line[3 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    buffer_add(&page->text, "    ");
    text_add_safe(&page->text, line);
    buffer_add(&page->text, "\n");
}

/* The word is the process's own, and the user may paste it into a shell. */
static const char *quoted(struct buffer *out, const char *word)
{
    if (!word[strspn(word, PLAIN_LETTERS)])
        return word;
    buffer_add(out, "'");
    for (; *word; word++)
        buffer_append(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? strlen("'\\''") : 1);
    buffer_add(out, "'");
    return buffer_text(out);
}

static void add_drop_in(struct page *page, const struct process_facts *process, const char *sockets,
                        const char *agent)
{
    AUTO_BUFFER struct buffer word = {0};
    const char *unit = quoted(&word, process->unit);
    const char *systemctl = process->user_unit ? "systemctl --user" : "sudo systemctl";
    page_say(page, "Fix:      ", "Give its service a drop-in, and restart it.");
    buffer_add(&page->text, "\n");
    add_verbatim(page, "%s edit %s", systemctl, unit);
    buffer_add(&page->text, "\n");
    add_verbatim(page, "[Service]");
    add_verbatim(page, "Environment=LD_PRELOAD=%s", agent);
    add_verbatim(page, "Environment=GPROFD_NAME=%%N");
    add_verbatim(page, "Environment=GPROFD_SOCKET_DIR=%s", sockets);
    add_verbatim(page, "Environment=GPROFD_GMON=0");
    if (!process_sees(process, sockets, sockets))
        add_verbatim(page, "BindReadOnlyPaths=-%s", sockets);
    if (!process_sees(process, agent, agent))
        add_verbatim(page, "BindReadOnlyPaths=%s", agent);
    buffer_add(&page->text, "\n");
    add_verbatim(page, "%s restart %s", systemctl, unit);
    if (!process->seccomp)
        return;
    buffer_add(&page->text, "\n");
    page_say(page, "Note:     ",
             "It filters system calls. If it has RestrictAddressFamilies, add AF_UNIX, and if it "
             "has a SystemCallFilter that lists what is allowed, add @system-service.");
}

static void add_mounts(struct page *page, const char *sockets, const char *agent)
{
    page_say(page, "Fix:      ",
             "It has its own view of the files. Mount the socket directory and the agent into it, "
             "and start it again. For docker or podman:");
    buffer_add(&page->text, "\n");
    add_verbatim(page, "--volume %s:%s:ro \\", sockets, SYSTEM_SOCKET_DIR);
    add_verbatim(page, "--volume %s:%s:ro \\", agent, CONTAINER_AGENT);
    add_verbatim(page, "--env GPROFD_SOCKET_DIR=%s \\", SYSTEM_SOCKET_DIR);
    add_verbatim(page, "--env LD_PRELOAD=%s", CONTAINER_AGENT);
}

static void add_command(struct page *page, const struct process_facts *process, const char *sockets,
                        const char *agent)
{
    AUTO_BUFFER struct buffer word = {0};
    page_say(page, "Fix:      ", "Start it again, with its arguments, as:");
    buffer_add(&page->text, "\n");
    add_verbatim(page, "gprofctl run -- %s", quoted(&word, process->command));
    buffer_add(&page->text, "\n");
    page_say(page, "          ", "Or have whatever starts it set:");
    buffer_add(&page->text, "\n");
    add_verbatim(page, "LD_PRELOAD=%s", agent);
    add_verbatim(page, "GPROFD_SOCKET_DIR=%s", sockets);
}

void add_setup_advice(struct page *page, const struct setup *setup,
                      const struct process_facts *process)
{
    const char *sockets = setup->sockets.path;
    const char *agent = setup->agent ? setup->agent : LIBDIR "/" AGENT_FILE_NAME;
    bool hidden = (access(sockets, F_OK) == 0 && !process_sees(process, sockets, sockets)) ||
                  (setup->agent && !process_sees(process, agent, agent));
    if (process->unit[0])
        add_drop_in(page, process, sockets, agent);
    else if (hidden || process->contained)
        add_mounts(page, sockets, agent);
    else
        add_command(page, process, sockets, agent);
    if (setup->connection >= 0 && !setup->sockets.is_system && process->uid != setup->daemon_uid) {
        buffer_add(&page->text, "\n");
        page_say(page, "Note:     ",
                 "It runs as uid %u and the daemon as uid %u, so the daemon needs --system.",
                 process->uid, setup->daemon_uid);
    }
}
