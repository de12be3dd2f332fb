/* A program with a malloc of its own, which must never be entered twice at once. */
#include "scene.h"

static _Alignas(16) char heap[64 << 20];
static size_t used;
static _Thread_local volatile bool inside;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static size_t *take(size_t size)
{
    size_t *block = (size_t *)(heap + used);
    used += 16 + (size + 15) / 16 * 16;
    REQUIRE(used <= sizeof(heap));
    for (int i = 0; i < 300; i++)
        KEEP(i);
    *block = size;
    return block + 2;
}

DISTINCT void *malloc(size_t size)
{
    REQUIRE(!inside);
    inside = true;
    pthread_mutex_lock(&lock);
    void *block = take(size);
    pthread_mutex_unlock(&lock);
    inside = false;
    return block;
}

DISTINCT void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

DISTINCT void *realloc(void *ptr, size_t size)
{
    size_t old = ptr ? ((size_t *)ptr)[-2] : 0;
    void *block = malloc(size);
    return old ? memcpy(block, ptr, old < size ? old : size) : block;
}

DISTINCT void free(void *ptr)
{
    KEEP(ptr);
}

static void *allocate_often(void *unused)
{
    for (int i = 0; i < 200000; i++) {
        void *block = malloc(8);
        KEEP(block);
        free(block);
    }
    return unused;
}

static void allocates(void)
{
    pthread_t other = start_thread(allocate_often, NULL);
    allocate_often(NULL);
    pthread_join(other, NULL);
    /* As allocators do, it holds its lock across a fork. */
    pthread_mutex_lock(&lock);
    in_child(do_nothing);
    pthread_mutex_unlock(&lock);
    work();
}

SCENES(SCENE(allocates))
