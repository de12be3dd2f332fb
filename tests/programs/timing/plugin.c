/* A library for requests.c to load. Its first instruction is long enough to take a jump. */
long plugin_work(long number);

static volatile long calls;

long plugin_work(long number)
{
    return number + calls++;
}
