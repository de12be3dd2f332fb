/* The saved-profile format: one symbolized profile, compressed and checksummed.
 * docs/saved-files.md gives the layout. */
#ifndef LIB_SAVED_SAVED_H
#define LIB_SAVED_SAVED_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* Appends the file's bytes. */
bool saved_encode(struct buffer *out, const struct profile *profile, struct error *error);

/* The caller frees the profile. Every id in it has been checked, so the bytes may be anyone's.
 * `name` says in an error where they came from. */
struct profile *saved_decode(const void *bytes, size_t size, const char *name, struct error *error);

struct profile *saved_read(const char *path, struct error *error);

#endif
