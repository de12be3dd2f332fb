/* Calls library.c. */
void work(void);

int main(void)
{
    work();
    return 0;
}
