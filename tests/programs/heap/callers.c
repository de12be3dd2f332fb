/* Allocates at one place, in turn for two callers, two labels and two titles. Each of
 * the eight gets 5 MB, but for the first caller's, which get 15. */
#include <alloca.h>
#include <stdlib.h>

#include "gprof-agent.h"
#include "require.h"

#pragma weak gprof_agent_label

#define NAMED __attribute__((noipa))

enum { SIZE = 2000, ROUNDS = 2500 };

static void *volatile last;

/* Its frame may hold the return addresses of earlier calls. */
NAMED static void allocate(size_t room)
{
    last = alloca(room);
    REQUIRE((last = malloc(SIZE)));
}

NAMED static void first(size_t room)
{
    allocate(room);
    REQUIRE(last);
}

NAMED static void second(size_t room)
{
    allocate(room);
    REQUIRE(last);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 1);
    for (size_t turn = 0; turn < (size_t)4 * ROUNDS; turn++) {
        REQUIRE(gprof_agent_label("side", turn & 1 ? "left" : "right") == 0);
        argv[0][0] = turn & 2 ? 'A' : 'B';
        argv[0][1] = '\0';
        for (size_t i = 0; i < 3; i++)
            first(turn % 100 + i);
        second(turn % 100);
    }
}
