/* What the hooks' assembly knows of a stub. stubs.c checks each value. */
#ifndef AGENT_PATCH_STUB_LAYOUT_H
#define AGENT_PATCH_STUB_LAYOUT_H

#define STUB_ALIGNMENT 64
#define STUB_FUNCTION 56

/* From the header's word that a counting stub calls through. */
#define HOOK_TO_SPLIT_CALLS (-8)

/* struct split_calls */
#define SPLIT_FIRST_LINE 0
#define SPLIT_LINE_COUNT 8
#define SPLIT_ARRAY 16
#define SPLIT_DISPLACEMENTS 24
#define SPLIT_SLOT_ENDS 28
#define SPLIT_LINE_BITS 6

/* Words in a tap's stub: the callee's second byte, and how far up the stack its caller is. */
#define TAP_CALLEE 40
#define TAP_DEPTH 48

#endif
