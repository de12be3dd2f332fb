/* What the test programs use that glibc 2.28 lacks. The harness includes it when building for that.
 */
#ifndef TESTS_PROGRAMS_OLD_GLIBC_H
#define TESTS_PROGRAMS_OLD_GLIBC_H

#include <unistd.h>

#include "../../common/kernel.h"

#define AT_MINSIGSTKSZ 51
#define gettid() ((pid_t)syscall(SYS_gettid))
#define closefrom(first) syscall(SYS_close_range, first, ~0U, 0)

#endif
