/* The site of a call to an allocator. */
#ifndef AGENT_SOURCES_HEAP_CALL_SITE_H
#define AGENT_SOURCES_HEAP_CALL_SITE_H

#include "agent/sources/heap/hook.h"
#include "agent/sources/heap/sites.h"

/* Hook. Finds or makes it, and it stays until site_release. NULL if there is no room. */
struct site *call_site_acquire(const struct heap_call *call, const struct site_origin *origin);

#endif
