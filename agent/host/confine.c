/* Follows the host into other users and namespaces. Runs on host threads. */
#include "agent/host/confine.h"

#include <grp.h>
#include <sched.h>
#include <unistd.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/loop/sender.h"
#include "agent/privileges/credentials.h"

int capset(void *header, const void *data);

void confine_follow_credentials(void)
{
    if (!agent_is_active())
        return;
    struct credentials *credentials = credentials_read();
    int result = credentials
                     ? sender_request(REQUEST_CREDENTIALS, (uintptr_t)credentials, REQUEST_LIMIT_MS)
                     : -ENOMEM;
    if (result != -ETIMEDOUT)
        credentials_free(credentials);

    /* A new sender is born with this thread's. */
    if (result < 0) {
        sender_suspend();
        sender_resume();
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define FOLLOW(name, parameters, arguments)                                                        \
    WRAP(name);                                                                                    \
    int WRAPPER(name) parameters                                                                   \
    {                                                                                              \
        int result = REAL(name) arguments;                                                         \
        if (result == 0)                                                                           \
            confine_follow_credentials();                                                          \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FOLLOW(setuid, (uid_t id), (id))
FOLLOW(setgid, (gid_t id), (id))
FOLLOW(seteuid, (uid_t id), (id))
FOLLOW(setegid, (gid_t id), (id))
FOLLOW(setreuid, (uid_t real, uid_t effective), (real, effective))
FOLLOW(setregid, (gid_t real, gid_t effective), (real, effective))
FOLLOW(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
FOLLOW(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
FOLLOW(setgroups, (size_t count, const gid_t *groups), (count, groups))
FOLLOW(capset, (void *header, const void *data), (header, data))

/* In a static link it calls our setgroups, and naming it would bring in the name service. */
#ifndef AGENT_STATIC
FOLLOW(initgroups, (const char *user, gid_t group), (user, group))
#endif

/* Some of these fail in a threaded process. The others would leave the sender behind, with the old
 * root directory. */
bool confine_unshare_needs_one_thread(long flags)
{
    long shared = CLONE_NEWUSER | CLONE_THREAD | CLONE_VM | CLONE_SIGHAND | CLONE_FS | CLONE_NEWNS;
    return (flags & shared) && agent_is_active();
}

bool confine_setns_needs_one_thread(long type)
{
    long harmless = CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWCGROUP | CLONE_NEWPID;
    return (!type || (type & ~harmless)) && agent_is_active();
}

WRAP(unshare);
WRAP(setns);

int WRAPPER(unshare)(int flags)
{
    if (!confine_unshare_needs_one_thread(flags))
        return REAL(unshare)(flags);
    sender_suspend();
    int result = REAL(unshare)(flags);
    sender_resume();
    return result;
}

int WRAPPER(setns)(int fd, int type)
{
    if (!confine_setns_needs_one_thread(type))
        return REAL(setns)(fd, type);
    sender_suspend();
    int result = REAL(setns)(fd, type);
    sender_resume();
    return result;
}
