/* Reads and joins the rules for timing, and judges names. */
#include "lib/symbols/names/timing_rules.h"

#include <ctype.h>
#include <fnmatch.h>

#include "lib/base/array.h"
#include "lib/symbols/names/choice.h"

#define RULE_FORMAT "%c%s\t%s\n"

bool timing_rules_next(const char **cursor, struct timing_rule *rule)
{
    if (!choice_next(cursor, &rule->text))
        return false;
    char *text = rule->text.data, *tab = strchr(text + 1, '\t');
    rule->is_on = text[0] == '+';
    rule->module = text + 1;
    rule->functions = tab ? tab + 1 : "";
    if (tab)
        *tab = '\0';
    return true;
}

void timing_rule_free(struct timing_rule *rule)
{
    buffer_free(&rule->text);
}

static void append(struct buffer *rules, bool is_on, const char *module, const char *functions)
{
    /* With nothing before it, a rule that switches off would do nothing. */
    if (is_on || rules->size)
        buffer_printf(rules, RULE_FORMAT, is_on ? '+' : '-', module, functions);
}

static void replace(struct buffer *rules, bool is_on, const char *module, const char *functions)
{
    AUTO_BUFFER struct buffer old = *rules;
    AUTO_TIMING_RULE struct timing_rule rule = {0};
    *rules = (struct buffer){.failed = old.failed};
    for (const char *rest = buffer_text(&old); timing_rules_next(&rest, &rule);)
        if (strcmp(rule.module, module) != 0 || strcmp(rule.functions, functions) != 0)
            append(rules, rule.is_on, rule.module, rule.functions);
    append(rules, is_on, module, functions);
    rules->failed |= rule.text.failed;
}

bool timing_rules_add(struct buffer *rules, bool is_on, const char *module, const char *functions,
                      struct error *error)
{
    if (strpbrk(module, "\t\n") || strpbrk(functions, "\t\n") || !*functions)
        return error_set(error, ERROR_USAGE,
                         "\"%.200s\" is no glob: give a name such as handle or 'parse_*', with no "
                         "tab or newline",
                         strpbrk(module, "\t\n") ? module : functions);
    buffer_printf(rules, RULE_FORMAT, is_on ? '+' : '-', module, functions);
    return !rules->failed || error_no_memory(error);
}

void timing_rules_add_all(struct buffer *rules, const char *more)
{
    AUTO_TIMING_RULE struct timing_rule rule = {0};
    while (timing_rules_next(&more, &rule))
        replace(rules, rule.is_on, rule.module, rule.functions);
    rules->failed |= rule.text.failed;
}

const char *timing_refusal(const char *linker_name)
{
    static const char twice[] = "it returns twice", caller[] = "it looks at its caller",
                      stacks[] = "it switches or unwinds stacks";
    /* Without their leading underscores. */
    static const struct {
        const char *glob, *reason;
    } refusals[] = {
        {"setjmp", twice},
        {"sigsetjmp", twice},
        {"sigjmp_save", twice},
        {"vfork", twice},
        {"libc_vfork", twice},
        {"getcontext", twice},
        {"clone", twice},
        {"clone3", twice},
        {"dlopen", caller},
        {"dlmopen", caller},
        {"dlsym", caller},
        {"dlvsym", caller},
        {"libc_dlopen_mode", caller},
        {"dl_iterate_phdr", caller},
        {"dl_mcount*", caller},
        {"mcount", caller},
        {"fentry__", caller},
        {"cyg_profile_func_*", caller},
        {"sanitizer_cov_*", caller},
        {"backtrace", caller},
        {"x86_*_thunk*", caller},
        {"llvm_retpoline_*", caller},
        {"swapcontext", stacks},
        {"setcontext", stacks},
        {"*_fcontext", stacks},
        {"morestack*", stacks},
        {"Unwind_Raise*", stacks},
        {"Unwind_Resume*", stacks},
        {"Unwind_Forced*", stacks},
        {"Unwind_Backtrace", stacks},
    };
    const char *name = linker_name + strspn(linker_name, "_");
    for (size_t i = 0; i < LENGTH_OF(refusals); i++)
        if (fnmatch(refusals[i].glob, name, 0) == 0)
            return refusals[i].reason;
    return NULL;
}

enum { LONGEST_COMPARED = 128 };

/* Letters and digits alone, in lower case, up to the parameters. */
static size_t simplify(char simple[LONGEST_COMPARED], const char *name)
{
    size_t length = 0;
    for (; *name && *name != '(' && length < LONGEST_COMPARED - 1; name++)
        if (isalnum((unsigned char)*name))
            simple[length++] = (char)tolower((unsigned char)*name);
    simple[length] = '\0';
    return length;
}

static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned row[LONGEST_COMPARED];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = (unsigned)j;
    for (size_t i = 0; i < a_length; i++) {
        unsigned diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            unsigned changed = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            unsigned shifted = (row[j] < diagonal ? row[j] : diagonal) + 1;
            row[j + 1] = changed < shifted ? changed : shifted;
        }
    }
    return row[b_length];
}

unsigned name_distance(const char *glob, const char *name)
{
    enum { SHORTEST_PART = 3 };
    char wanted[LONGEST_COMPARED], known[LONGEST_COMPARED];
    size_t wanted_length = simplify(wanted, glob), known_length = simplify(known, name);
    unsigned allowed = wanted_length < 5 ? 1 : wanted_length < 12 ? 2 : 3;
    if (known_length <= wanted_length + allowed && wanted_length <= known_length + allowed) {
        unsigned distance = edit_distance(wanted, wanted_length, known, known_length);
        if (distance <= allowed)
            return distance;
    }
    bool is_part = wanted_length >= SHORTEST_PART && strstr(known, wanted);
    return is_part ? (unsigned)(known_length - wanted_length) : NAME_IS_NOT_NEAR;
}
