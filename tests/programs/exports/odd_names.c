/* Spends time under a thread name, a label and a source file name that are all hostile. The test
 * renames the two functions. */
#include <pthread.h>

#include "burn.h"
#include "gprof-agent.h"

#pragma weak gprof_agent_label

#line 1 "odd</script><hr>\"\033[2J\377;\nfn=stray.c"

static inline __attribute__((always_inline)) void spin(void)
{
    FOR_CPU_SECONDS (0.2)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

DISTINCT static void odd_leaf(void)
{
    spin();
}

DISTINCT static void odd_caller(void)
{
    spin();
    odd_leaf();
}

int main(void)
{
    pthread_setname_np(pthread_self(), "<hr>\"\033[2J\377;\n");
    if (gprof_agent_label)
        gprof_agent_label("odd<key>\377", "</script><hr>\"\033[2J\377;\nstray");
    odd_caller();
    return 0;
}
