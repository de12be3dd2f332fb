/* The table of a run's settings. */
#include "daemon/store/run_settings.h"

#include <string.h>

const struct setting_type setting_types[SETTING_LIMIT] = {
    [SETTING_PAUSE] = {"pause", WIRE_OP_PAUSE, .form = SETTING_HAS_OWN_COMMAND},
    [SETTING_RATE] = {"rate", WIRE_OP_RATE, SETTING_IS_NUMBER, WIRE_MIN_RATE, WIRE_MAX_RATE},
    [SETTING_WALL] = {"wall", WIRE_OP_WALL, .form = SETTING_IS_FLAG},
    [SETTING_KERNEL] = {"kernel", WIRE_OP_KERNEL, .form = SETTING_IS_FLAG},
    [SETTING_HEAP_INTERVAL] = {"heap_interval", WIRE_OP_HEAP_INTERVAL, SETTING_IS_NUMBER,
                               WIRE_MIN_HEAP_INTERVAL, WIRE_MAX_HEAP_INTERVAL},
    [SETTING_HEAP] = {"heap", WIRE_OP_HEAP, .form = SETTING_IS_FLAG},
    [SETTING_COUNTING] = {"count", WIRE_OP_COUNT, .form = SETTING_HAS_OWN_COMMAND},
    [SETTING_TIMING] = {"time", WIRE_OP_TIME, .form = SETTING_HAS_OWN_COMMAND},
    [SETTING_DETACH] = {"detach", WIRE_OP_DETACH, .form = SETTING_HAS_OWN_COMMAND},
};

enum setting_id setting_with_name(const char *name)
{
    enum setting_id id = 0;
    while (id < SETTING_LIMIT && strcmp(setting_types[id].name, name) != 0)
        id++;
    return id;
}

enum setting_id setting_with_operation(enum wire_operation operation)
{
    enum setting_id id = 0;
    while (id < SETTING_LIMIT && setting_types[id].operation != operation)
        id++;
    return id;
}
