/* Copies of the samples that were taken inside timed calls, until those calls have durations. The
 * samples themselves go on at once. Only the sender uses this. */
#ifndef AGENT_SOURCES_LATENCY_HELD_SAMPLES_H
#define AGENT_SOURCES_LATENCY_HELD_SAMPLES_H

#include "agent/sources/source.h"

/* For batch_watch_enclosed. */
void held_samples_add(struct thread *thread, const struct batch_sample *sample);

/* Reports those whose calls have returned. A call that has run for long stands at its age. */
void held_samples_release(enum harvest_kind kind);

/* The first is for a forked child. */
void held_samples_forget(void);
void held_samples_free(void);

#endif
