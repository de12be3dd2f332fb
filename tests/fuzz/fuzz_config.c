/* Fuzzes the config file, and the parsers of durations, sizes and times behind it.
 * Options: -max_len=512 */
#include <stdlib.h>
#include <string.h>

#include "daemon/main/options.h"
#include "lib/base/cleanup.h"
#include "lib/base/timestamp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_time_round_trip(const char *text)
{
    const int64_t now = INT64_C(1772373900000000000);
    const int64_t far_future = INT64_C(9000000000000000000);
    struct error error;
    int64_t first = 0;
    int64_t second = 0;
    if (!time_parse(text, now, &first, &error) || first < 0 || first > far_future)
        return;
    if (!time_parse(time_format_rfc3339(first).text, now, &second, &error) || first != second)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct settings settings = {0};
    struct error error = {0};
    if (!settings_apply_config(&settings, "dir/fuzz.conf", (const char *)data, size, &error) &&
        !strstr(error.message, "dir/fuzz.conf"))
        abort();
    settings_free(&settings);

    AUTO_FREE char *text = strndup((const char *)data, size);
    if (text)
        check_time_round_trip(text);
    return 0;
}
