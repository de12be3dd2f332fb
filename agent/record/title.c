/* Reads the process's title. Runs in the signal handler, a hook or the sender. */
#include "agent/record/title.h"

#include <sys/auxv.h>

#include "agent/base/text.h"

/* More than the kernel allows for all arguments and variables with the usual stack. */
enum { MOST_ARGUMENT_BYTES = 6 << 20 };

/* On the first stack, which is never unmapped, and ends in a NUL. */
static const volatile char *first_argument;
static char original[TITLE_SIZE];

static bool has_space(const char *text)
{
    while (*text && *text != ' ')
        text++;
    return *text;
}

/* glibc passes the arguments to constructors, under dlopen too. By then the title may be set, and
 * a space is the only sign of that. */
__attribute__((constructor(101))) static void find_first_argument(int count, char **arguments)
{
    if (count < 1 || !arguments ||
        (uintptr_t)arguments[0] - (uintptr_t)arguments > MOST_ARGUMENT_BYTES)
        return;
    const char *path = (const char *)getauxval(AT_EXECFN);
    bool is_path = path && text_equal(text_base_name(path), text_base_name(arguments[0]));
    if (is_path || !has_space(arguments[0]))
        text_copy(original, sizeof original, arguments[0]);
    first_argument = arguments[0];
}

size_t title_read(char title[TITLE_SIZE])
{
    const volatile char *text = first_argument;
    size_t length = 0;
    bool is_new = false; /* dirname and strtok only cut the original short */
    for (; text && length < TITLE_SIZE - 1 && (title[length] = text[length]); length++)
        is_new |= title[length] != original[length];
    while (length && title[length - 1] == ' ')
        length--;
    length = is_new ? length : 0;
    title[length] = '\0';
    return length;
}
