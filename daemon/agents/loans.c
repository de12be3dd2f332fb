/* Checks who lends, and passes the descriptor on. */
#include "daemon/agents/loans.h"

#include <fcntl.h>

#include "lib/base/cleanup.h"

static int take_file(struct agent *lender, const struct wire_loan *loan, int *fd)
{
    if (loan->module.kind != MODULE_KIND_ELF || loan->module.image_size || !loan->module.inode ||
        loan->module.build_id_size > WIRE_MAX_BUILD_ID)
        return EINVAL;
    module_store_add(lender->agents->modules, &(struct module_offer){.owner = lender->peer.uid,
                                                                     .identity = &loan->module,
                                                                     .path = "",
                                                                     .file = take_fd(fd),
                                                                     .debug_file = -1});
    return 0;
}

static int socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

/* A lender that kept a copy could make our accept block, so it must be one who could stop us. */
static int take_socket(struct agent *lender, int64_t run, int *fd)
{
    struct connections *connections = lender->agents->connections;
    if (lender->peer.uid != 0 && lender->peer.uid != geteuid())
        return EPERM;
    if (socket_option(*fd, SO_DOMAIN) != AF_UNIX || socket_option(*fd, SO_TYPE) != SOCK_STREAM ||
        socket_option(*fd, SO_ACCEPTCONN) != 1 || fcntl(*fd, F_SETFL, O_NONBLOCK) != 0)
        return EINVAL;
    return connections->listen_for_run(connections->context, take_fd(fd), run);
}

static int take(struct agent *lender, struct frame frame)
{
    struct wire_loan loan;
    struct random_id token;
    AUTO_CLOSE int fd = agent_take_file(lender);
    frame_structure(&frame, &loan, sizeof loan);
    memcpy(&token, loan.token, sizeof token);

    /* The token is not enough, since the profiled process holds that too. */
    const struct run *run = run_with_token(lender->agents->runs, &token);
    if (!run || run->row.owner != lender->peer.uid)
        return EACCES;
    if (fd < 0)
        return EBADF;
    return frame.type == WIRE_LEND_FILE ? take_file(lender, &loan, &fd)
                                        : take_socket(lender, run->row.id, &fd);
}

void loans_take(struct agent *lender, struct frame frame)
{
    struct wire_done done = {.error = take(lender, frame)};
    agent_send(lender, WIRE_DONE, &done, sizeof done, (struct bytes){0});
}
