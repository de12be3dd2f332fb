/* The table of settings, and their variables. Host threads and sender. */
#include "agent/settings/settings.h"

#include "agent/base/text.h"
#include "agent/settings/environment.h"

enum { WARNING_SIZE = 256 };

const struct setting_row setting_rows[SETTING_LIMIT] = {
    [SETTING_DISABLE] = {"GPROFD_DISABLE", .initial = false},
    [SETTING_CHILDREN] = {"GPROFD_CHILDREN", .initial = true},
    [SETTING_RATE] = {"GPROFD_RATE", WIRE_DEFAULT_RATE, WIRE_OP_RATE, .lowest = WIRE_MIN_RATE,
                      .highest = WIRE_MAX_RATE},
    [SETTING_WALL] = {"GPROFD_WALL", false, WIRE_OP_WALL, .batch_flag = WIRE_BATCH_WALL},
    [SETTING_KERNEL] = {"GPROFD_KERNEL", false, WIRE_OP_KERNEL, .batch_flag = WIRE_BATCH_KERNEL,
                        .is_set_by_source = true},
    [SETTING_COUNT] = {"GPROFD_COUNT", false, WIRE_OP_COUNT, .batch_flag = WIRE_BATCH_COUNTING,
                       .is_set_by_source = true},
    [SETTING_HEAP] = {"GPROFD_HEAP", false, WIRE_OP_HEAP, .is_set_by_source = true},
    [SETTING_HEAP_INTERVAL] = {"GPROFD_HEAP_INTERVAL", WIRE_DEFAULT_HEAP_INTERVAL,
                               WIRE_OP_HEAP_INTERVAL, .lowest = WIRE_MIN_HEAP_INTERVAL,
                               .highest = WIRE_MAX_HEAP_INTERVAL},
    [SETTING_PAUSED] = {"GPROFD_PAUSED", false, WIRE_OP_PAUSE, .batch_flag = WIRE_BATCH_PAUSED},
    [SETTING_GMON] = {"GPROFD_GMON", .initial = true},
};

_Atomic uint32_t settings[SETTING_LIMIT];
uint32_t settings_at_launch[SETTING_LIMIT];
char settings_warning[WARNING_SIZE];

bool settings_accept(enum setting setting, uint64_t *value)
{
    const struct setting_row *row = &setting_rows[setting];
    if (row->highest)
        return *value >= row->lowest && *value <= row->highest;
    *value = *value != 0;
    return true;
}

static bool parse_switch(const char *text, uint64_t *value)
{
    static const char words[][sizeof "false"] = {"0",  "1",   "off",   "on",
                                                 "no", "yes", "false", "true"};
    char lower[sizeof words[0] + 1];
    text_copy(lower, sizeof lower, text);
    for (char *letter = lower; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        *value = i % 2;
        if (text_equal(lower, words[i]))
            return true;
    }
    return false;
}

static bool parse(enum setting setting, const char *text, uint64_t *value)
{
    if (!setting_rows[setting].highest)
        return parse_switch(text, value);
    *value = text_number(&text, 10);
    return !*text && settings_accept(setting, value);
}

static void warn(const struct setting_row *row, const char *value)
{
    struct text text = TEXT_IN(settings_warning);
    text_add(&text, row->variable);
    text_add(&text, "=");
    text_add_part(&text, value, WARNING_SIZE / 2);
    text_add(&text, " was ignored: use ");
    if (row->highest) {
        text_add(&text, "a whole number from ");
        text_add_number(&text, row->lowest);
        text_add(&text, " to ");
        text_add_number(&text, row->highest);
    } else {
        text_add(&text, "1 or 0");
    }
    text_add(&text, ".");
}

void settings_load(char *const environment[])
{
    *settings_warning = '\0';
    for (enum setting setting = 0; setting < SETTING_LIMIT; setting++) {
        const struct setting_row *row = &setting_rows[setting];
        const char *text = environment_value(environment, row->variable);
        uint64_t value = row->initial;
        if (text && !parse(setting, text, &value)) {
            warn(row, text);
            value = row->initial;
        }
        settings_at_launch[setting] = (uint32_t)value;
        settings[setting] = row->is_set_by_source ? 0 : (uint32_t)value;
    }
}

bool settings_need_launch(void)
{
    for (enum setting setting = 0; setting < SETTING_LIMIT; setting++)
        if (setting_rows[setting].is_set_by_source && settings_at_launch[setting])
            return true;
    return false;
}

uint32_t settings_batch_flags(void)
{
    uint32_t flags = 0;
    for (enum setting setting = 0; setting < SETTING_LIMIT; setting++)
        flags |= settings[setting] ? setting_rows[setting].batch_flag : 0;
    return flags;
}
