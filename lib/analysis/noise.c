/* Given how many samples both sides have together, the new side's number is binomial if the work is
 * equal. Bounding its tail holds for few samples too, where a bell curve would not. */
#include "lib/analysis/noise.h"

#include <math.h>

struct draws {
    double all;
    double new;
    double chance; /* that one of them falls on the new side */
};

static struct draws draws_of(struct sampling base, double base_amount, struct sampling new,
                             double new_amount)
{
    double base_rate = base.exposure / base.period, new_rate = new.exposure / new.period;
    double drawn = fmax(new_amount, 0) / new.period;
    return (struct draws){fmax(base_amount, 0) / base.period + drawn, drawn,
                          new_rate / (base_rate + new_rate)};
}

static double log_factorial(double number)
{
    int sign;
    return lgamma_r(number + 1, &sign);
}

double noise_log_chance(struct sampling base, double base_amount, struct sampling new,
                        double new_amount)
{
    struct draws draws = draws_of(base, base_amount, new, new_amount);
    double rest = draws.all - draws.new;
    if (draws.new <= draws.all * draws.chance)
        return 0;
    double first = log_factorial(draws.all) - log_factorial(draws.new) - log_factorial(rest) +
                   draws.new *log(draws.chance) + rest *log1p(-draws.chance);
    /* Each later term of the tail is at most this part of the one before. */
    double ratio = rest / (draws.new + 1) * draws.chance / (1 - draws.chance);
    return fmin(first - log1p(-ratio), 0);
}

bool noise_can_be_told(struct sampling base, double base_amount, struct sampling new,
                       double new_amount)
{
    struct draws draws = draws_of(base, base_amount, new, new_amount);
    return draws.all * log(draws.chance) <= log(FALSE_ALARM_CHANCE);
}

bool noise_is_exceeded(double log_chance, size_t candidates)
{
    return candidates && log_chance <= log(FALSE_ALARM_CHANCE / (double)candidates);
}
