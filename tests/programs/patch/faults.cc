// Turns a fault in a function's first instruction into an exception, which must be caught.
#include <csignal>
#include <cstdio>

struct guard {
    int &count;
    ~guard()
    {
        count++;
    }
};

extern "C" __attribute__((noipa)) long load(const long *pointer)
{
    return pointer[1000];
}

static void throw_it(int number)
{
    throw number;
}

int main()
{
    struct sigaction action = {};
    action.sa_handler = throw_it;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    long (*volatile indirect)(const long *) = load;
    int unwound = 0, caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            guard counter{unwound};
            i % 2 ? load(nullptr) : indirect(nullptr);
        } catch (int) {
            caught++;
        }
    }
    std::printf("%d %d\n", unwound, caught);
}
