/* Fills and frees parcels. */
#include "daemon/store/parcel.h"

/* What an almost empty parcel costs, with the first allocation of each array. */
enum { BASE_SIZE = 4096 };

struct parcel *parcel_new(void)
{
    struct parcel *parcel = calloc(1, sizeof *parcel);
    if (parcel) {
        parcel->references = 1;
        parcel->size = BASE_SIZE;
    }
    return parcel;
}

void parcel_release(struct parcel *parcel)
{
    if (!parcel || --parcel->references)
        return;
    ARRAY_FREE(&parcel->runs);
    ARRAY_FREE(&parcel->streams);
    ARRAY_FREE(&parcel->threads);
    ARRAY_FREE(&parcel->chunks);
    ARRAY_FREE(&parcel->modules);
    ARRAY_FREE(&parcel->slices);
    ARRAY_FREE(&parcel->closed_catalogs);
    ARRAY_FREE(&parcel->forgotten_streams);
    ARRAY_FREE(&parcel->forgotten_runs);
    pool_free(&parcel->kept);
    free(parcel);
}

static bool keep_bytes(struct parcel *parcel, const char **data, size_t size)
{
    size_t known = parcel ? parcel->kept.entries.count : 0;
    uint32_t id = parcel ? pool_intern(&parcel->kept, *data, size) : NO_ID;
    if (id == NO_ID)
        return false;
    *data = parcel->kept.entries.items[id].bytes;
    parcel->size += (id == known ? size : 0) + sizeof(struct run_row); /* no row is larger */
    return true;
}

bool parcel_keep_text(struct parcel *parcel, const char **text)
{
    return keep_bytes(parcel, text, strlen(*text));
}

bool parcel_add_run(struct parcel *parcel, struct run_row row)
{
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++)
        if (row.settings[id].text && !parcel_keep_text(parcel, &row.settings[id].text))
            return false;
    return parcel_keep_text(parcel, &row.name) &&
           keep_bytes(parcel, &row.labels.data, row.labels.size) && ARRAY_PUSH(&parcel->runs, row);
}

bool parcel_add_stream(struct parcel *parcel, struct stream_row row)
{
    return parcel_keep_text(parcel, &row.executable) && ARRAY_PUSH(&parcel->streams, row);
}

bool parcel_add_thread(struct parcel *parcel, struct thread_row row)
{
    return parcel_keep_text(parcel, &row.executable) && parcel_keep_text(parcel, &row.title) &&
           ARRAY_PUSH(&parcel->threads, row);
}

bool parcel_add_chunk(struct parcel *parcel, struct chunk_row row)
{
    return keep_bytes(parcel, &row.data.data, row.data.size) && ARRAY_PUSH(&parcel->chunks, row);
}

bool parcel_add_slice(struct parcel *parcel, struct slice_row row)
{
    return keep_bytes(parcel, &row.data.data, row.data.size) && ARRAY_PUSH(&parcel->slices, row);
}

bool parcels_copy(struct parcels *copy, const struct parcels *parcels)
{
    if (!ARRAY_RESERVE(&copy->list, parcels->list.count))
        return false;
    ARRAY_EACH (parcel, &parcels->list) {
        (*parcel)->references++;
        copy->list.items[copy->list.count++] = *parcel;
    }
    return true;
}

void parcels_free(struct parcels *parcels)
{
    ARRAY_EACH (parcel, &parcels->list)
        parcel_release(*parcel);
    ARRAY_FREE(&parcels->list);
}
