/* Stands in for glibc's -pg runtime, but for the hooks. Runs on host threads.
 * The static library is one object with all of that runtime's names, so a link never pulls in
 * glibc's. */
#include "agent/gmon/gmon_out.h"
#include "agent/lifecycle/agent.h"
#include "agent/settings/settings.h"
#include "gprof-agent.h"

EXPORT void monstartup(unsigned long low_pc, unsigned long high_pc);
EXPORT void moncontrol(int recording);
EXPORT void _mcleanup(void);

void monstartup(unsigned long low_pc, unsigned long high_pc)
{
    (void)low_pc;
    (void)high_pc;
    agent_start();
    gmon_wanted = settings[SETTING_GMON];
}

EXPORT __typeof__(monstartup) __monstartup __attribute__((alias("monstartup")));

void moncontrol(int recording)
{
    if (recording)
        gprof_agent_resume();
    else
        gprof_agent_pause();
}

/* A program may call this itself and then die by a signal. At a normal exit the file is written
 * again, with the destructors in it. */
void _mcleanup(void)
{
    agent_write_gmon();
}
