/* The layout of a patched -fpatchable-function-entry=18,16 site on x86-64. Safe everywhere.
 *
 *     entry-10  the switch's first byte as the compiler left it
 *     entry-9   call patch_hook
 *     entry-4   jmp past the switch
 *     entry-2   jmp entry-9           the relay, used only with endbr64
 *     entry     endbr64               only with -fcf-protection
 *               the switch            two bytes of NOP, or a jump back into the padding
 */
#ifndef AGENT_ARCH_PATCH_SITE_H
#define AGENT_ARCH_PATCH_SITE_H

#include <stdint.h>

/* Distances back from the entry. */
enum { SITE_PADDING = 16, SITE_ORIGINAL = 10, SITE_CALL = 9, SITE_RESUME = 4, SITE_RELAY = 2 };

enum { CALL_SIZE = 5, ENDBR64_SIZE = 4, SWITCH_SIZE = 2, TRAMPOLINE_JUMP_SIZE = 6 };

enum { CALL = 0xe8, SHORT_JUMP = 0xeb, JUMP_THROUGH_RIP = 0x25ff };

#define ENDBR64 UINT32_C(0xfa1e0ff3)

static inline uint16_t short_jump(uintptr_t from, uintptr_t to)
{
    return (uint16_t)(SHORT_JUMP | (to - from - 2) << 8);
}

#endif
