/* Writes each name's frame as it is first used in a batch. Runs in the sender. */
#include "agent/batch/batch_names.h"

#include "agent/base/tally.h"
#include "agent/modules/names.h"

enum { MOST_BYTES = 2 << 20 };

static struct {
    struct vector frames;
    struct tally written; /* address -> whether its name is in `frames` */
    uint32_t kinds;       /* a bit for each whose module is in `frames` */
} carried;

void batch_names_start(void)
{
    bytes_zero(&carried, sizeof carried);
}

void batch_names_free(void)
{
    vector_free(&carried.frames);
    tally_free(&carried.written);
}

static bool add_frame(enum wire_type type, const void *fixed, size_t size, const char *text)
{
    struct frame_writer writer = {&carried.frames, false};
    size_t mark = frame_begin(&writer, type, fixed, size);
    if (text)
        frame_add_text(&writer, text);
    frame_end(&writer, mark);
    return !writer.failed;
}

static bool add_module(uint32_t kind)
{
    struct wire_named_module module = {.id = kind, .kind = kind};
    if (!(carried.kinds >> kind & 1) && !add_frame(WIRE_NAMED_MODULE, &module, sizeof module, NULL))
        return false;
    carried.kinds |= 1U << kind;
    return true;
}

static bool add_name(uint64_t address)
{
    if (!add_module(WIRE_ADDRESS_MODULE(address)))
        return false;
    struct tally_entry *written =
        tally_get(&carried.written, &address, 1, carried.frames.size < MOST_BYTES ? MOST_BYTES : 0);
    if (!written || written->values[0])
        return written;
    const char *text = names_find(address);
    struct wire_name name = {.address = address};
    written->values[0] = text && add_frame(WIRE_NAME, &name, sizeof name, text);
    return written->values[0] || !text;
}

bool batch_names_add(const uint64_t *addresses, size_t count)
{
    bool added = true;
    for (size_t i = 0; i < count; i++)
        if (names_is_address(addresses[i]))
            added &= add_name(addresses[i]);
    return added;
}

bool batch_names_add_late(uint64_t reserved, uint64_t named)
{
    /* A blocked thread's stack is reported again and again with the addresses that it first had. */
    if (tally_get(&carried.written, &reserved, 1, 0))
        names_copy(reserved, named);
    struct wire_name name = {.address = reserved, .same_as = named};
    return carried.frames.size < MOST_BYTES / 2 && add_name(named) &&
           add_frame(WIRE_NAME, &name, sizeof name, "");
}

bool batch_names_is_empty(void)
{
    return !carried.frames.size;
}

void batch_names_write(struct frame_writer *writer)
{
    frame_add(writer, carried.frames.bytes, carried.frames.size);
}

void batch_names_clear(void)
{
    vector_consume(&carried.frames, carried.frames.size);
    tally_clear(&carried.written);
    carried.kinds = 0;
}
