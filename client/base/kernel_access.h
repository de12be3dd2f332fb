/* Whether a program that we start could have kernel frames. */
#ifndef CLIENT_BASE_KERNEL_ACCESS_H
#define CLIENT_BASE_KERNEL_ACCESS_H

#include <stdbool.h>

/* NULL if it could, or else why not and the cure. */
const char *kernel_access_refusal(void);

bool kernel_access_shows_names(void);

#endif
