/* What gprofctl prints: reports on stdout, and messages on stderr. */
#ifndef CLIENT_BASE_OUTPUT_H
#define CLIENT_BASE_OUTPUT_H

#include <jansson.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* Wide enough for any line. */
enum { UNLIMITED_WIDTH = 1 << 20 };

/* The columns to fit: $COLUMNS, else the terminal's, else UNLIMITED_WIDTH. */
size_t output_width(int fd);

/* Both write to stdout, unbuffered. The text must be safe for a terminal already. */
bool output_text(const struct buffer *text, struct error *error);
bool output_json(const json_t *answer, struct error *error);

#define LOSSES_FORMAT "%lld samples and %lld calls were lost, so figures are too low."

/* "gprofctl: ..." on stderr. It may have several lines, as for a list. */
void output_error(const struct error *error);

/* The same, as one line. The arguments may be untrusted. */
void output_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An answer's "notes", or a profile's notes and losses, as messages. */
void output_notes(const json_t *answer);
void output_profile_notes(const struct profile *profile);

#endif
