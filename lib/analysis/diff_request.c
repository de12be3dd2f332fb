/* Splits a diff request into an ordinary request for each side. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/fields.h"

static bool copy_key(json_t *to, const char *to_key, const json_t *from, const char *from_key)
{
    return !field_is_given(from, from_key) ||
           json_object_set(to, to_key, json_object_get(from, from_key)) == 0;
}

static bool copy_keys(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (!copy_key(to, *keys, from, *keys))
            return false;
    return true;
}

static bool copy_window(json_t *to, const json_t *request, enum diff_side side)
{
    static const char *const window[] = {"from", "to", "last", "for", "count", NULL};
    static const char *const counted[] = {"functions", "module", NULL};
    if (side == DIFF_BASE &&
        (field_is_given(request, "base_from") || field_is_given(request, "base_to")))
        return copy_key(to, "from", request, "base_from") && copy_key(to, "to", request, "base_to");
    return copy_keys(to, request, window) &&
           (!field_is_true(request, "count") || copy_keys(to, request, counted));
}

json_t *diff_side_request(const json_t *request, enum diff_side side, struct error *error)
{
    json_auto_t *one = json_object();
    if (!one || !copy_keys(one, request, selection_keys) ||
        !copy_key(one, "target", request, "target") || !copy_window(one, request, side) ||
        !copy_key(one, "target", request, side == DIFF_BASE ? "base" : "new") ||
        (side == DIFF_BASE && !copy_key(one, "labels", request, "base_labels")))
        return json_no_memory(error);
    return json_incref(one);
}
