/* Keeps calling into libcrypto, which has 10,000 functions. After each line of input it prints the
 * longest that a call took since the line before, in nanoseconds. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static _Atomic long longest_ns;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *keep_calling(void *function)
{
    unsigned long (*version)(void) = __extension__(unsigned long (*)(void)) function;
    for (long before = now_ns(), after; version(); before = after)
        if ((after = now_ns()) - before > longest_ns)
            longest_ns = after - before;
    return NULL;
}

int main(void)
{
    void *library = dlopen("libcrypto.so.3", RTLD_NOW);
    void *function = library ? dlsym(library, "OpenSSL_version_num") : NULL;
    pthread_t thread;
    if (!function || pthread_create(&thread, NULL, keep_calling, function) != 0)
        return 1;
    char line[16];
    do {
        printf("%ld\n", atomic_exchange(&longest_ns, 0));
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
    return 0;
}
