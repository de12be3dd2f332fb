/* Reads credentials on a host thread, and adopts them in the sender. */
#include "agent/privileges/credentials.h"

#include <sys/prctl.h>

static struct credentials *_Atomic held;
static bool held_is_stale;

static bool set_capabilities(const struct __user_cap_data_struct *capabilities)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    return sys_call(SYS_capset, &header, capabilities) == 0;
}

bool credentials_read_capabilities(int tid, struct credentials *credentials)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    return sys_call(SYS_capget, &header, credentials->capabilities) == 0;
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
        sys_call(SYS_getresuid, &own->uids[ID_REAL], &own->uids[ID_EFFECTIVE],
                 &own->uids[ID_SAVED]) < 0 ||
        sys_call(SYS_getresgid, &own->gids[ID_REAL], &own->gids[ID_EFFECTIVE],
                 &own->gids[ID_SAVED]) < 0 ||
        !credentials_read_capabilities(0, own)) {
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

bool credentials_equal(const struct credentials *a, const struct credentials *b)
{
    return a->size == b->size && bytes_equal(a, b, a->size);
}

bool credentials_exceed_in_capabilities(const struct credentials *a, const struct credentials *b)
{
    for (size_t i = 0; i < LENGTH_OF(a->capabilities); i++)
        if (a->capabilities[i].permitted & ~b->capabilities[i].permitted)
            return true;
    return false;
}

static bool are_among(const uint32_t *ids, size_t count, const uint32_t *others, size_t other_count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < other_count && others[at] != ids[i])
            at++;
        if (at == other_count)
            return false;
    }
    return true;
}

bool credentials_exceed(const struct credentials *a, const struct credentials *b)
{
    uint32_t permitted = b->capabilities[0].permitted;
    bool has_uids =
        (permitted & CAP_TO_MASK(CAP_SETUID)) || are_among(a->uids, ID_COUNT, b->uids, ID_COUNT);
    bool has_gids = (permitted & CAP_TO_MASK(CAP_SETGID)) ||
                    (are_among(a->gids, ID_COUNT, b->gids, ID_COUNT) &&
                     are_among(a->groups, a->group_count, b->groups, b->group_count));
    return !has_uids || !has_gids || credentials_exceed_in_capabilities(a, b);
}

static bool have_same_groups(const struct credentials *a, const struct credentials *b)
{
    return a->group_count == b->group_count &&
           bytes_equal(a->groups, b->groups, a->group_count * sizeof *a->groups);
}

static bool set_ids(long number, const uint32_t own[ID_COUNT], const uint32_t wanted[ID_COUNT])
{
    return bytes_equal(own, wanted, ID_COUNT * sizeof *own) ||
           sys_call(number, wanted[ID_REAL], wanted[ID_EFFECTIVE], wanted[ID_SAVED]) == 0;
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
        set_capabilities(own->capabilities);
    if (keeps_any)
        sys_call(SYS_prctl, PR_SET_KEEPCAPS, 1);
    if (!have_same_groups(own, wanted) &&
        sys_call(SYS_setgroups, wanted->group_count, wanted->groups) < 0)
        return false;
    if (!set_ids(SYS_setresgid, own->gids, wanted->gids) ||
        !set_ids(SYS_setresuid, own->uids, wanted->uids) || !credentials_read_capabilities(0, own))
        return false;
    return bytes_equal(own->capabilities, wanted->capabilities, sizeof own->capabilities) ||
           set_capabilities(wanted->capabilities);
}

const struct credentials *credentials_held(void)
{
    if (!held || held_is_stale) {
        /* In this order, since the host may fork at any moment. */
        struct credentials *old = held;
        held = credentials_read();
        credentials_free(old);
        held_is_stale = false;
    }
    return held;
}

void credentials_forget_held(void)
{
    held_is_stale = true;
}

bool credentials_adopt(const struct credentials *wanted)
{
    struct credentials *own = credentials_read();
    bool adopted = own && (credentials_equal(own, wanted) || change(own, wanted));
    credentials_free(own);
    credentials_forget_held();
    return adopted;
}
