/* The files under STATE/modules. Any thread may call.
 *
 * A copy is named OWNER-NUMBER, and each owner has a content once. A module's files are symbolic
 * links named KEY.ROLE. A link is made only to a copy that is whole and on the disk, so whatever a
 * crash leaves behind is either right or unreferenced. */
#ifndef DAEMON_MODULES_COPIES_H
#define DAEMON_MODULES_COPIES_H

#include <sys/types.h>

#include "daemon/modules/module_store.h"
#include "lib/profile/profile.h"
#include "lib/symbols/elf/module_files.h"

/* The owner of the system's debug files, which all may read. It has a quarter of a user's quota. */
#define COPIES_SYSTEM_OWNER ((uid_t)-1)

struct copies;

/* Clears away what a crash left, and lists the modules that have files, some more than once. */
struct copies *copies_open(const char *state_dir, uint64_t owner_quota, struct module_keys *keys,
                           struct error *error);
void copies_close(struct copies *copies);

/* Makes a regular file the module's, in place of any that it had in that role. Blocks.
 * ERROR_BAD_FILE means that the file changed or cannot be read; any other failure may pass. */
bool copies_keep(struct copies *copies, const struct module_key *key, enum module_role role,
                 uid_t owner, int fd, struct error *error);

/* Forgets the files that someone has deleted or cut short, and takes up a directory that has taken
 * its own's place. Appends the modules whose files may have changed. */
void copies_review(struct copies *copies, struct module_keys *keys);

bool copies_has(struct copies *copies, const struct module_key *key, enum module_role role);

/* For a file that it has: a descriptor, or -1 and errno. */
int copies_read(struct copies *copies, const struct module_key *key, enum module_role role);

/* Removes a module's links, quickly. copies_collect then removes unused copies, and blocks. */
void copies_forget(struct copies *copies, const struct module_key *key);
void copies_collect(struct copies *copies);

uint64_t copies_size(struct copies *copies);
uint64_t copies_owner_size(struct copies *copies, uid_t owner);

/* What a file of that size takes on disk. */
uint64_t copies_on_disk(uint64_t size);

#endif
