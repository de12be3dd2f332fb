/* Finds the functions that never return. The code after a call to one is another block's. */
#include "lib/symbols/blocks/flow_graph.h"

static bool names_dead_end(const char *stub)
{
    static const char *const names[] = {
        "abort",
        "exit",
        "_exit",
        "_Exit",
        "quick_exit",
        "pthread_exit",
        "longjmp",
        "_longjmp",
        "siglongjmp",
        "__longjmp_chk",
        "err",
        "errx",
        "__assert_fail",
        "__cxa_throw",
        "__cxa_rethrow",
        "_Unwind_Resume",
        "__stack_chk_fail",
        "_ZSt9terminatev",
    };
    size_t length = strcspn(stub, "@");
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (!strncmp(stub, names[i], length) && !names[i][length])
            return true;
    return !strncmp(stub, "_ZSt", strlen("_ZSt")) && strstr(stub, "__throw_");
}

/* Whether it ends in a call, and has no return and no jump that could lead to one. */
static bool never_returns(const struct code *code)
{
    struct instruction at = {0};
    for (size_t offset = 0; offset < code->size; offset += at.size) {
        if (!instruction_decode(&at, code, offset) || at.flow == FLOW_STOP)
            return false;
        if ((at.flow == FLOW_JUMP || at.flow == FLOW_BRANCH) &&
            at.target - code->address >= code->size)
            return false;
    }
    return at.flow == FLOW_CALL;
}

bool callees_find(struct callees *callees, Elf *elf, const struct symbol_table *table)
{
    hook_find(&callees->hook, HOOK_BLOCKS, elf, table);
    ARRAY_EACH (symbol, &table->symbols) {
        struct code code = symbol_code(elf, symbol);
        bool dead_end = symbol->flags & SYMBOL_STUB
                            ? names_dead_end(symbol_text(table, symbol->linker_name))
                            : never_returns(&code);
        if (dead_end && !ARRAY_PUSH(&callees->dead_ends.addresses, symbol->address))
            return false;
    }
    return true;
}
