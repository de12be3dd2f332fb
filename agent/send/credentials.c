/* Reads credentials on a host thread, and adopts them in the sender. */
#include "agent/send/credentials.h"

#include <linux/capability.h>
#include <sys/prctl.h>

enum { REAL, EFFECTIVE, SAVED, ID_COUNT };

struct credentials {
    size_t size;
    uint32_t uids[ID_COUNT];
    uint32_t gids[ID_COUNT];
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    size_t group_count;
    uint32_t groups[];
};

static long capability_call(long number, const struct __user_cap_data_struct *capabilities)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    return sys_call(number, &header, capabilities);
}

struct credentials *credentials_read(void)
{
    long count = sys_call(SYS_getgroups, 0, NULL);
    size_t size = sizeof(struct credentials) + (size_t)GREATER(count, 0) * sizeof(uint32_t);
    struct credentials *own = sys_map(size);
    if (!own)
        return NULL;
    own->size = size;
    own->group_count = (size_t)count;
    if (count < 0 || (count && sys_call(SYS_getgroups, count, own->groups) != count) ||
        sys_call(SYS_getresuid, &own->uids[REAL], &own->uids[EFFECTIVE], &own->uids[SAVED]) < 0 ||
        sys_call(SYS_getresgid, &own->gids[REAL], &own->gids[EFFECTIVE], &own->gids[SAVED]) < 0 ||
        capability_call(SYS_capget, own->capabilities) < 0) {
        credentials_free(own);
        return NULL;
    }
    return own;
}

void credentials_free(struct credentials *credentials)
{
    if (credentials)
        sys_unmap(credentials, credentials->size);
}

static bool have_same_groups(const struct credentials *a, const struct credentials *b)
{
    return a->group_count == b->group_count &&
           bytes_equal(a->groups, b->groups, a->group_count * sizeof *a->groups);
}

static bool set_ids(long number, const uint32_t own[ID_COUNT], const uint32_t wanted[ID_COUNT])
{
    return bytes_equal(own, wanted, ID_COUNT * sizeof *own) ||
           sys_call(number, wanted[REAL], wanted[EFFECTIVE], wanted[SAVED]) == 0;
}

/* Using every permitted capability lets one order of calls both gain and drop privilege. Only what
 * differs is set, since a sandbox may forbid the rest. */
static bool change(struct credentials *own, const struct credentials *wanted)
{
    bool raised = false, keeps_any = false;
    for (size_t i = 0; i < LENGTH_OF(own->capabilities); i++) {
        raised |= own->capabilities[i].effective != own->capabilities[i].permitted;
        keeps_any |= wanted->capabilities[i].permitted != 0;
        own->capabilities[i].effective = own->capabilities[i].permitted;
    }
    if (raised)
        capability_call(SYS_capset, own->capabilities);
    if (keeps_any)
        sys_call(SYS_prctl, PR_SET_KEEPCAPS, 1);
    if (!have_same_groups(own, wanted) &&
        sys_call(SYS_setgroups, wanted->group_count, wanted->groups) < 0)
        return false;
    if (!set_ids(SYS_setresgid, own->gids, wanted->gids) ||
        !set_ids(SYS_setresuid, own->uids, wanted->uids) ||
        capability_call(SYS_capget, own->capabilities) < 0)
        return false;
    return bytes_equal(own->capabilities, wanted->capabilities, sizeof own->capabilities) ||
           capability_call(SYS_capset, wanted->capabilities) == 0;
}

bool credentials_adopt(const struct credentials *wanted)
{
    struct credentials *own = credentials_read();
    bool adopted = own && ((own->size == wanted->size && bytes_equal(own, wanted, own->size)) ||
                           change(own, wanted));
    credentials_free(own);
    return adopted;
}
