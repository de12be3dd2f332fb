/* The open batch, in which everything merges until it is sealed. Only the sender uses this.
 * A NULL thread stands for no thread in particular. */
#ifndef AGENT_BATCH_BATCH_H
#define AGENT_BATCH_BATCH_H

#include "agent/base/vector.h"
#include "agent/record/thread.h"

struct batch_sample {
    enum metric_id metric;
    int64_t amount;
    uint64_t count;         /* of samples; 0 for an amount that was accounted */
    const uint64_t *labels; /* from labels_pack */
    size_t label_words;
    const uint64_t *addresses; /* of the metric's subject, as they travel */
    size_t depth;
    uint64_t detail; /* a record's, which is not sent */
    struct enclosing_calls enclosing;
};

struct resident {
    int64_t bytes;
    int64_t shared_bytes; /* the part that is files, or is shared */
};

/* Starts a stream's first batch, forgetting a parent's. */
void batch_start(int64_t now);
void batch_free(void);

/* The open batch's. */
uint64_t batch_number(void);

/* Lists the thread with its present name, and adds to its times. Returns its id in this batch. */
uint32_t batch_add_thread(struct thread *thread, int64_t user_ns, int64_t system_ns);

/* Has that thread tell the process's title, unless it is empty or has been told. */
void batch_add_title(struct thread *thread, const char *title);

/* Takes any metric but calls and executions, which have more compact frames of their own. */
void batch_add_sample(struct thread *thread, const struct batch_sample *sample);

/* Has that call `watcher` too, for each sample that was taken inside a timed call. */
typedef void sample_watcher(struct thread *thread, const struct batch_sample *sample);
void batch_watch_enclosed(sample_watcher *watcher);

/* As batch_add_sample, for a thread that was listed under that id and whose record is gone. */
void batch_add_sample_as(uint32_t thread_id, const struct batch_sample *sample);

/* Seals the batch if another stack might be cut to its leaf. False if that was not possible. */
bool batch_make_room(void);

void batch_add_arc(struct thread *thread, uint64_t caller, uint64_t callee, uint64_t count);
void batch_add_block(struct thread *thread, uint64_t address, uint64_t count);

/* The latest reading goes into every batch. */
void batch_set_resident(struct resident resident);
struct resident batch_resident(void);

/* It goes into every batch while SETTING_HEAP is on. Its flags and changes hold for one. */
struct wire_heap *batch_heap(void);
/* Whole frames that every batch of the stream is to hold, as they are when it is sealed. */
void batch_repeat_frames(const struct vector *frames);

void batch_add_losses(uint64_t samples, uint64_t calls);
void batch_add_flag(enum wire_batch_flag flag);

/* A sentence for whoever reads this stretch. Repeats within a batch are dropped. */
void batch_add_note(const char *note);

/* The batch counts as not empty, since a report must know how long its settings held. */
void batch_keep(void);

bool batch_is_empty(void);

/* Nothing has happened up to now, unless the batch says so already. */
void batch_note_idle(int64_t now);

/* Moves the batch to the backlog and opens the next. False, with the batch left open, if there is
 * no room. */
bool batch_seal(void);

#endif
