/* A program that is always inside one of the loader's, the unwinder's or the allocator's locks. */
#include <atomic>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <thread>
#include <vector>

#include "scene.h"

static std::atomic<bool> finished;

DISTINCT static void fail(int depth)
{
    std::vector<char> owned(100 + 4000 * depth);
    if (depth == 0)
        throw std::runtime_error("as planned");
    fail(depth - 1);
}

static void throw_and_catch()
{
    try {
        fail(10);
    } catch (const std::runtime_error &error) {
        KEEP(error.what());
    }
}

static void load_and_unload()
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    REQUIRE(library && dlclose(library) == 0);
}

static void list_modules()
{
    dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return usleep(10); }, nullptr);
}

static void fork_and_wait()
{
    in_child([] { burn(0.002); });
}

static void takes_every_lock()
{
    std::vector<std::thread> threads;
    for (auto job : {throw_and_catch, load_and_unload, list_modules, fork_and_wait}) {
        threads.emplace_back([job] {
            for (int done = 0; done < 50 || !finished; done++)
                job();
        });
    }
    work();
    finished = true;
    for (auto &thread : threads)
        thread.join();
}

SCENES(SCENE(takes_every_lock))
