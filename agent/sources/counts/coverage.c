/* Turns the patcher's list of counted functions into WIRE_COUNTED frames. Runs in the sender. */
#include "agent/sources/counts/coverage.h"

#include "agent/batch/batch.h"
#include "agent/batch/frame.h"
#include "agent/modules/modules.h"
#include "agent/patch/patch.h"

static struct vector frames;

struct listing {
    struct frame_writer writer;
    const struct module *module;
    struct wire_counted_range open; /* empty if there is none */
    unsigned by_obstacle[OBSTACLE_COUNT];
};

static void end_range(struct listing *listing)
{
    if (listing->open.end > listing->open.start)
        frame_add(&listing->writer, &listing->open, sizeof listing->open);
    listing->open.start = listing->open.end = 0;
}

static bool may_pass(enum obstacle obstacle)
{
    return obstacle == OBSTACLE_ONLY_AT_START || obstacle == OBSTACLE_CHANGED ||
           obstacle == OBSTACLE_NO_MEMORY;
}

static void list_function(const struct counted_function *function, void *context)
{
    struct listing *listing = context;
    uint32_t start = (uint32_t)(function->start - listing->module->start);
    listing->by_obstacle[function->obstacle]++;
    if (function->obstacle || !function->follows_the_last)
        end_range(listing);
    if (may_pass(function->obstacle))
        frame_add(&listing->writer, &(struct wire_counted_range){start, start},
                  sizeof listing->open);
    if (function->obstacle)
        return;
    if (listing->open.end == listing->open.start)
        listing->open.start = start;
    listing->open.end = start + (uint32_t)function->size;
}

static void list_module(struct listing *listing, const struct module *module)
{
    struct wire_counted head = {module_address(module, module->start)};
    size_t mark = frame_begin(&listing->writer, WIRE_COUNTED, &head, sizeof head);
    size_t empty_size = frames.size;
    listing->module = module;
    patch_visit_counted(module, list_function, listing);
    end_range(listing);
    if (frames.size == empty_size)
        frames.size = mark;
    else
        frame_end(&listing->writer, mark);
}

struct coverage coverage_renew(void)
{
    static struct listing listing;
    bytes_zero(&listing, sizeof listing);
    listing.writer.out = &frames;
    frames.size = 0;
    MODULES_EACH (module)
        if (module->loaded)
            list_module(&listing, module);
    if (listing.writer.failed)
        frames.size = 0;
    batch_repeat_frames(&frames);

    struct coverage coverage = {listing.by_obstacle[OBSTACLE_NONE], 0, OBSTACLE_NONE};
    for (enum obstacle obstacle = OBSTACLE_NONE + 1; obstacle < OBSTACLE_COUNT; obstacle++) {
        unsigned count = listing.by_obstacle[obstacle];
        coverage.skipped += count;
        if (count > (coverage.obstacle ? listing.by_obstacle[coverage.obstacle] : 0))
            coverage.obstacle = obstacle;
    }
    return coverage;
}

void coverage_start(void)
{
    bytes_zero(&frames, sizeof frames);
}

void coverage_free(void)
{
    vector_free(&frames);
}
