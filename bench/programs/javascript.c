/* Duktape, building and querying a small index of orders. It is linked with duktape.c. */
#include <duktape.h>

#include "workload.h"

static const char script[] =
    "(function (rounds, leaf) {"
    "  function depth(n) { return n ? 1 + Math.max(depth(n - 1), depth(n >> 1)) : 0; }"
    "  function Order(i) { this.id = i; this.city = 'city ' + i * 31 % 97; this.sum = i % 89; }"
    "  while (rounds--) {"
    "    var orders = [], totals = {};"
    "    for (var i = 0; i < 1000; i++) orders.push(new Order(i));"
    "    JSON.parse(JSON.stringify(orders)).forEach(function (order) {"
    "      var key = /(\\d+)$/.exec(order.city)[1];"
    "      totals[key] = (totals[key] || 0) + order.sum;"
    "      leaf();"
    "    });"
    "    Object.keys(totals).sort().join(',').split(',').map(Number);"
    "    depth(75);"
    "  }"
    "})";

static _Thread_local long leaf_calls;

DISTINCT static duk_ret_t leaf(duk_context *context)
{
    KEEP(context);
    leaf_calls++;
    return 0;
}

static long workload(long size)
{
    duk_context *context = duk_create_heap_default();
    duk_eval_string(context, script);
    duk_push_int(context, (duk_int_t)size);
    duk_push_c_function(context, leaf, 0);
    duk_call(context, 2);
    duk_destroy_heap(context);
    return leaf_calls;
}
