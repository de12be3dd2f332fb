/* A library for requests.c to load. */
long plugin_work(long number);

long plugin_work(long number)
{
    return number * number + 7;
}
