/* Which functions are timed. Only the sender changes this, and a forked child inherits it. */
#ifndef AGENT_SOURCES_LATENCY_TIMED_FUNCTIONS_H
#define AGENT_SOURCES_LATENCY_TIMED_FUNCTIONS_H

#include "agent/batch/batch.h"
#include "agent/patch/patch.h"

/* A function keeps its number for the life of the process, as stubs and hooks refer to it. */
enum { MOST_TIMED_EVER = 4 * WIRE_MAX_TIMED };

struct timed_function {
    struct patch_hook hook;
    const struct module *module;
    uint64_t address; /* as it travels */
    bool is_on;
    bool is_wanted; /* during a change */
    uint8_t turn;   /* of its latest slow call */
};

/* NULL until timing is first used. */
extern struct timed_function *timed_functions;

/* Times exactly the functions at these addresses, and adds a refusal for each that it cannot.
 * Returns how many are timed, or -errno with nothing changed. */
long timed_functions_choose(const uint64_t *addresses, size_t count);

/* Looks for new modules, and hooks the chosen functions of those that are ready now. */
void timed_functions_catch_up(void);

/* In that module, or with NULL in any. */
bool timed_functions_any(const struct module *module);
void timed_functions_forget(const struct module *module);

/* The function's address for a batch. */
uint64_t timed_function_address(uint32_t function);

/* Adds a sample to the batch, with `head` before its addresses. */
void timed_report(struct thread *thread, const uint64_t *head, size_t head_depth,
                  const struct batch_sample *sample);

/* The same with a function and a number, for labels that lack the process's title. */
void timed_function_report(struct thread *thread, uint32_t function, uint64_t number,
                           const struct batch_sample *sample);

#endif
