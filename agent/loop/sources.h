/* The table of sources. */
#ifndef AGENT_LOOP_SOURCES_H
#define AGENT_LOOP_SOURCES_H

#include "agent/sources/source.h"

/* Ends with NULL. */
extern const struct source *const sources[];

/* Calls that function of each source that has it. `arguments` is a list in parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SOURCES_CALL(function, arguments)                                                          \
    do {                                                                                           \
        for (const struct source *const *each = sources; *each; each++)                            \
            if ((*each)->function)                                                                 \
                (*each)->function arguments;                                                       \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* False if any cannot. */
bool sources_start(int64_t process_ns);

/* The source that takes that order itself, or NULL. */
const struct source *sources_find_by_order(uint32_t operation);

/* The earliest, or NO_LOOK if no source measures an idle host. */
int64_t sources_next_look(void);
void sources_look_if_due(int64_t now);

bool sources_may_sleep(struct sleep_limits *limits);

/* Host thread. Whether any does. */
bool sources_follow_libraries(void);

/* Whether any wants to wait for the daemon. */
bool sources_library_loaded(void);

/* Callbacks for the layers below. */
void sources_module_unloaded(struct module *module);
void sources_thread_unmapped(struct thread *thread);

#endif
