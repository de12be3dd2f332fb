/* A library that spends its time in a static function, which lies right after an exported one. */
#include "burn.h"

void innocent(void);
void work(void);

void innocent(void)
{
    __asm__ volatile("");
}

static DISTINCT void hidden(void)
{
    burn(0.15); /* the hot line */
}

void work(void)
{
    hidden();
    innocent();
}
