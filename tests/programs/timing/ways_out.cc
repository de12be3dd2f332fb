/* Leaves timed functions, whose names begin with timed_, in every way that there is. The argument
 * names one. It aborts unless all is as it would be with nothing timed. */
#include <execinfo.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#define TIMED extern "C" __attribute__((noipa))
#define AFTERWARDS() __asm__ volatile("" ::: "memory")
#define CHECK(fact) ((fact) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), abort()))

static const int ROUNDS = 100;
static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

TIMED void timed_leaf(void (*body)())
{
    Guard guard;
    body();
    AFTERWARDS();
}

/* These share one return address. */
TIMED void timed_middle(void (*body)())
{
    AFTERWARDS();
    timed_leaf(body);
}

TIMED void timed_outer(void (*body)())
{
    AFTERWARDS();
    timed_middle(body);
}

static void exceptions()
{
    for (volatile int i = 0, kept = 0; i < ROUNDS; i = i + 1) {
        try {
            timed_outer([] { throw std::runtime_error("out"); });
        } catch (const std::runtime_error &) {
            kept = kept + 1;
        }
        CHECK(kept == i + 1 && destroyed == i + 1);
    }
    timed_outer([] {});
}

static void jumps()
{
    static jmp_buf back;
    for (volatile int i = 0; i < ROUNDS; i = i + 1)
        if (!setjmp(back))
            timed_outer([] { longjmp(back, 1); });
    timed_outer([] {});
}

static void thread_ends()
{
    pthread_t leaver, victim;
    void *result;
    pthread_create(
        &leaver, nullptr,
        [](void *) -> void * {
            Guard guard;
            timed_outer([] { pthread_exit((void *)7); });
            return nullptr;
        },
        nullptr);
    CHECK(!pthread_join(leaver, &result) && result == (void *)7 && destroyed == 2);
    pthread_create(
        &victim, nullptr,
        [](void *) -> void * {
            Guard guard;
            timed_outer([] { pause(); });
            return nullptr;
        },
        nullptr);
    usleep(20000);
    pthread_cancel(victim);
    CHECK(!pthread_join(victim, &result) && result == PTHREAD_CANCELED && destroyed == 4);
    timed_outer([] {});
}

