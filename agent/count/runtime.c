/* Stands in for glibc's -pg runtime, whose names the hook's file forwards here. Host threads. */
#include "agent/agent.h"
#include "agent/count/gmon.h"
#include "agent/settings.h"
#include "gprof-agent.h"

void runtime_startup(void);
void runtime_control(int recording);
void runtime_cleanup(void);

void runtime_startup(void)
{
    agent_start();
    gmon_wanted = settings.gmon;
}

void runtime_control(int recording)
{
    if (recording)
        gprof_agent_resume();
    else
        gprof_agent_pause();
}

/* A program may call this itself and then die by a signal. At a normal exit the file is written
 * again, with the destructors in it. */
void runtime_cleanup(void)
{
    agent_write_gmon();
}
