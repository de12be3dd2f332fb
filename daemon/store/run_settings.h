/* What can be set on a live run, as one table. A row is all that a setting needs to be stored,
 * given to the processes that join later, and taken by `set`. Any thread may call. */
#ifndef DAEMON_STORE_RUN_SETTINGS_H
#define DAEMON_STORE_RUN_SETTINGS_H

#include <stdbool.h>

#include "wire.h"

/* Not stored. A process that joins is given its settings in this order. */
enum setting_id {
    SETTING_PAUSE,
    SETTING_RATE,
    SETTING_WALL,
    SETTING_KERNEL,
    SETTING_HEAP_INTERVAL,
    SETTING_HEAP,
    SETTING_COUNTING,
    SETTING_TIMING,
    SETTING_DETACH,
    SETTING_LIMIT,
};

/* What `set` takes for it. */
enum setting_form {
    SETTING_HAS_OWN_COMMAND,
    SETTING_IS_FLAG,
    SETTING_IS_NUMBER,
};

struct setting_type {
    const char *name; /* in the store and in `set`, so never changed */
    enum wire_operation operation;
    enum setting_form form;
    uint32_t least, most; /* of a number */
};

extern const struct setting_type setting_types[SETTING_LIMIT];

/* SETTING_LIMIT if there is none. */
enum setting_id setting_with_name(const char *name);
enum setting_id setting_with_operation(enum wire_operation operation);

/* One run's. A zeroed one was never set. */
struct run_setting {
    uint32_t value;
    uint32_t generation; /* counts the run's changes, from 1 */
    const char *text;    /* or NULL; for counting, the globs that it is limited to */
};

static inline const char *setting_text(const struct run_setting *setting)
{
    return setting->text ? setting->text : "";
}

#endif
