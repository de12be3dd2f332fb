/* With -DLIBRARY, a library that does some work. Without, a program that calls it on two threads.
 */
#include <pthread.h>

#include "burn.h"

void *stock_shelf(void *unused);

#ifdef LIBRARY

DISTINCT static void lift(void)
{
    burn(0.05);
}

DISTINCT void *stock_shelf(void *unused)
{
    for (int i = 0; i < 3; i++)
        lift();
    return unused;
}

#else

int main(void)
{
    pthread_t helper;
    if (pthread_create(&helper, NULL, stock_shelf, NULL))
        return 1;
    stock_shelf(NULL);
    burn(0.1);
    return pthread_join(helper, NULL);
}

#endif
