/* Finds a function's entry in .eh_frame, trusting none of its bytes. Signal handler or sender. */
#ifndef COMMON_UNWIND_EH_FRAME_H
#define COMMON_UNWIND_EH_FRAME_H

#include "common/unwind/memory.h"

/* A frame description entry, with what it needs from its common information entry. */
struct fde {
    uintptr_t function;
    uint64_t size;
    uint64_t code_factor;
    uint64_t data_factor; /* signed, but multiplied modulo 2^64 */
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool has_augmentation;
    bool is_signal_frame;
    struct cursor common_program;
    struct cursor program;
};

/* Looks `address` up in the index at `eh_frame_hdr`. The cursors in `fde` borrow `memory`. */
bool eh_frame_find(struct memory *memory, uintptr_t eh_frame_hdr, uintptr_t address,
                   struct fde *fde);

/* Reads the entry at a known address. */
bool eh_frame_read(struct memory *memory, uintptr_t entry, struct fde *fde);

/* A pointer in one of the DW_EH_PE encodings. */
uintptr_t eh_frame_pointer(struct cursor *cursor, unsigned encoding);

#endif
