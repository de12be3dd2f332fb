/* Works out from some rules which of a process's functions it is to time. It blocks, so it runs on
 * a worker. */
#ifndef DAEMON_MODULES_TIMING_PLAN_H
#define DAEMON_MODULES_TIMING_PLAN_H

#include "daemon/modules/module_store.h"

struct plan_module {
    uint32_t id; /* on the wire */
    struct module_key key;
    uint32_t path; /* in the plan's texts, like every text below */
    bool is_executable;
};

struct planned_function {
    uint64_t key; /* its address, as it travels */
    uint32_t name;
    uint32_t path;
    const char *refusal; /* why it is not to be timed, or NULL; a constant */
    bool is_on;
    bool is_asked; /* it matches one of the rules that were asked about */
};

struct asked_rule {
    uint32_t glob;
    bool has_match;
    uint32_t advice; /* a sentence on why it has none */
};

/* Fill in `modules` of a zeroed one. */
struct timing_plan {
    struct pool texts;
    ARRAY(struct plan_module) modules;
    TABLE(struct planned_function) functions;
    ARRAY(struct asked_rule) asked;
    bool has_too_many; /* over WIRE_MAX_TIMED, and then `functions` is incomplete */
    bool failed;       /* out of memory */
};

/* `asked` are those of the rules that someone wants to hear about. */
void timing_plan_make(struct timing_plan *plan, struct module_store *store, const char *rules,
                      const char *asked);
void timing_plan_free(struct timing_plan *plan);

/* 0 once the plan has failed. */
uint32_t plan_text_add(struct timing_plan *plan, const char *text);

static inline const char *plan_text(const struct timing_plan *plan, uint32_t text)
{
    return plan->texts.entries.items[text].bytes;
}

static inline bool is_to_be_timed(const struct planned_function *function)
{
    return function->is_on && !function->refusal;
}

#endif
