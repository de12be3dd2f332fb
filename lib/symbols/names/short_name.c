/* Shortens a demangled name. It works on the text, since a saved profile keeps no more. */
#include <ctype.h>

#include "lib/base/pool.h"
#include "lib/symbols/names/names.h"

#define ANONYMOUS "(anonymous namespace)"

struct shortener {
    struct buffer *out;
    size_t name_start; /* in `out`; a return type is dropped by going back to here */
    const char *text;
    const char *next;
    bool keeps_arguments; /* of templates */
    unsigned kept_depth;  /* of {lambda#1} and Rust's <T as Trait> */
    bool in_operator;     /* as in "operator unsigned long", whose spaces end no return type */
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The length of the "operator<<" or the like that is at `at`, or 0. */
static size_t operator_length(const char *text, const char *at)
{
    static const char *const with_brackets[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                                ">>", "<=", ">=",  "->",  "<",   ">"};
    size_t length = strlen("operator");
    if (!starts_with(at, "operator") || is_word(at[length]) || (at > text && is_word(at[-1])))
        return 0;
    for (size_t i = 0; i < LENGTH_OF(with_brackets); i++)
        if (starts_with(at + length, with_brackets[i]))
            return length + strlen(with_brackets[i]);
    return length;
}

/* What follows the group that opens at `at`. Inside parentheses, < and > may be comparisons. */
static const char *skip_group(const char *text, const char *at)
{
    long parentheses = 0, angles = 0;
    do {
        size_t length = operator_length(text, at);
        if (length)
            at += length - 1;
        else if (*at == '(' || *at == '[')
            parentheses++;
        else if (*at == ')' || *at == ']')
            parentheses--;
        else if (!parentheses && *at == '<')
            angles++;
        else if (!parentheses && *at == '>' && at[-1] != '-')
            angles--;
        at++;
    } while (*at && (parentheses > 0 || angles > 0));
    return at;
}

/* The length of whichever of the words is at `at`, or 0. */
static size_t length_of_any(const char *at, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(words[i]);
        if (starts_with(at, words[i]) && !(is_word(at[length - 1]) && is_word(at[length])))
            return length;
    }
    return 0;
}

static void keep(struct shortener *s, size_t length)
{
    buffer_append(s->out, s->next, length);
    s->next += length;
}

static bool follows(const struct shortener *s, const char *letters)
{
    return !s->in_operator && (s->next == s->text || strchr(letters, s->next[-1]));
}

static void at_parenthesis(struct shortener *s)
{
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " &&", " &"};
    if (starts_with(s->next, ANONYMOUS)) {
        keep(s, strlen(ANONYMOUS));
    } else if (follows(s, ".<")) { /* Go's main.(*T).Method, and Rust's tuples */
        keep(s, (size_t)(skip_group(s->text, s->next) - s->next));
    } else if (s->next[1] == '*' && !s->kept_depth) { /* it returns a pointer to a function */
        buffer_truncate(s->out, s->name_start);
        s->next += 2;
    } else {
        s->next = skip_group(s->text, s->next);
        for (size_t length; (length = length_of_any(s->next, qualifiers, LENGTH_OF(qualifiers)));)
            s->next += length;
        s->in_operator = false;
    }
}

static void at_arguments(struct shortener *s, const char *bracket)
{
    const char *end = skip_group(s->text, bracket);
    if (s->keeps_arguments && s->in_operator)
        buffer_add(s->out, " ");
    if (s->keeps_arguments)
        keep(s, (size_t)(end - s->next));
    s->next = end;
}

static void at_space(struct shortener *s)
{
    bool before_group = s->next[1] && strchr("<([", s->next[1]);
    if (s->kept_depth || (s->in_operator && !before_group)) {
        keep(s, 1);
        return;
    }
    s->next++;
    if (!before_group || starts_with(s->next, ANONYMOUS))
        buffer_truncate(s->out, s->name_start);
}

static void step(struct shortener *s)
{
    size_t length = operator_length(s->text, s->next);
    char letter = *s->next;
    if (length) {
        keep(s, length);
        s->in_operator = true;
    } else if (letter == '{' || (letter == '<' && follows(s, ":<&"))) {
        keep(s, 1);
        s->kept_depth++;
    } else if (s->kept_depth && (letter == '}' || (letter == '>' && !follows(s, "-")))) {
        keep(s, 1);
        s->kept_depth--;
    } else if (starts_with(s->next, "::<") && !starts_with(s->next, "::<impl ")) {
        at_arguments(s, s->next + 2);
    } else if (letter == '<') {
        at_arguments(s, s->next);
    } else if (starts_with(s->next, "[abi:") || starts_with(s->next, "[clone ")) {
        s->next = skip_group(s->text, s->next);
    } else if (letter == '(') {
        at_parenthesis(s);
    } else if (letter == ')') {
        s->next++;
    } else if (letter == ' ') {
        at_space(s);
    } else {
        keep(s, 1);
    }
}

static void shorten_one(struct buffer *out, const char *name, bool keeps_arguments)
{
    static const char *const prefixes[] = {
        "non-virtual thunk to ",  "virtual thunk to ",         "covariant return thunk to ",
        "TLS init function for ", "TLS wrapper function for ", "transaction clone for ",
    };
    size_t start = out->size;
    if (name[0] != '[' && strpbrk(name, "(<")) {
        struct shortener s = {
            .out = out, .text = name, .next = name, .keeps_arguments = keeps_arguments};
        keep(&s, length_of_any(name, prefixes, LENGTH_OF(prefixes)));
        s.name_start = out->size;
        while (*s.next)
            step(&s);
    }
    if (out->size == start)
        buffer_add(out, name);
}

/* Instances of one template often share their code, and then have one short name. */
static void shorten(struct buffer *out, const char *name, bool keeps_arguments)
{
    if (!strstr(name, NAME_ALTERNATIVE)) {
        shorten_one(out, name, keeps_arguments);
        return;
    }
    AUTO_BUFFER struct buffer one = {0}, brief = {0};
    struct pool seen = {0};
    while (name_next_alternative(&name, &one)) {
        size_t known = seen.entries.count;
        buffer_truncate(&brief, 0);
        shorten_one(&brief, buffer_text(&one), keeps_arguments);
        uint32_t id = pool_intern(&seen, buffer_text(&brief), brief.size);
        if (id == known)
            buffer_printf(out, "%s%s", known ? NAME_ALTERNATIVE : "", buffer_text(&brief));
        out->failed |= id == NO_ID || one.failed || brief.failed;
    }
    pool_free(&seen);
}

void name_shorten(struct buffer *out, const char *name)
{
    shorten(out, name, false);
}

void name_without_signature(struct buffer *out, const char *name)
{
    shorten(out, name, true);
}
