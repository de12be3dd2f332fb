/* A -pg runtime that does nothing, for the least that any hook can cost. */
#define NOTHING(name)                                                                              \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
    }

NOTHING(mcount)
NOTHING(_mcount)
NOTHING(__monstartup)
NOTHING(_mcleanup)
