/* The environment through which a program gets the agent and its settings. */
#include <stdio.h>
#include <time.h>

#include "client/commands/run/launch.h"
#include "client/connection/autostart.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/base/socket_dir.h"

#define PRELOAD_SEPARATORS " :"
#define AGENT_NAME_START "libgprof-agent.so"

static bool set_buffer(const char *name, const struct buffer *value)
{
    return !value->failed && setenv(name, buffer_text(value), 1) == 0;
}

/* The user's libraries keep their order and come first. An enclosing run's agent goes. */
static bool append_preload(const char *agent)
{
    const char *old = getenv("LD_PRELOAD");
    AUTO_BUFFER struct buffer list = {0};
    for (const char *entry = old ? old : ""; *(entry += strspn(entry, PRELOAD_SEPARATORS));) {
        size_t length = strcspn(entry, PRELOAD_SEPARATORS);
        const char *slash = memrchr(entry, '/', length);
        if (strncmp(slash ? slash + 1 : entry, AGENT_NAME_START, strlen(AGENT_NAME_START)) != 0)
            buffer_printf(&list, "%.*s:", (int)length, entry);
        entry += length;
    }
    buffer_add(&list, agent);
    return set_buffer("LD_PRELOAD", &list);
}

/* LD_PRELOAD cannot hold a path with a space, but LD_LIBRARY_PATH can. */
static bool preload_agent(const char *agent)
{
    if (!strchr(agent, ' '))
        return append_preload(agent);
    const char *old = getenv("LD_LIBRARY_PATH"), *name = basename(agent);
    AUTO_BUFFER struct buffer folders = {0};
    if (old && *old)
        buffer_printf(&folders, "%s:", old);
    buffer_append(&folders, agent, (size_t)(name - 1 - agent));
    return set_buffer("LD_LIBRARY_PATH", &folders) && append_preload(name);
}

static bool set_variables(struct buffer *variables)
{
    for (char *entry = variables->data, *value; entry < variables->data + variables->size;
         entry = value + strlen(value) + 1) {
        value = entry;
        const char *name = strsep(&value, "=");
        if (!value || setenv(name, value, 1) != 0)
            return false;
    }
    return !variables->failed;
}

bool launch_set_environment(const struct launch *launch, struct error *error)
{
    struct socket_dir dir;
    if (!socket_dir_find(&dir, NULL, error))
        return false;
    AUTO_BUFFER struct buffer variables = {0};
    new_run_add_variables(&launch->run, dir.path, &variables);
    forget_agent_settings();
    return (set_variables(&variables) && preload_agent(launch->agent)) || error_no_memory(error);
}

int launch_exec(const struct launch *launch)
{
    /* The CPU time used so far is ours, not the program's. */
    char run[128];
    snprintf(run, sizeof run, "%s:%d:%u:%d:%lld", launch->run.token_text, (int)getpid(),
             (unsigned)geteuid(), (int)getpid(), (long long)clock() * (BILLION / CLOCKS_PER_SEC));
    if (!launch->agent || setenv(WIRE_RUN_VARIABLE, run, 1) == 0)
        execvp(launch->argv[0], launch->argv);
    return errno;
}
