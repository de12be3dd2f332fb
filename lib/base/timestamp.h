/* Reads and writes a TIME, held as nanoseconds since the epoch. Any thread may call. */
#ifndef LIB_BASE_TIMESTAMP_H
#define LIB_BASE_TIMESTAMP_H

#include "lib/base/buffer.h"
#include "lib/base/quantity.h"

/* In any letter case: ISO 8601, with T or a space; [today | yesterday] HH:MM[:SS] [am | pm];
 * @EPOCH; DURATION ago; or now. A time with no zone is local, and is refused if daylight saving
 * skips or repeats it. A failure is an ERROR_USAGE that quotes the text. */
bool time_parse(const char *text, int64_t now_ns, int64_t *ns, struct error *error);

/* In UTC, with only as many decimals as make it exact: 2026-03-01T13:05:00.250Z. */
struct short_text time_format_rfc3339(int64_t ns);

/* In the local zone and to the second, for people: 2026-03-01 14:05:00. */
struct short_text time_format_local(int64_t ns);

enum { LOCAL_DATE_LENGTH = sizeof "2026-03-01 " - 1 };

bool time_is_same_local_day(int64_t a_ns, int64_t b_ns);

/* As time_format_local, with its offset, for a sentence that may be read in another zone, as the
 * daemon's are: 2026-03-01 14:05:00+01:00. */
struct short_text time_format_zoned(int64_t ns);

/* Appends a sentence, with each time of that form moved to the local zone. */
void time_add_rezoned(struct buffer *out, const char *sentence);

#endif
