/* Two instances of a template, and a method that is inlined into both. */
#include "burn.h"

namespace store
{
struct Meter {
    inline __attribute__((always_inline)) void spin(double seconds) const
    {
        burn(seconds);
    }
};

template <class T> DISTINCT void sweep(T)
{
    Meter().spin(0.1);
}
} // namespace store

int main()
{
    store::sweep(1);
    store::sweep('c');
}
