/* gprofctl export: writes a profile in another tool's format. */
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "lib/base/file.h"
#include "lib/formats/callgrind.h"
#include "lib/formats/folded.h"
#include "lib/formats/pprof.h"
#include "lib/symbols/symbolize.h"

#define FORMAT_NAMES "folded|pprof|callgrind"

struct format {
    const char *name;
    unsigned detail;
    bool binary;
    bool (*write)(struct buffer *out, const struct profile *profile);
};

static const struct format formats[] = {
    {"folded", SYMBOLIZE_NAMES, false, folded_write},
    {"pprof", SYMBOLIZE_LINES, true, pprof_write},
    {"callgrind", SYMBOLIZE_LINES, false, callgrind_write},
};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; name && i < LENGTH_OF(formats); i++)
        if (!strcasecmp(name, formats[i].name))
            return &formats[i];
    return NULL;
}

static bool run(struct invocation *invocation, struct error *error)
{
    const struct format *format = find_format(option_value(invocation, "format"));
    if (!format)
        return error_set(error, ERROR_USAGE, "export needs --format " FORMAT_NAMES);
    const char *path = invocation->output ? invocation->output : "-";
    if (format->binary && !strcmp(path, "-") && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_USAGE,
                         "%s is a binary format and stdout is a terminal; add -o profile.pb.gz",
                         format->name);

    AUTO_PROFILE struct profile *profile = query_profile(invocation, format->detail, error);
    if (!profile)
        return false;
    AUTO_BUFFER struct buffer content = {0};
    if (!format->write(&content, profile))
        return error_no_memory(error);
    output_profile_notes(profile);
    return file_write_buffer(path, &content, error);
}

const struct command export_command = {
    .name = "export",
    .usage = "[TARGET] [SELECTION] [-o FILE] --format " FORMAT_NAMES,
    .summary = "write a profile in another tool's format",
    .description = "Writes to stdout without -o. folded is for flamegraph.pl and speedscope, pprof "
                   "for go tool pprof, and callgrind for KCachegrind and callgrind_annotate.",
    .options =
        (const struct command_option[]){{"format", 0, FORMAT_NAMES, "the format to write"}, {0}},
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_OUTPUT,
    .run = run,
};
