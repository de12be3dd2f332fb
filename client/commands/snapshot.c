/* gprofctl snapshot: writes a gmon.out of a program that may still be running. */
#include "lib/gmon/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/symbolize.h"

static void describe_contents(const char *path, const char *subject,
                              const struct snapshot_summary *summary)
{
    if (summary->calls)
        output_message("wrote %s: %.2f s and %" PRIu64 " calls in %s", path,
                       seconds_of(summary->inside_ns), summary->calls, subject);
    else
        output_message("wrote %s: %.2f s in %s, and no calls, since none were counted (for a call "
                       "graph, use `gprofctl count on`, or build with -pg)",
                       path, seconds_of(summary->inside_ns), subject);
    if (!summary->inside_ns && !summary->outside_ns && !summary->profiler_ns)
        output_message("there are no samples: the run was too short to be sampled, or only waited");
}

static void describe_omitted(const struct snapshot_summary *summary, uint64_t ns, const char *what)
{
    uint64_t total =
        summary->inside_ns + summary->outside_ns + summary->profiler_ns + summary->unsampled_ns;
    if (seconds_of(ns) >= 0.005)
        output_message("%.2f s (%.0f%%) %s", seconds_of(ns),
                       100 * seconds_of(ns) / seconds_of(total), what);
}

static void describe_omissions(const struct snapshot_summary *summary, bool executable)
{
    describe_omitted(summary, summary->outside_ns,
                     "lay outside it, in other modules or in code with no symbol; --all-modules "
                     "includes that");
    describe_omitted(summary, summary->profiler_ns,
                     "was the profiler's own, as in counting calls, and is left out");
    describe_omitted(summary, summary->unsampled_ns, "was seen by no sample, and is left out");
    /* In an executable one such call is no news: the one to main. */
    if (summary->calls_from_outside > (executable ? 1U : 0U))
        output_message("%" PRIu64 " calls came from outside it, and gprof will show them as %s",
                       summary->calls_from_outside,
                       executable ? "_start's" : "the start-up code's");
    if (summary->has_clones)
        output_message(
            "stock gprof gives the compiler's clones (.isra, .constprop) to the function "
            "before them; --all-modules and gprofctl report do not");
}

/* gprof takes names from whatever is at the path now, and never notices another build. */
static void say_how_to_read(const char *path, const char *build_id, const char *gmon_path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_ELF Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    char present[BUILD_ID_TEXT_SIZE] = "";
    if (elf)
        elf_file_build_id(elf, present);
    bool is_replaced = !elf || (*build_id && strcmp(present, build_id) != 0);
    if (!is_replaced && !section_find(&(struct section){0}, elf, ".symtab")) {
        output_message("%s is stripped, so stock gprof will refuse it. Give gprof its unstripped "
                       "build, or use --all-modules, which needs none",
                       path);
        return;
    }
    if (is_replaced)
        output_message("the build that ran is not at %s now. Give gprof a copy of it, or use "
                       "--all-modules, which needs none",
                       path);
    output_message("read it with: gprof -b %s %s", path, gmon_path);
}

static bool write_module(const struct profile *profile, const char *wanted, const char *path,
                         struct error *error)
{
    /* Modules go by their real paths. A bare name is not a file in this folder. */
    AUTO_FREE char *real = wanted && strchr(wanted, '/') ? realpath(wanted, NULL) : NULL;
    AUTO_BUFFER struct buffer gmon = {0};
    struct snapshot_summary summary = {0};
    uint32_t id = NO_ID;
    if (!snapshot_find_module(profile, real ? real : wanted, &id, error) ||
        !snapshot_write_module(profile, id, &gmon, &summary, error) ||
        !file_write_buffer(path, &gmon, error))
        return false;

    const struct profile_module *module = &profile->modules.items[id];
    describe_contents(path, profile_text(profile, module->path), &summary);
    describe_omissions(&summary, module->executable);
    say_how_to_read(profile_text(profile, module->path), profile_text(profile, module->build_id),
                    path);
    return true;
}

static bool write_all_modules(const struct profile *profile, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer gmon = {0}, symbols = {0}, list = {0};
    struct snapshot_summary summary = {0};
    buffer_printf(&list, "%s.syms", path);
    if (list.failed)
        return error_no_memory(error);
    if (!snapshot_write_all(profile, &gmon, &symbols, &summary, error) ||
        !file_write_buffer(list.data, &symbols, error) || !file_write_buffer(path, &gmon, error))
        return false;

    /* gprof insists on an executable, though it takes only the size of an address from it. */
    uint32_t id;
    struct error none;
    bool found = snapshot_find_module(profile, NULL, &id, &none) &&
                 !access(profile_text(profile, profile->modules.items[id].path), R_OK);
    describe_contents(path, "all modules", &summary);
    output_message("read it with: gprof -b -S %s %s %s", list.data,
                   found ? profile_text(profile, profile->modules.items[id].path) : "/bin/sh",
                   path);
    return true;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return !strcmp(path, "-") || !strncmp(path, "/dev/std", 8) ||
           (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *path = invocation->output ? invocation->output : "gmon.out";
    const char *wanted = option_value(invocation, "module");
    bool all = option_given(invocation, "all-modules");
    if (all && wanted)
        return error_set(error, ERROR_USAGE, "give either --module or --all-modules, not both");
    if (all && is_stream(path))
        return error_set(error, ERROR_USAGE,
                         "--all-modules writes a symbol list beside the output, so -o needs a "
                         "regular file, not %s",
                         path);
    if (!option_require_time(invocation, "gmon.out", error) ||
        (!invocation->output && !file_check_writable(path, error)))
        return false;

    AUTO_PROFILE struct profile *profile =
        query_profile(invocation, all ? SYMBOLIZE_NAMES : SYMBOLIZE_UNUSED, error);
    if (!profile)
        return false;
    output_profile_notes(profile);
    return all ? write_all_modules(profile, path, error)
               : write_module(profile, wanted, path, error);
}

const struct command snapshot_command = {
    .name = "snapshot",
    .usage = "[TARGET] [SELECTION] [-o FILE] [--module PATH | --all-modules]",
    .summary = "write a gmon.out for stock gprof, while the program runs",
    .description = "Writes gmon.out, or the -o FILE. A gmon.out describes one module: the run's "
                   "busiest executable, unless you choose another.",
    .options =
        (const struct command_option[]){
            {"module", 0, "PATH", "describe this library or program; its file name is enough"},
            {"all-modules", 0, NULL, "describe them all, and write FILE.syms for gprof -S"},
            {0},
        },
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_OUTPUT,
    .run = run,
};
