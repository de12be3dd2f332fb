/* Fits label keys to Prometheus's rule for names. */
#include "lib/formats/label_name.h"

#include <string.h>

#include "common/own_labels.h"

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

bool label_name_is_for_threads(const char *key)
{
    return !strcmp(key, "thread") || !strcmp(key, "pid") || !strcmp(key, "tid");
}

static bool is_reserved(const char *name)
{
    return label_name_is_for_threads(name) || !strcmp(name, "job") || !strcmp(name, "instance") ||
           !strcmp(name, "service_name");
}

void label_name_add(struct buffer *out, const char *key)
{
    AUTO_BUFFER struct buffer name = {0};
    if (!strcmp(key, TITLE_LABEL) || !strcmp(key, STATE_LABEL)) {
        buffer_append(out, key + 1, strlen(key) - 2); /* without the brackets */
        return;
    }
    for (const char *byte = key; *byte; byte++)
        buffer_append(&name, is_letter(*byte) || (*byte >= '0' && *byte <= '9') ? byte : "_", 1);
    if (!is_letter(*key) || is_reserved(buffer_text(&name)))
        buffer_add(out, "label_");
    buffer_add(out, buffer_text(&name));
    out->failed |= name.failed;
}
