/* gprofctl flame: writes a profile as a flame graph in one HTML file. */
#include "lib/flame/flame.h"

#include "client/base/output.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbols/symbolize.h"

#define DEFAULT_PATH "flame.html"

static bool run(struct invocation *invocation, struct error *error)
{
    const char *path = invocation->output ? invocation->output : DEFAULT_PATH;
    if (!file_check_writable(path, error))
        return false;
    AUTO_PROFILE struct profile *profile = query_profile(invocation, SYMBOLIZE_NAMES, error);
    if (!profile)
        return false;
    AUTO_BUFFER struct buffer page = {0};
    if (invocation->target &&
        !request_set(invocation, "target", text_to_json(invocation->target), error))
        return false;
    if (!flame_write(&page, profile, invocation->request))
        return error_no_memory(error);
    output_profile_notes(profile);
    if (!file_write_buffer(path, &page, error))
        return false;
    if (strcmp(path, "-") != 0)
        output_message("wrote %s; open it in a browser", path);
    return true;
}

const struct command flame_command = {
    .name = "flame",
    .usage = "[TARGET] [SELECTION] [-o FILE]",
    .summary = "draw a flame graph, as one HTML file",
    .description = "Writes " DEFAULT_PATH " without -o. The page needs no network. It has zoom, "
                   "search, an inverted view, grouping by thread and a table of functions; press ? "
                   "in it for the keys.",
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_OUTPUT,
    .run = run,
};
