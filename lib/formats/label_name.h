/* Fits a user's label key to Prometheus's rule for names, which Parca and Pyroscope share. */
#ifndef LIB_FORMATS_LABEL_NAME_H
#define LIB_FORMATS_LABEL_NAME_H

#include "lib/base/buffer.h"

/* Other bytes than ASCII letters and digits become "_". A key that does not start with a letter, or
 * that a scraper or gprofd itself gives a meaning, gets "label_" in front: a profiled program must
 * not steer the scraper with __address__, or pass for another service. */
void label_name_add(struct buffer *out, const char *key);

/* Whether pprof samples have a label of that name already. */
bool label_name_is_for_threads(const char *key);

#endif
