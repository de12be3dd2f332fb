/* Adds a batch's timed calls to its owner's totals. Loop only. */
#ifndef DAEMON_INGEST_TIMED_CALLS_H
#define DAEMON_INGEST_TIMED_CALLS_H

#include "daemon/ingest/frames.h"
#include "daemon/ingest/module_map.h"
#include "daemon/runs/run.h"

/* `parts` are those of a batch that has been checked and applied. */
void timed_calls_add(struct run *run, const struct module_map *modules, struct reader parts);

/* Names the function at that address on the wire. */
void timed_calls_name(struct run *run, const struct module_map *modules, uint64_t address,
                      const char *name);

#endif
