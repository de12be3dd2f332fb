/* A little of everything that a module's tables describe, for the fuzzer to start from. */
int imported(int);

namespace shop
{
template <class T> static inline T twice(T value)
{
    return imported(value) + value;
}

int pick(int kind)
{
    switch (kind) {
    case 0:
        return twice(kind);
    case 1:
        return imported(7);
    case 2:
        return imported(9) * 2;
    case 3:
        return 5;
    case 4:
        __builtin_trap();
    default:
        break;
    }
    for (int i = 0; i < kind; i++)
        kind -= twice(i);
    return kind;
}
} // namespace shop
