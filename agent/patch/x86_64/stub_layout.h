/* What the hooks' assembly knows of a stub. stubs.c checks each value. */
#ifndef AGENT_PATCH_STUB_LAYOUT_H
#define AGENT_PATCH_STUB_LAYOUT_H

#define STUB_ALIGNMENT 64

/* Words in a tap's stub: the callee's second byte, and how far up the stack its caller is. */
#define TAP_CALLEE 40
#define TAP_DEPTH 48

#endif
