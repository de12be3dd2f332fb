/* Tells a rise in a sampled amount from chance, when many amounts are looked at together. */
#ifndef LIB_ANALYSIS_NOISE_H
#define LIB_ANALYSIS_NOISE_H

#include <stdbool.h>
#include <stddef.h>

/* How often two profiles of the same work may show any clear rise at all. */
#define FALSE_ALARM_CHANCE 0.005

struct sampling {
    double period;   /* the amount that one independent sample stands for */
    double exposure; /* with equal work, the two sides' amounts are in this proportion */
};

/* The logarithm of the chance that equal work puts this much or more of the sum on the new side. */
double noise_log_chance(struct sampling base, double base_amount, struct sampling new,
                        double new_amount);

/* Whether the amounts have enough samples to be a clear rise, however they fell. Those that have
 * not cannot raise a false alarm, so they need no share of FALSE_ALARM_CHANCE. */
bool noise_can_be_told(struct sampling base, double base_amount, struct sampling new,
                       double new_amount);

/* `candidates` is how many pairs of amounts can be told from noise. */
bool noise_is_exceeded(double log_chance, size_t candidates);

#endif
