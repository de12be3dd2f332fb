/* The envelope of a saved file: a header, the compressed body, and a checksum of both. */
#include "lib/saved/saved.h"

#include <endian.h>
#include <zlib.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/saved/body.h"

/* The first byte and the line ends show a transfer that took the file for text. */
#define SAVED_MAGIC "\x89gprofd\r\n\x1a\n"
#define GMON_MAGIC "gmon"

enum {
    SAVED_VERSION = 1,
    MAX_BODY_SIZE = 512 << 20,
    MAX_DEFLATE_RATIO = 1032,
};

/* Little-endian. */
struct saved_header {
    char magic[sizeof SAVED_MAGIC];
    uint32_t version;
    uint32_t body_size;
    uint32_t compressed_size;
};

static uint32_t checksum(const void *bytes, size_t size)
{
    return htole32((uint32_t)crc32_z(0, bytes, size));
}

bool saved_encode(struct buffer *out, const struct profile *profile, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    saved_write_body(&body, profile);
    if (body.size > MAX_BODY_SIZE)
        return error_set(error, ERROR_LIMIT,
                         "the profile is larger than the limit of %d MiB: choose a shorter window",
                         MAX_BODY_SIZE >> 20);

    size_t start = out->size;
    uLongf compressed_size = compressBound(body.size);
    struct saved_header header = {SAVED_MAGIC, htole32(SAVED_VERSION), htole32(body.size), 0};
    Bytef *room = body.failed ? NULL : buffer_extend(out, sizeof header + compressed_size);
    if (!room || compress2(room + sizeof header, &compressed_size, (const Bytef *)body.data,
                           body.size, Z_BEST_SPEED) != Z_OK)
        return error_no_memory(error);
    header.compressed_size = htole32(compressed_size);
    memcpy(room, &header, sizeof header);
    uint32_t sum = checksum(room, sizeof header + compressed_size);
    buffer_truncate(out, start + sizeof header + compressed_size);
    buffer_append(out, &sum, sizeof sum);
    return !out->failed || error_no_memory(error);
}

static bool damaged(const char *name, const char *how, struct error *error)
{
    return error_set(error, ERROR_BAD_FILE, "%s is damaged: %s. Copy it or save it again", name,
                     how);
}

static bool check_magic(const char *bytes, size_t size, const char *name, struct error *error)
{
    if (!size)
        return error_set(error, ERROR_BAD_FILE, "%s is empty, so it is not a saved profile", name);
    if (!memcmp(bytes, SAVED_MAGIC, size < sizeof SAVED_MAGIC ? size : sizeof SAVED_MAGIC))
        return true;
    if (size >= strlen(GMON_MAGIC) && !memcmp(bytes, GMON_MAGIC, strlen(GMON_MAGIC)))
        return error_set(error, ERROR_BAD_FILE,
                         "%s is a gmon.out: read it with `gprofctl report EXECUTABLE %s`", name,
                         name);
    return error_set(error, ERROR_BAD_FILE,
                     "%s is not a profile from `gprofctl save` or `gprofctl run -o`", name);
}

static bool read_header(struct saved_header *header, const char *bytes, size_t size,
                        const char *name, struct error *error)
{
    if (!check_magic(bytes, size, name, error))
        return false;
    struct reader in = reader_of(bytes, size);
    reader_copy(&in, header, sizeof *header);
    header->version = le32toh(header->version);
    header->body_size = le32toh(header->body_size);
    header->compressed_size = le32toh(header->compressed_size);
    if (!in.failed && header->version != SAVED_VERSION)
        return error_set(error, ERROR_BAD_FILE,
                         "%s has format version %u, and this release reads version %d. Use a newer "
                         "gprofctl, unless the file is damaged",
                         name, header->version, SAVED_VERSION);

    uint32_t sum;
    reader_take(&in, header->compressed_size);
    reader_copy(&in, &sum, sizeof sum);
    if (in.failed)
        return damaged(name, "it is cut short", error);
    if (in.left)
        return damaged(name, "it has other bytes after its end", error);
    if (sum != checksum(bytes, size - sizeof sum))
        return damaged(name, "its checksum is wrong", error);
    if (header->body_size > MAX_BODY_SIZE ||
        header->body_size / MAX_DEFLATE_RATIO > header->compressed_size)
        return damaged(name, "it claims an impossible size", error);
    return true;
}

static bool decode_into(struct profile *profile, const char *bytes, size_t size, const char *name,
                        struct error *error)
{
    struct saved_header header;
    if (!read_header(&header, bytes, size, name, error))
        return false;
    AUTO_FREE Bytef *body = malloc((size_t)header.body_size + 1);
    if (!body || !profile)
        return error_no_memory(error);
    uLongf body_size = header.body_size;
    int result =
        uncompress(body, &body_size, (const Bytef *)bytes + sizeof header, header.compressed_size);
    if (result == Z_MEM_ERROR)
        return error_no_memory(error);
    if (result != Z_OK || body_size != header.body_size)
        return damaged(name, "it cannot be decompressed", error);

    struct reader in = reader_of(body, body_size);
    const char *wrong = saved_read_body(&in, profile);
    if (profile->failed)
        return error_no_memory(error);
    return !wrong || error_set(error, ERROR_BAD_FILE, "%s is damaged: there is a fault in its %s",
                               name, wrong);
}

struct profile *saved_decode(const void *bytes, size_t size, const char *name, struct error *error)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    return decode_into(profile, bytes, size, name, error) ? TAKE(profile) : NULL;
}

struct profile *saved_read(const char *path, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!file_read(&bytes, path, MAX_BODY_SIZE, error))
        return NULL;
    return saved_decode(bytes.data, bytes.size, path, error);
}
