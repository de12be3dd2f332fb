/* gprofctl export: writes a profile in another tool's format. */
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/formats/callgrind.h"
#include "lib/formats/folded.h"
#include "lib/formats/pprof.h"
#include "lib/profile/amounts.h"
#include "lib/symbols/symbolize.h"

#define FORMAT_NAMES "folded|pprof|callgrind"

struct format {
    const char *name;
    unsigned detail;
    bool binary;
    bool has_signs;
    bool (*write)(struct buffer *out, const struct profile *profile);
};

static const struct format formats[] = {
    {"folded", SYMBOLIZE_NAMES, false, false, folded_write},
    {"pprof", SYMBOLIZE_LINES, true, true, pprof_write},
    {"callgrind", SYMBOLIZE_LINES, false, false, callgrind_write},
};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; name && i < LENGTH_OF(formats); i++)
        if (!strcasecmp(name, formats[i].name))
            return &formats[i];
    return NULL;
}

static bool drop_negative_stacks(struct profile *profile, const struct format *format)
{
    AUTO_FREE uint64_t *sums = calloc(profile->stacks.count + 1, sizeof *sums);
    if (!sums)
        return false;
    ARRAY_EACH (sample, &profile->samples)
        sums[sample->key.stack] += sample->key.metric == profile->metric ? sample->amount : 0;
    uint64_t dropped = 0;
    ARRAY_EACH (sample, &profile->samples) {
        if (sample->key.metric == profile->metric && (int64_t)sums[sample->key.stack] < 0) {
            dropped -= sample->amount;
            sample->amount = sample->count = 0;
        }
    }
    const struct unit *unit = profile_unit(profile);
    if (dropped)
        profile_note(
            profile,
            "%s has no negative numbers, so the stacks that shrank, by %s in all, are left "
            "out. --format pprof keeps them.",
            format->name, amount_phrase(unit, amount_in(unit, dropped)).text);
    return !profile->failed;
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
    bool drops = !format->has_signs && merge_is_signed(profile_metric(profile)->merge);
    if ((drops && !drop_negative_stacks(profile, format)) || !format->write(&content, profile))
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
