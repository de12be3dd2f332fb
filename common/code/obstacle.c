/* Puts each obstacle into words. Safe everywhere. */
#include "common/code/obstacle.h"

const char *obstacle_text(unsigned obstacle)
{
    static const char *const texts[OBSTACLE_COUNT] = {
        [OBSTACLE_NOT_A_FUNCTION] = "the unwind table shows no function that starts there",
        [OBSTACLE_UNDECODABLE] = "it holds data, or instructions that are not known",
        [OBSTACLE_LOOPS_TO_ENTRY] = "it jumps to its own entry, which would look like a call",
        [OBSTACLE_SEVERAL_ENTRIES] = "it is also called in its middle",
        [OBSTACLE_PASSES_FLAGS] = "its callers pass or keep values in the CPU's flags",
        [OBSTACLE_NO_ROOM] = "its first instructions leave no room for a jump",
        [OBSTACLE_ONLY_AT_START] = "it has room for a jump only before the program starts",
        [OBSTACLE_CHANGED] = "something else has changed its code, such as a debugger",
        [OBSTACLE_USED_BY_AGENT] = "the agent's own thread calls it",
        [OBSTACLE_NO_UNWIND_TABLE] = "its file has no unwind table to find functions by",
        [OBSTACLE_SMALL_STACKS] = "its file has code that runs on small stacks, as Go's does",
        [OBSTACLE_READS_OWN_CODE] = "its file checks or copies its own code, as V8 does",
        [OBSTACLE_RUNTIME] = "its file is the loader or the vDSO, or holds the agent",
        [OBSTACLE_NO_MEMORY] = "there is no memory for stubs near its file",
        [OBSTACLE_LOADING] = "its file is being loaded or unloaded",
        [OBSTACLE_OTHER_CPU] = "only x86-64 code can be patched",
        [OBSTACLE_SHADOW_STACK] = "the process has a hardware shadow stack",
        [OBSTACLE_TOO_MANY_TIMED] = "too many functions have been timed",
    };
    return obstacle && obstacle < OBSTACLE_COUNT ? texts[obstacle] : "of a reason not known here";
}
