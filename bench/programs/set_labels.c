/* Prints the nanoseconds that gprof_agent_label takes, going round a few routes as a server does.
 */
#include <stdio.h>

#include "gprof-agent.h"
#include "tests/programs/burn.h"

#pragma weak gprof_agent_label

int main(void)
{
    enum { CALLS = 2000000 };
    static const char *const routes[] = {"/search", "/cart/checkout", "/api/v2/users/profile",
                                         NULL};
    double began = thread_cpu_seconds();
    for (int i = 0; i < CALLS; i++)
        if (!gprof_agent_label || gprof_agent_label("route", routes[i % 4]))
            return 1;
    printf("%f\n", (thread_cpu_seconds() - began) * 1e9 / CALLS);
    return 0;
}
