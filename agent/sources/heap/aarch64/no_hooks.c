/* aarch64 code is not patched, so the heap cannot be watched there, and none of this is reached. */
#include "agent/sources/heap/hook.h"

const struct heap_hook heap_hooks[FORM_LIMIT] = {0};
const uint8_t heap_argument_registers[CALL_ARGUMENTS] = {0, 1, 2}, heap_result_register = 0;
const struct stub_guard heap_short_release_guard = {0};
