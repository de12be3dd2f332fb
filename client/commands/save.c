/* gprofctl save: writes a profile to a file that needs no daemon and no binary. */
#include "client/commands/save.h"

#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/profile/points.h"
#include "lib/saved/saved.h"
#include "lib/symbols/symbolize.h"

bool save_check_output(const struct invocation *invocation, const char *example,
                       struct error *error)
{
    if (!invocation->output)
        return error_set(error, ERROR_USAGE, "%s needs a file to write: add, say, -o %s",
                         invocation->command->name, example);
    return strcmp(invocation->output, "-") != 0 || !isatty(STDOUT_FILENO) ||
           error_set(error, ERROR_USAGE,
                     "a saved profile is not text: send it to a file or a pipe");
}

bool save_write(const struct profile *profile, const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!saved_encode(&bytes, profile, error) || !file_write_buffer(path, &bytes, error))
        return false;

    /* Whoever reads the file sees its notes, so a script need only hear of losses. */
    bool at_terminal = isatty(STDERR_FILENO);
    if (at_terminal || profile->lost_samples || profile->lost_calls)
        output_profile_notes(profile);
    if (at_terminal && strcmp(path, "-") != 0)
        output_message("saved %s (%s). Read it with: gprofctl flat %s%s", path,
                       size_format(bytes.size).text, target_is_file(path) ? "" : "./", path);
    return true;
}

bool save_profile(const struct invocation *invocation, struct error *error)
{
    json_auto_t *request = json_copy(invocation->request);
    struct invocation with_points = {.target = invocation->target, .request = request};
    if (!request_set(&with_points, "points", json_integer(SAVED_POINTS), error))
        return false;
    AUTO_PROFILE struct profile *profile =
        query_profile(&with_points, SYMBOLIZE_LINES | SYMBOLIZE_UNUSED, error);
    return profile && save_write(profile, invocation->output, error);
}

static bool run_save(struct invocation *invocation, struct error *error)
{
    return save_check_output(invocation, "before.gprof", error) && save_profile(invocation, error);
}

const struct command save_command = {
    .name = "save",
    .usage = "[TARGET] [SELECTION] -o FILE",
    .summary = "write a profile to a self-contained file",
    .description = "Writes names, stacks, counts, threads and lines to one file. It works as a "
                   "TARGET on any machine, with no daemon and no binary, if its name has a / or "
                   "ends in .gprof.",
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_OUTPUT,
    .run = run_save,
};
