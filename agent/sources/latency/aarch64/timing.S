/* Calls are not timed on aarch64, so nothing ever comes here. */
#include "asm.h"

    .text

    .irp name, timing_entry, return_stub_code
INTERNAL(\name)
    brk #0
END(\name)
    .endr

    .section .note.GNU-stack, "", %progbits
