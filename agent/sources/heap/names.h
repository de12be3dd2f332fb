/* The functions that allocators are known to have. Only the sender uses this. */
#ifndef AGENT_SOURCES_HEAP_NAMES_H
#define AGENT_SOURCES_HEAP_NAMES_H

#include "agent/modules/symbols.h"
#include "agent/sources/heap/hook.h"

struct allocator_name {
    const char *name; /* without an allocator's prefix */
    enum call_form form;
};

typedef void allocator_visitor(const struct module *module, const struct allocator_name *name,
                               const struct symbol *symbol);

/* Visits those of a module. A function may come more than once, and under several names. */
void names_visit(const struct module *module, allocator_visitor *visit);

#endif
