/* Writes folded stacks, in the order of their names. */
#include "lib/formats/folded.h"

#include <inttypes.h>

#include "lib/analysis/call_graph.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/base/text.h"

struct named_node {
    const char *name;
    uint32_t id;
};

/* How a node of the call tree is reached and left. */
struct link {
    uint32_t first_child;
    uint32_t next_sibling;
    size_t path_start; /* the size of its parent's path */
};

struct writer {
    const struct profile *profile;
    struct buffer *out;
    uint64_t amount_so_far;
    uint64_t periods_so_far;
};

static int compare_descending(const void *left, const void *right)
{
    const struct named_node *a = left, *b = right;
    int order = strcmp(b->name, a->name);
    return order ? order : COMPARE(b->id, a->id);
}

/* One link for each node, then one whose children are the roots. NULL when out of memory. */
static struct link *link_by_name(const struct call_tree *tree, const struct profile *profile)
{
    size_t count = tree->nodes.count;
    AUTO_FREE struct named_node *order = calloc(count + 1, sizeof *order);
    AUTO_FREE struct link *links = calloc(count + 1, sizeof *links);
    if (!order || !links)
        return NULL;
    for (uint32_t id = 0; id < count; id++) {
        uint32_t function = tree->nodes.items[id].key.function;
        order[id] = (struct named_node){profile_function_name(profile, function), id};
        links[id].first_child = NO_ID;
    }
    links[count].first_child = NO_ID;
    qsort(order, count, sizeof *order, compare_descending);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = tree->nodes.items[order[i].id].key.parent;
        struct link *above = &links[parent == NO_ID ? count : parent];
        links[order[i].id].next_sibling = above->first_child;
        above->first_child = order[i].id;
    }
    return TAKE(links);
}

/* The format has no escapes. A semicolon would split the frame, and flamegraph.pl takes a number
 * at the end of a name for a second count. */
static void add_frame(struct buffer *path, const char *name)
{
    if (path->size)
        buffer_add(path, ";");
    size_t start = path->size;
    text_add_safe(path, *name ? name : "[unnamed]");
    if (path->failed)
        return;
    char *frame = path->data + start;
    for (char *semicolon = frame; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    char *space = strrchr(frame, ' ');
    if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
}

/* Rounding the running total keeps every subtree within one period of its true time. The heap
 * has no periods, and is given in bytes or objects. */
static void add_line(struct writer *writer, const struct buffer *path, uint64_t amount)
{
    uint64_t rate = writer->profile->rate_hz;
    writer->amount_so_far += amount;
    uint64_t periods = writer->amount_so_far;
    if (profile_unit(writer->profile)->is_time)
        periods = periods / BILLION * rate + (periods % BILLION * rate + BILLION / 2) / BILLION;
    if (periods == writer->periods_so_far)
        return;
    buffer_append(writer->out, buffer_text(path), path->size);
    buffer_printf(writer->out, " %" PRIu64 "\n", periods - writer->periods_so_far);
    writer->periods_so_far = periods;
}

bool folded_write(struct buffer *out, const struct profile *profile)
{
    AUTO_CALL_TREE struct call_tree tree = {0};
    if (!call_tree_build(&tree, profile))
        return false;
    AUTO_FREE struct link *links = link_by_name(&tree, profile);
    if (!links)
        return false;

    struct writer writer = {.profile = profile, .out = out};
    AUTO_BUFFER struct buffer path = {0};
    for (uint32_t id = links[tree.nodes.count].first_child; id != NO_ID && !path.failed;) {
        const struct call_node *node = &tree.nodes.items[id];
        links[id].path_start = path.size;
        add_frame(&path, profile_function_name(profile, node->key.function));
        add_line(&writer, &path, node->self);

        uint32_t next = links[id].first_child;
        for (; next == NO_ID && id != NO_ID; id = tree.nodes.items[id].key.parent) {
            buffer_truncate(&path, links[id].path_start);
            next = links[id].next_sibling;
        }
        id = next;
    }
    return !path.failed && !out->failed;
}
