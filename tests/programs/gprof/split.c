/* gcc splits `audit`, and its head jumps to the part. It is called 70 times by pointer, and 5 times
 * through an inlined head. */
#include <stdio.h>

volatile int wanted = 1, balance;

void audit(int entries)
{
    if (__builtin_expect(!wanted, 1))
        return;
    for (int entry = 0; entry < entries; entry++) {
        balance += entry * entries;
        if (balance < 0) {
            printf("entry %d of %d\n", entry, entries);
            fputs("overdrawn\n", stderr);
            fprintf(stderr, "by %d\n", balance);
            fflush(stdout);
            fflush(stderr);
            printf("%d\n", wanted);
        }
    }
}

void (*volatile chosen)(int) = audit;

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 70; i++)
        chosen(4);
    for (int i = 0; i < 5; i++)
        audit(argc + i);
}
