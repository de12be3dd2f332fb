/* A program with a known shape for every exporter to show: one function with two callers, an
 * inlined one, both kinds of recursion, and a named thread with a label.
 *
 * Usage: shop [BROWSE_SECONDS [CHECKOUT_SECONDS]]. The rest of it takes 0.8 s of CPU. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"
#include "gprof-agent.h"

#pragma weak gprof_agent_label

DISTINCT static void price(double seconds)
{
    burn(seconds);
}

DISTINCT static void browse(double seconds)
{
    for (int i = 0; i < 3; i++)
        price(seconds / 3);
}

DISTINCT static void checkout(double seconds)
{
    price(seconds);
}

DISTINCT static void parse_list(int depth);

DISTINCT static void parse_item(int depth)
{
    if (depth)
        parse_list(depth - 1);
    else
        burn(0.2);
}

DISTINCT static void parse_list(int depth)
{
    parse_item(depth);
}

DISTINCT static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        burn(0.2);
}

DISTINCT static void wait_for_stock(void)
{
    usleep(500000);
}

DISTINCT static void *reindex(void *unused)
{
    pthread_setname_np(pthread_self(), "indexer");
    if (gprof_agent_label)
        gprof_agent_label("route", "/search");
    burn(0.4);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t indexer;
    if (pthread_create(&indexer, NULL, reindex, NULL) != 0)
        return 1;
    browse(argc > 1 ? strtod(argv[1], NULL) : 0.3);
    checkout(argc > 2 ? strtod(argv[2], NULL) : 0.9);
    parse_list(2);
    descend(60);
    wait_for_stock();
    return pthread_join(indexer, NULL);
}
