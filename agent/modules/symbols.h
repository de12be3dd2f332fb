/* Finds a module's functions by name. Only the sender uses this. */
#ifndef AGENT_MODULES_SYMBOLS_H
#define AGENT_MODULES_SYMBOLS_H

#include "agent/modules/module.h"

enum { SYMBOL_NAME_SIZE = 64 };

struct symbol {
    uintptr_t address;
    size_t size;
    bool is_local;
};

/* Where a loaded module has its dynamic symbols. They are read from memory, so its file may be
 * gone.
 */
struct exports {
    uintptr_t bias;
    uintptr_t symbols;
    uintptr_t names;
    uintptr_t gnu_hash; /* or 0, like the next */
    uintptr_t hash;
    uint32_t head[4]; /* of the table in use */
};

/* False if it has none. */
bool exports_open(struct exports *exports, const struct module *module);

/* False unless the module defines a function of that name, which must fit SYMBOL_NAME_SIZE. */
bool exports_find(const struct exports *exports, const char *name, struct symbol *symbol);

typedef void symbol_visitor(void *context, const char *name, const struct symbol *symbol);

/* Visits the functions in the symbol table of the module's file, if it is the executable. */
void symbols_visit_executable(const struct module *module, symbol_visitor *visit, void *context);

#endif
