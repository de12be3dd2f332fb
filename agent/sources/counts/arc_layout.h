/* The layout of arc tables, shared by C and the assembly hooks. */
#ifndef AGENT_SOURCES_COUNTS_ARC_LAYOUT_H
#define AGENT_SOURCES_COUNTS_ARC_LAYOUT_H

#define ARC_CALLER 0
#define ARC_CALLEE 8
#define ARC_COUNT 16
#define ARC_SIZE 32

/* A library's ifunc resolver can call the hook before the agent is relocated. Our thread-local
 * offset then reads as 0, and on x86-64 these two land on words of glibc's thread header that are
 * reserved and zero. So the hit path needs no test of its own for that. */
#define CURSOR_SLOTS 0x38
#define CURSOR_MASK 0x40

/* An arc's offset in its table is the sum of its two addresses times these, under the mask.
 * Callees scatter. One callee's arcs lie in the order of their callers, a slot for each byte of
 * code, so a large table is walked much as the code is. */
#define ARC_CALLER_FACTOR ARC_SIZE
#define ARC_CALLEE_FACTOR 0x4f1bbcdd

/* Stands in for the caller of a basic block. */
#define ARC_BLOCK_CALLER 1

/* Stands in for a return address of 0, as at the start of a coroutine. */
#define ARC_UNKNOWN_CALLER 2

#endif
