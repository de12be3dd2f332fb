/* Reads a saved profile, and puts what is accepted through every analysis and writer.
 * The input is tried as a whole file and as a bare body, which the checksum would otherwise guard.
 * Options: -max_len=4096 */
#include "lib/analysis/answers.h"
#include "lib/analysis/select/selection.h"
#include "lib/saved/body.h"
#include "lib/saved/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void answer_everything(const struct profile *profile)
{
    static const char *const names[] = {"graph", "threads", "annotate"};
    struct error error;
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        json_auto_t *answer = answer_find(names[i])->build(profile, NULL, &error);
        require(answer);
    }
    json_auto_t *diff = answer_diff(profile, profile, NULL, &error);
    require(diff);

    AUTO_BUFFER struct buffer bytes = {0};
    require(saved_encode(&bytes, profile, &error));
    AUTO_PROFILE struct profile *again = saved_decode(bytes.data, bytes.size, "input", &error);
    require(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct selection selections[] = {
        {.metric = METRIC_CPU},
        {.metric = METRIC_WALL, .thread = "*e*", .short_names = true},
        {.labels = {{"v=1"}, 1}, .show_inlined = true},
        {.focus = {{"*a*"}, 1}, .ignore = {{"*b*"}, 1}, .show_inlined = true},
    };
    struct error error;
    profile_free(saved_decode(data, size, "input", &error));

    AUTO_PROFILE struct profile *profile = profile_new();
    struct reader body = reader_of(data, size);
    if (!profile || saved_read_body(&body, profile))
        return 0;
    require(selection_apply(&selections[size % LENGTH_OF(selections)], profile, &error));
    answer_everything(profile);
    return 0;
}
