/* What the agent is told to record, as the rows of one table.
 *
 * A setting begins with the value of its variable, and an order from the daemon may change it. A
 * forked child inherits the present value. After an exec the variable is read again, and the daemon
 * repeats the run's orders before the new program starts. */
#ifndef AGENT_SETTINGS_SETTINGS_H
#define AGENT_SETTINGS_SETTINGS_H

#include "agent/base/sys.h"
#include "wire.h"

enum setting {
    SETTING_DISABLE,
    SETTING_CHILDREN,
    SETTING_RATE,
    SETTING_WALL,
    SETTING_KERNEL,
    SETTING_COUNT,
    SETTING_HEAP,
    SETTING_HEAP_INTERVAL,
    SETTING_PAUSED,
    SETTING_GMON,
    SETTING_LIMIT,
};

struct setting_row {
    const char *variable;
    uint32_t initial;
    enum wire_operation order;       /* or 0 if it never changes */
    enum wire_batch_flag batch_flag; /* that batches have while it is on, or 0 */
    uint32_t lowest;                 /* both are 0 for a switch */
    uint32_t highest;

    /* Switching it on is work that may fail, so it stays 0 until its source sets it. A program
     * that is launched with it on waits for the source's `launch`. */
    bool is_set_by_source;
};

extern const struct setting_row setting_rows[SETTING_LIMIT];

/* The present values. Any thread reads them, and after start-up only the sender writes. */
extern _Atomic uint32_t settings[SETTING_LIMIT];
extern uint32_t settings_at_launch[SETTING_LIMIT];

/* About a variable's value that was not understood, or empty. */
extern char settings_warning[];

/* Host thread. */
void settings_load(char *const environment[]);

/* Whether any that is set by its source was on at launch. */
bool settings_need_launch(void);

/* Makes a switch's value 0 or 1. False for a number out of range. */
bool settings_accept(enum setting setting, uint64_t *value);

uint32_t settings_batch_flags(void);

static inline int64_t settings_period_ns(void)
{
    return NS_PER_SECOND / settings[SETTING_RATE];
}

#endif
