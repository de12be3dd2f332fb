/* gprofctl report: gprof's command line and layout, for a target or for gmon.out files. */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "client/base/output.h"
#include "client/commands/report/gprof_options.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"
#include "lib/report/from_profile.h"
#include "lib/report/gmon/from_gmon.h"

static bool print(struct report *report, struct buffer *text, struct error *error)
{
    if (!report_print(report, text, error) || !output_text(text, error))
        return false;
    ARRAY_EACH (note, &report->notes)
        output_message("%s", *note);
    return true;
}

static bool report_target(struct invocation *invocation, struct gprof_options *options,
                          struct error *error)
{
    if (options->sum || options->file_info || options->symbol_list)
        return error_set(error, ERROR_USAGE,
                         "-s, -i and -S are for gmon.out files. `gprofctl snapshot` writes one");
    if (!option_require_time(invocation, "gprof's reports", error))
        return false;
    gprof_options_offer(options, PART_FLAT);
    gprof_options_offer(options, PART_GRAPH);
    invocation->target = invocation->operands[0];
    AUTO_PROFILE struct profile *profile =
        query_profile(invocation, report_detail(&options->report), error);
    if (!profile)
        return false;

    AUTO_REPORT struct report report = {.options = &options->report};
    AUTO_BUFFER struct buffer text = {0};
    if (!report_from_profile(&report, profile, error) || !print(&report, &text, error))
        return false;
    output_message("this is the %s of %s from %s to %s", profile_metric(profile)->title,
                   profile_text(profile, profile->name), time_format_local(profile->from_ns).text,
                   time_format_local(profile->to_ns).text);
    output_profile_notes(profile);
    return true;
}

static void describe_file(const char *path, const struct gmon *gmon, struct buffer *text)
{
    static const char *const kinds[] = {[GMON_HISTOGRAM] = "histogram",
                                        [GMON_ARC] = "call-graph",
                                        [GMON_BLOCKS] = "basic-block count"};
    buffer_add(text, "File `");
    text_add_safe(text, path);
    buffer_add(text, "' (version 1) contains:\n");
    for (size_t tag = 0; tag < LENGTH_OF(kinds); tag++)
        buffer_printf(text, "\t%" PRIu64 " %s record%s\n", gmon->records[tag], kinds[tag],
                      gmon->records[tag] == 1 ? "" : "s");
}

static bool write_sum(const struct gmon *sum, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    return gmon_encode(sum, &bytes, error) && file_write_buffer("gmon.sum", &bytes, error);
}

static void offer_what_there_is(struct gprof_options *options, const struct gmon *sum,
                                struct report *report)
{
    if (sum->histograms.count)
        gprof_options_offer(options, PART_FLAT);
    if (sum->arcs.count)
        gprof_options_offer(options, PART_GRAPH);
    else if (!sum->histograms.count)
        gprof_options_offer(options, PART_COUNTS);
    if (!sum->arcs.count && (!options->chose_output || options->report.prints[PART_GRAPH]))
        report_note(report, "No calls were counted, so there is no call graph. Compile every file "
                            "with -pg; calls that were inlined are not counted.");
}

static bool report_files(char *const *operands, struct gprof_options *options, struct error *error)
{
    static const char *const default_files[] = {"gmon.out", NULL};
    const char *const *files =
        operands[0] && operands[1] ? (const char *const *)operands + 1 : default_files;
    AUTO_EXECUTABLE struct executable executable = EXECUTABLE_NONE;
    if (options->symbol_list
            ? !executable_open_list(&executable, options->symbol_list, error)
            : !executable_open(&executable, operands[0] ? operands[0] : "a.out", error))
        return false;

    AUTO_REPORT struct report report = {.options = &options->report};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_GMON struct gmon sum = {0};
    for (; *files; files++) {
        AUTO_GMON struct gmon one = {0};
        if (!gmon_read(&one, *files, error) ||
            !executable_check(&executable, &one, *files, &report, error) ||
            !gmon_add(&sum, &one, error))
            return false;
        if (options->file_info)
            describe_file(*files, &one, &text);
    }
    if (operands[0] && !operands[1] && !strchr(operands[0], '/'))
        report_note(
            &report,
            "This is from ./gmon.out. For a run named %s, give its @ID from `gprofctl list`.",
            operands[0]);
    offer_what_there_is(options, &sum, &report);
    return (!options->sum || write_sum(&sum, error)) &&
           report_from_gmon(&report, &executable, &sum, error) && print(&report, &text, error);
}

static bool starts_with(const char *path, const char magic[4])
{
    char start[4];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && pread(fd, start, sizeof start, 0) == sizeof start &&
           !memcmp(start, magic, sizeof start);
}

/* A run is often named like its executable. As for gprof, the name means the file if there is a
 * gmon.out to go with it. A selection means a target, since a gmon.out has nothing to select. */
static bool names_files(const struct invocation *invocation, const struct gprof_options *options)
{
    const char *first = invocation->operands[0];
    if (invocation->operand_count > 1)
        return true;
    if (json_object_size(invocation->request))
        return false;
    bool has_gmon = !access("gmon.out", F_OK);
    if (!first)
        return has_gmon && (options->symbol_list || !access("a.out", F_OK));
    return starts_with(first, ELFMAG) && (has_gmon || strchr(first, '/'));
}

static bool run(struct invocation *invocation, struct error *error)
{
    AUTO_GPROF_OPTIONS struct gprof_options options = {0};
    const char *first = invocation->operands[0];
    if (!gprof_options_read(&options, invocation, error))
        return false;
    if (first && !options.symbol_list && starts_with(first, "gmon"))
        return error_set(error, ERROR_USAGE,
                         "%s has no names in it. Name its program first: gprofctl report "
                         "EXECUTABLE %s",
                         first, first);
    if (!names_files(invocation, &options))
        return report_target(invocation, &options, error);
    if (json_object_size(invocation->request))
        return error_set(error, ERROR_USAGE,
                         "a gmon.out has no stacks, threads or times of day, so a selection does "
                         "not apply to it. Use symspecs, or name a target");
    return report_files(invocation->operands, &options, error);
}

const struct command report_command = {
    .name = "report",
    .usage = "[GPROF OPTIONS] [TARGET [SELECTION] | EXECUTABLE [GMON...]]",
    .summary = "gprof's flat profile, call graph and annotated source",
    .description =
        "Takes gprof's options and prints gprof's layout. With no operand it reads a.out and "
        "gmon.out if they exist, and else the default target. Several gmon.out files are summed. A "
        "SYMSPEC is FUNCTION, FILE, FILE:FUNCTION or FILE:LINE, attached to its option: -qmain.",
    .options = gprof_option_table,
    .flags = TAKES_SELECTION,
    .max_operands = ANY_NUMBER,
    .run = run,
};
