/* Holds samples back while a handler of the host's runs on an alternate stack, by adding our signal
 * to that handler's mask. Nobody can tell how much of the stack it leaves for another frame. */
#ifndef AGENT_SIGNAL_HANDLERS_H
#define AGENT_SIGNAL_HANDLERS_H

#include "agent/signal/sample_signal.h"

#define SAMPLE_SIGNAL_BIT (UINT64_C(1) << (SAMPLE_SIGNAL - 1))

/* Host thread. Whether a handler that is being installed with these flags needs that. */
bool handlers_need_hold(unsigned long flags);

/* Host thread. Records whether our signal is in this handler's mask only because we put it there,
 * and returns the same of the handler before it. */
bool handlers_set_held(int number, bool held);
bool handlers_is_held(int number);

/* Sender. */
bool handlers_any_held(void);

/* Host thread. Some thread is getting an alternate stack of this size. */
void handlers_note_stack(size_t size);

/* Host thread or sender. Adds the hold to handlers that were installed unseen. */
void handlers_review(void);

/* Sender, once no more samples are taken. Gives every handler its own mask back. */
void handlers_end_holds(void);

#endif
