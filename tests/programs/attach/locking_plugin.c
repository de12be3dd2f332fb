/* A library whose constructor waits for a lock of its host's while the loader's is held. */
#include <pthread.h>
#include <unistd.h>

extern pthread_mutex_t host_lock;

/* A wrapped function, so that the agent has a pointer to change here. */
void leave(void);

void leave(void)
{
    _exit(1);
}

__attribute__((constructor)) static void register_with_host(void)
{
    pthread_mutex_lock(&host_lock);
    pthread_mutex_unlock(&host_lock);
}
