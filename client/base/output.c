/* Writes reports and messages. */
#include "client/base/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/analysis/answers.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

enum { MIN_WIDTH = 20, USUAL_WIDTH = 80, MAX_MESSAGE_SIZE = 8192 };

size_t output_width(int fd)
{
    const char *text = getenv("COLUMNS");
    long width = text ? strtol(text, NULL, 10) : 0;
    struct winsize size;
    if (width <= 0 && ioctl(fd, TIOCGWINSZ, &size) == 0)
        width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    if (width <= 0 || width > UNLIMITED_WIDTH)
        return UNLIMITED_WIDTH;
    return width < MIN_WIDTH ? MIN_WIDTH : (size_t)width;
}

bool output_text(const struct buffer *text, struct error *error)
{
    return file_write_buffer("-", text, error);
}

static int append_piece(const char *piece, size_t size, void *buffer)
{
    buffer_append(buffer, piece, size);
    return 0;
}

bool output_json(const json_t *answer, struct error *error)
{
    /* In ASCII alone, a name can hold nothing that a terminal would obey. */
    size_t flags = ANSWER_PRECISION | JSON_ENSURE_ASCII |
                   (isatty(STDOUT_FILENO) ? JSON_INDENT(2) : JSON_COMPACT);
    AUTO_BUFFER struct buffer text = {0};
    text.failed |= json_dump_callback(answer, append_piece, &text, flags) != 0;
    buffer_add(&text, "\n");
    return output_text(&text, error);
}

static void print_message(const char *message, void (*add_safe)(struct buffer *, const char *))
{
    AUTO_BUFFER struct buffer safe = {0};
    add_safe(&safe, message);
    fprintf(stderr, "gprofctl: %s\n", safe.failed ? "out of memory" : buffer_text(&safe));
}

void output_error(const struct error *error)
{
    print_message(error->message, text_add_safe_lines);
}

void output_message(const char *format, ...)
{
    char message[MAX_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_message(message, text_add_safe);
}

void output_notes(const json_t *answer)
{
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            output_message("%s", json_string_value(json_array_get(notes, i)));
}

void output_profile_notes(const struct profile *profile)
{
    if (profile->lost_samples || profile->lost_calls)
        output_message(LOSSES_FORMAT, (long long)profile->lost_samples,
                       (long long)profile->lost_calls);
    ARRAY_EACH (note, &profile->notes)
        output_message("%s", profile_text(profile, *note));
}
