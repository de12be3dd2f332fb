/* Reads an environment array without libc. Safe everywhere. */
#include "agent/settings/environment.h"

#include "agent/base/text.h"

long environment_find(char *const environment[], const char *name)
{
    for (long i = 0; environment && environment[i]; i++) {
        const char *rest = text_after(environment[i], name);
        if (rest && *rest == '=')
            return i;
    }
    return -1;
}

const char *environment_value(char *const environment[], const char *name)
{
    long position = environment_find(environment, name);
    const char *value = position < 0 ? "" : environment[position] + text_length(name) + 1;
    return *value ? value : NULL;
}
