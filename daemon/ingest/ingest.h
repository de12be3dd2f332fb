/* Adds a batch to its run's recording, whole or not at all. Loop only. */
#ifndef DAEMON_INGEST_INGEST_H
#define DAEMON_INGEST_INGEST_H

#include "daemon/encoding/slice.h"
#include "daemon/ingest/frames.h"
#include "daemon/ingest/module_map.h"

struct module_store;
struct stream;

struct addition {
    uint32_t series;
    enum metric_merge merge;
    struct amounts amounts;
};

/* Room to work in, kept from one batch to the next. */
struct ingest_scratch {
    ARRAY(struct addition) additions;
    ARRAY(uint32_t) threads;
    uint64_t stack[WIRE_MAX_DEPTH];
};

/* Defines a module for the batches that follow. Takes the descriptors, which may be -1. */
bool ingest_module(struct stream *stream, struct module_map *modules, struct module_store *store,
                   const struct module_frame *module, int file, int debug_file,
                   struct error *error);

/* A batch that the stream has already sent is ignored. On failure the agent will send it again. */
bool ingest_batch(struct stream *stream, struct module_map *modules, struct frame frame,
                  struct ingest_scratch *scratch, struct error *error);

void ingest_scratch_free(struct ingest_scratch *scratch);

#endif
