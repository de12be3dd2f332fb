/* Sums the executable's samples and arcs over the whole run, and writes them. Runs in the sender.
 */
#include "agent/gmon/gmon_out.h"

#include <fcntl.h>

#include "agent/base/tally.h"
#include "agent/modules/modules.h"
#include "agent/settings/settings.h"
#include "common/gmon_writer.h"

enum { MOST_BYTES = 256 << 20 };

_Atomic bool gmon_wanted;

static struct {
    const struct module *executable;
    struct tally times;  /* address -> ns */
    struct tally arcs;   /* caller, callee -> count */
    struct tally blocks; /* address -> count */
    bool incomplete;
} totals;

struct output {
    int fd;
    int error;
};

static bool is_in_executable(uint64_t address)
{
    if (!totals.executable)
        totals.executable = modules_executable();
    return totals.executable && WIRE_ADDRESS_MODULE(address) == totals.executable->wire.id;
}

static void add(struct tally *tally, const uint64_t *key, size_t words, int64_t amount)
{
    struct tally_entry *entry = tally_get(tally, key, words, MOST_BYTES);
    if (entry)
        entry->values[0] += amount;
    totals.incomplete |= !entry;
}

void gmon_add_time(uint64_t leaf, int64_t ns)
{
    uint64_t address = WIRE_ADDRESS_OFFSET(leaf);
    if (gmon_wanted && is_in_executable(leaf))
        add(&totals.times, &address, 1, ns);
}

void gmon_add_arc(uint64_t caller, uint64_t callee, uint64_t count)
{
    if (!gmon_wanted || !is_in_executable(callee))
        return;
    /* gprof drops an arc from outside, so a callback's calls are shown as coming from _start. */
    uint64_t key[] = {is_in_executable(caller) ? WIRE_ADDRESS_OFFSET(caller)
                                               : totals.executable->entry - totals.executable->bias,
                      WIRE_ADDRESS_OFFSET(callee)};
    add(&totals.arcs, key, LENGTH_OF(key), (int64_t)count);
}

void gmon_add_block(uint64_t block, uint64_t count)
{
    uint64_t address = WIRE_ADDRESS_OFFSET(block);
    if (gmon_wanted && is_in_executable(block))
        add(&totals.blocks, &address, 1, (int64_t)count);
}

static void sort_by_address(struct gmon_sample *samples, size_t count)
{
    size_t gap = 1;
    while (gap < count / 3)
        gap = gap * 3 + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            struct gmon_sample moving = samples[i];
            size_t at = i;
            for (; at >= gap && samples[at - gap].address > moving.address; at -= gap)
                samples[at] = samples[at - gap];
            samples[at] = moving;
        }
    }
}

static void write_histogram(struct gmon_writer *writer, const struct module *executable)
{
    struct vector list = {0};
    TALLY_EACH (entry, &totals.times) {
        struct gmon_sample sample = {entry->key[0], (uint64_t)entry->values[0]};
        totals.incomplete |= !vector_append(&list, &sample, sizeof sample);
    }
    struct gmon_sample *samples = (void *)list.bytes;
    size_t count = list.size / sizeof *samples;
    sort_by_address(samples, count);

    /* Each rounding error passes to the next address, which is mostly in the same function. */
    uint64_t period = (uint64_t)settings_period_ns(), carried = period / 2;
    for (size_t i = 0; i < count; i++) {
        carried += samples[i].count;
        samples[i].count = carried / period;
        carried %= period;
    }
    gmon_write_histogram(writer, executable->text_start - executable->bias,
                         executable->text_end - executable->bias, settings[SETTING_RATE], samples,
                         count);
    vector_free(&list);
}

static bool write_all(void *context, const void *bytes, size_t size)
{
    struct output *output = context;
    output->error = sys_write_all(output->fd, bytes, size);
    return !output->error;
}

int gmon_save(const char *path)
{
    static struct gmon_writer writer;
    const struct module *executable = modules_executable();
    if (!executable)
        return -ENOEXEC;
    struct output output = {(int)sys_call(SYS_openat, AT_FDCWD, path,
                                          O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                                          0666),
                            0};
    if (output.fd < 0)
        return output.fd;
    gmon_write_begin(&writer, write_all, &output);
    write_histogram(&writer, executable);
    TALLY_EACH (entry, &totals.arcs)
        gmon_write_arc(&writer, entry->key[0], entry->key[1], (uint64_t)entry->values[0]);
    TALLY_EACH (entry, &totals.blocks)
        gmon_write_block(&writer, entry->key[0], (uint64_t)entry->values[0]);
    gmon_write_end(&writer);
    sys_close(output.fd);
    return output.error ? output.error : totals.incomplete ? -ENOMEM : 0;
}

void gmon_forget(void)
{
    bytes_zero(&totals, sizeof totals);
}

void gmon_free(void)
{
    tally_free(&totals.times);
    tally_free(&totals.arcs);
    tally_free(&totals.blocks);
}