static void forks()
{
    static pid_t child;
    timed_outer([] { child = fork(); });
    if (!child) {
        timed_outer([] {});
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static ucontext_t scheduler, coroutines[ROUNDS];
static int current;

static void resume_all()
{
    for (current = 0; current < ROUNDS; current++)
        swapcontext(&scheduler, &coroutines[current]);
}

/* They end in the order in which they began, and on another thread. */
static void coroutines_interleave()
{
    for (ucontext_t &coroutine : coroutines) {
        getcontext(&coroutine);
        coroutine.uc_stack = {malloc(1 << 16), 0, 1 << 16};
        coroutine.uc_link = &scheduler;
        makecontext(
            &coroutine,
            [] {
                timed_outer([] { swapcontext(&coroutines[current], &scheduler); });
                AFTERWARDS();
            },
            0);
    }
    resume_all();
    usleep(300000);
    pthread_t other;
    pthread_create(
        &other, nullptr, [](void *) -> void * { return resume_all(), nullptr; }, nullptr);
    pthread_join(other, nullptr);
    CHECK(destroyed == ROUNDS);
}

/* As in greenlet: all share one stack, whose contents are put aside meanwhile. */
static void stacks_are_copied()
{
    static char shared[1 << 15], copies[2][sizeof shared];
    for (current = 0; current < 2; current++) {
        getcontext(&coroutines[current]);
        coroutines[current].uc_stack = {shared, 0, sizeof shared};
        coroutines[current].uc_link = &scheduler;
        void (*const yield)() = [] { swapcontext(&coroutines[current], &scheduler); };
        static void (*body)();
        body = yield;
        makecontext(&coroutines[current], current ? +[] { timed_leaf(body); destroyed += 10; }
                                                  : +[] { timed_leaf(body); destroyed += 100; }, 0);
        swapcontext(&scheduler, &coroutines[current]);
        memcpy(copies[current], shared, sizeof shared);
    }
    for (current = 0; current < 2; current++) {
        memcpy(shared, copies[current], sizeof shared);
        swapcontext(&scheduler, &coroutines[current]);
    }
    CHECK(destroyed == 112);
}

TIMED long timed_descend(long depth)
{
    long below = depth ? timed_descend(depth - 1) : 0;
    AFTERWARDS();
    return below + depth;
}

static void recursion()
{
    CHECK(timed_descend(49999) == 49999L * 50000 / 2);
}

/* Long enough for each thread to keep entries and give them up, at places that the others want. */
static void threads_at_many_depths()
{
    static std::atomic<bool> is_over;
    static std::atomic<long> calls;
    pthread_t threads[8];
    for (pthread_t &thread : threads)
        pthread_create(
            &thread, nullptr,
            [](void *) -> void * {
                for (long depth = 0; !is_over; depth = (depth + 7) % 500) {
                    CHECK(timed_descend(depth) == depth * (depth + 1) / 2);
                    calls += depth + 1;
                }
                return nullptr;
            },
            nullptr);
    sleep(3);
    is_over = true;
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    printf("%ld\n", calls.load());
}

TIMED long timed_odd(long left);

TIMED long timed_even(long left)
{
    AFTERWARDS();
    return left ? timed_odd(left - 1) : 42;
}

long timed_odd(long left)
{
    AFTERWARDS();
    return timed_even(left - 1);
}

static void endless_tail_calls()
{
    CHECK(timed_even(2000000) == 42);
}

__attribute__((noinline)) static void backtraces()
{
    static void *frames[32];
    static int depth;
    timed_outer([] { depth = backtrace(frames, 32); });
    bool found = false;
    for (int i = 0; i < depth; i++)
        found |= frames[i] == __builtin_return_address(0);
    CHECK(found);
}

static void signal_handlers()
{
    static volatile sig_atomic_t handled;
    signal(SIGALRM, [](int) { handled = handled + (timed_descend(0) == 0); });
    itimerval often = {{0, 50}, {0, 50}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    long calls = 0;
    for (; handled < 2000; calls++)
        CHECK(timed_descend(0) == 0);
    setitimer(ITIMER_REAL, &never, nullptr);
    printf("%ld\n", calls + handled);
}

struct Big {
    long words[5];
};

TIMED Big timed_big(long a, long b, long c, long d, long e, long f, long g, Big big)
{
    big.words[4] += a + b + c + d + e + f + g;
    return big;
}

TIMED long double timed_varargs(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    long double sum = 0;
    while (count--)
        sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

TIMED __int128 timed_wide(long a, long b)
{
    return (__int128)a * b;
}

TIMED __attribute__((target("avx"))) __m256d timed_vector(__m256d a, __m256d b)
{
    return a + b;
}

__attribute__((target("avx"))) static void vectors(volatile double one)
{
    __m256d sum = timed_vector(_mm256_set_pd(one, 2, 3, 4), _mm256_set1_pd(one));
    CHECK(sum[0] == 5 && sum[1] == 4 && sum[2] == 3 && sum[3] == 2);
}

static void arguments()
{
    for (volatile long i = 1; i <= ROUNDS; i = i + 1) {
        errno = (int)i;
        Big big = timed_big(i, 2, 3, 4, 5, 6, 7, {{1, 2, 3, 4, 5}});
        CHECK(big.words[0] == 1 && big.words[4] == i + 32);
        CHECK(timed_varargs(10, .5, 1., 2., 3., 4., 5., 6., 7., 8., (double)i) == 36.5L + i);
        CHECK(timed_wide(i << 40, 1L << 40) == (__int128)i << 80);
        if (__builtin_cpu_supports("avx"))
            vectors(1);
        CHECK(errno == i);
    }
}

int main(int, char **argv)
{
#define WAY(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    const struct {
        const char *name;
        void (*run)();
    } ways[] = {WAY(exceptions),         WAY(jumps),
                WAY(thread_ends),        WAY(forks),
                WAY(recursion),          WAY(coroutines_interleave),
                WAY(stacks_are_copied),  WAY(backtraces),
                WAY(endless_tail_calls), WAY(signal_handlers),
                WAY(arguments),          WAY(threads_at_many_depths)};
    for (const auto &way : ways)
        if (!strcmp(way.name, argv[1]))
            return way.run(), 0;
    return 2;
}
