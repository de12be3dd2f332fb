/* gprofctl merge: sums saved files into one. */
#include "lib/profile/merge.h"

#include "client/base/output.h"
#include "client/commands/save.h"
#include "client/connection/query.h"
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/gaps.h"
#include "lib/base/cleanup.h"
#include "lib/saved/saved.h"

static bool add_file(struct merger *merger, const char *path, struct error *error)
{
    if (!target_is_file(path) && access(path, F_OK) != 0)
        return error_set(
            error, ERROR_NOT_FOUND,
            "there is no file %s. To merge a run, first use `gprofctl save %s -o FILE`", path,
            path);
    AUTO_PROFILE struct profile *profile = saved_read(path, error);
    return profile && (merger_add(merger, profile) || error_no_memory(error));
}

static bool run_merge(struct invocation *invocation, struct error *error)
{
    if (!save_check_output(invocation, "all.gprof", error))
        return false;
    if (invocation->json && !strcmp(invocation->output, "-"))
        return error_set(error, ERROR_USAGE, "--json and -o - both need standard output: give one");
    CLEANUP(merger_free) struct merger merger = {0};
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!add_file(&merger, invocation->operands[i], error))
            return false;
    if (!merger_finish(&merger))
        return error_no_memory(error);
    profile_note_gaps(merger.sum);
    if (!save_write(merger.sum, invocation->output, error))
        return false;
    json_auto_t *summary = invocation->json ? answer_summary(merger.sum) : NULL;
    return !invocation->json || (summary ? output_json(summary, error) : error_no_memory(error));
}

const struct command merge_command = {
    .name = "merge",
    .usage = "FILE... -o FILE [--json]",
    .summary = "sum saved files, as from many hosts",
    .description =
        "Adds up files from `gprofctl save`. Functions are matched by their names and "
        "their modules' file names, so the builds may differ. Each file keeps its labels "
        "and threads, so --label still tells them apart.",
    .flags = TAKES_OUTPUT | TAKES_JSON,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = run_merge,
};
