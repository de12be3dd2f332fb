/* Knows a runtime by the name of its program or library. */
#include "lib/analysis/select/runtimes.h"

#include <fnmatch.h>

/* Python comes last, since it is often the host of another. */
static const struct runtime {
    const char *files[3];
    const char *cure;
} runtimes[] = {
    {{"libjvm.so", "java"},
     "Have Java name its code with `jcmd PID Compiler.perfmap`, which names earlier samples too, "
     "or start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit. Its stacks "
     "need -XX:+PreserveFramePointer."},
    {{"node", "nodejs", "libnode.so*"},
     "Have node name its code: start it with --perf-basic-prof --interpreted-frames-native-stack, "
     "which may go in NODE_OPTIONS."},
    {{"libcoreclr.so", "dotnet"},
     "Have .NET name its code: start it with DOTNET_PerfMapEnabled=1 in its environment."},
    {{"luajit*", "libluajit*"},
     "Have LuaJIT name its traces: build it with XCFLAGS=-DLUAJIT_USE_PERFTOOLS."},
    {{"python3*", "libpython3*"},
     "Python 3.12 and later name their functions when started with -X perf, or with "
     "PYTHONPERFSUPPORT=1. A package's own JIT compiler needs its own switch for perf's map."},
};

static bool is_file_of(const struct runtime *runtime, const char *path)
{
    for (size_t i = 0; i < LENGTH_OF(runtime->files) && runtime->files[i]; i++)
        if (fnmatch(runtime->files[i], basename(path), 0) == 0)
            return true;
    return false;
}

const char *runtime_map_cure_for_file(const char *path)
{
    for (size_t i = 0; i < LENGTH_OF(runtimes); i++)
        if (is_file_of(&runtimes[i], path))
            return runtimes[i].cure;
    return NULL;
}

const char *runtime_map_cure(const struct profile *profile)
{
    for (size_t i = 0; i < LENGTH_OF(runtimes); i++)
        ARRAY_EACH (module, &profile->modules)
            if (is_file_of(&runtimes[i], profile_text(profile, module->path)))
                return runtimes[i].cure;
    return NULL;
}
