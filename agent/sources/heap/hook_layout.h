/* What the allocator's hooks need to know. The C files check it. */
#ifndef AGENT_SOURCES_HEAP_HOOK_LAYOUT_H
#define AGENT_SOURCES_HEAP_HOOK_LAYOUT_H

/* An address's place in the filter is the top bits of this product, in 32 bits. A place stands for
 * about 900 bytes, so a heap's part of the filter stays in the cache. Blocks of any one alignment
 * spread out. */
#define FILTER_BITS 19
#define FILTER_FACTOR 9

/* A place is a signed byte. With a single block it may be negative, and its other bits are then
 * these of the block's address. That lets the block's neighbours by. Otherwise it counts blocks. */
#define FILTER_MARK_MASK 0x7f0
#define FILTER_MARK_SHIFT 4

/* struct heap_call */
#define CALL_REGISTERS 0
#define CALL_WANTS_RESULT 128
#define CALL_NEXT 168
#define CALL_SIZE 184

#endif
