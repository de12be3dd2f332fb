/* What the allocator's hooks need to know. The C files check it. */
#ifndef AGENT_SOURCES_HEAP_HOOK_LAYOUT_H
#define AGENT_SOURCES_HEAP_HOOK_LAYOUT_H

/* An address's place in the filter is the top bits of this product, in 32 bits. A place stands for
 * about 128 bytes, so a heap's part of the filter stays in the cache, while a sampled block shares
 * its place with few others. Blocks of any one alignment spread out. */
#define FILTER_BITS 18
#define FILTER_FACTOR 127

/* struct heap_call */
#define CALL_REGISTERS 0
#define CALL_WANTS_RESULT 128
#define CALL_NEXT 168
#define CALL_SIZE 184

#endif
