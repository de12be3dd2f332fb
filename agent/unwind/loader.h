/* Asks the dynamic loader which module holds an address, with no lock. Signal handler or sender. */
#ifndef AGENT_UNWIND_LOADER_H
#define AGENT_UNWIND_LOADER_H

#include <stdbool.h>
#include <stdint.h>

/* glibc's struct dl_find_object on both of our CPUs, which older headers lack. */
struct loaded_object {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    const void *link_map;
    uintptr_t eh_frame_hdr;
    uint64_t reserved[7];
};

/* Host thread, before the others. It calls libc. */
void loader_init(void);

/* False before glibc 2.35, where loader_find never finds anything. */
bool loader_answers(void);

/* The address of the one function of libc's that the sender calls, or 0. */
uintptr_t loader_function(void);

/* Sender. That function has been hooked, and this does what it did. The agent asks about code that
 * may be going away, which the hook would read. */
void loader_call_instead(uintptr_t original);

bool loader_find(uintptr_t address, struct loaded_object *found);

#endif
