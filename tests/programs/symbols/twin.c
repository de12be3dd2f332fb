/* Has a static function with the same name as one in kinds.c. */
void call_twin(int times);

static __attribute__((noipa)) void helper(void)
{
    __asm__ volatile("nop");
}

void call_twin(int times)
{
    for (int i = 0; i < times; i++)
        helper();
}
