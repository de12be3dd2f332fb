/* Keeps the sender's credentials those of its host. The kernel keeps them per thread, and glibc
 * does not know the sender, so a host that drops root would otherwise leave a thread that has it.
 */
#ifndef AGENT_PRIVILEGES_CREDENTIALS_H
#define AGENT_PRIVILEGES_CREDENTIALS_H

#include <linux/capability.h>

#include "agent/base/sys.h"

enum { ID_REAL, ID_EFFECTIVE, ID_SAVED, ID_COUNT };

struct credentials {
    size_t size; /* with the groups */
    uint32_t uids[ID_COUNT];
    uint32_t gids[ID_COUNT];
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    size_t group_count;
    uint32_t groups[];
};

/* The calling thread's, or NULL. */
struct credentials *credentials_read(void);
void credentials_free(struct credentials *credentials);

/* Fills in only the capabilities, of any thread. 0 is the caller. */
bool credentials_read_capabilities(int tid, struct credentials *credentials);

bool credentials_equal(const struct credentials *a, const struct credentials *b);

/* Whether `a` has a permitted capability that `b` lacks. */
bool credentials_exceed_in_capabilities(const struct credentials *a, const struct credentials *b);

/* Whether `a` has any id or capability that a holder of `b` could not take. */
bool credentials_exceed(const struct credentials *a, const struct credentials *b);

/* Sender. Its own, or NULL; good until either of the next two is called. */
const struct credentials *credentials_held(void);

/* Sender, when it starts. */
void credentials_forget_held(void);

/* Sender. Makes them its own. False if that could not be done in full. */
bool credentials_adopt(const struct credentials *wanted);

#endif
