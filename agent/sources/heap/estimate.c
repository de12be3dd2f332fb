/* Logarithms and exponentials in fixed point. Safe everywhere. */
#include "agent/sources/heap/estimate.h"

enum {
    FRACTION_BITS = 31,
    CERTAIN_INTERVALS = 24, /* a block this long is missed less than once in 10^10 times */
    HALVINGS = 12,
};

#define ONE (UINT64_C(1) << FRACTION_BITS)
#define LN_2 UINT64_C(1488522236)

/* SplitMix64. */
uint64_t estimate_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

/* Of a number from 1 up to 2. Each squaring gives one more bit. */
static uint64_t binary_logarithm(uint64_t number)
{
    uint64_t logarithm = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        number = number * number >> FRACTION_BITS;
        uint64_t is_two = number >> (FRACTION_BITS + 1);
        logarithm = logarithm << 1 | is_two;
        number >>= is_two;
    }
    return logarithm;
}

/* -ln(u) for u = random / 2^64 has an exponential distribution. */
uint64_t estimate_gap(uint64_t random, uint32_t interval)
{
    uint64_t zeros = (uint64_t)__builtin_clzll(random | 1);
    uint64_t leading = (random | 1) << zeros >> (63 - FRACTION_BITS);
    uint64_t length = (zeros + 1) * LN_2 - (binary_logarithm(leading) * LN_2 >> FRACTION_BITS);
    return length * interval >> FRACTION_BITS;
}

/* g(x) = (1 - e^-x) / x, which unlike the chance itself keeps its digits for a tiny x. It comes
 * from the series at a small part of x, and g(2x) = g(x) (1 - x g(x) / 2). */
static uint64_t chance_per_interval(uint64_t intervals)
{
    uint64_t part = intervals >> HALVINGS;
    uint64_t ratio = ONE - part / 2 + (part * part >> FRACTION_BITS) / 6;
    for (int left = HALVINGS; left; left--) {
        uint64_t chance = (intervals >> left) * ratio >> FRACTION_BITS;
        ratio -= ratio * chance >> (FRACTION_BITS + 1);
    }
    return ratio;
}

struct estimate estimate_block(uint64_t size, uint32_t interval)
{
    if (size >= (uint64_t)CERTAIN_INTERVALS * interval)
        return (struct estimate){(int64_t)size, OBJECT_PARTS};
    uint64_t length = size + 1;
    uint64_t ratio = chance_per_interval((length << FRACTION_BITS) / interval);
    uint64_t weight = (((uint64_t)interval << FRACTION_BITS) + ratio / 2) / ratio;
    uint64_t parts = (weight * OBJECT_PARTS + length / 2) / length;
    return (struct estimate){(int64_t)(weight - (parts + OBJECT_PARTS / 2) / OBJECT_PARTS),
                             (int64_t)parts};
}
