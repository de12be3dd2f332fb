// Holds 20 MB by each form of new, and deletes as much again by each form of delete.
#include <new>

#include "require.h"

#define NAMED extern "C" __attribute__((noipa))

struct Plain {
    char bytes[2000];
};

struct alignas(64) Aligned {
    char bytes[2048];
};

constexpr int count = 10000;
static void *volatile last;

template <typename Type> __attribute__((always_inline)) inline Type *used(Type *block)
{
    last = block;
    return static_cast<Type *>(last);
}

#define REPEATED(name, statement)                                                                  \
    NAMED void name()                                                                              \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            (statement);                                                                           \
    }

REPEATED(by_new, used(new Plain))
REPEATED(by_new_array, used(new char[sizeof(Plain)]))
REPEATED(by_new_nothrow, used(new (std::nothrow) Plain))
REPEATED(by_new_aligned, used(new Aligned))
REPEATED(delete_sized, delete used(new Plain))
REPEATED(delete_array, delete[] used(new char[sizeof(Plain)]))
REPEATED(delete_aligned, delete used(new Aligned))

// So large a block is always sampled, and the exception passes through the hook.
NAMED void run_out()
{
    static volatile unsigned long too_much = 1UL << 60;
    try {
        used(new char[too_much]);
        REQUIRE(false);
    } catch (const std::bad_alloc &) {
        last = nullptr;
    }
}

int main(int argc, char **)
{
    if (argc > 1)
        run_out();
    by_new();
    by_new_array();
    by_new_nothrow();
    by_new_aligned();
    delete_sized();
    delete_array();
    delete_aligned();
}
