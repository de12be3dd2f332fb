/* Lends sockets and files to the daemon, over agent.sock. */
#include "client/attach/route.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "client/connection/connection.h"
#include "client/trace/tracee.h"
#include "common/build_id.h"
#include "lib/base/cleanup.h"

enum { ANSWER_TIMEOUT_SECONDS = 10, LISTEN_BACKLOG = 4096, OVERFLOW_UID = 65534 };

struct lender {
    struct route *route;
    const struct target *target;
    struct socket_dir sockets;
    struct wire_loan loan;
    int connection;
};

static void lender_close(struct lender *lender)
{
    cleanup_close(&lender->connection);
}

static bool connect_to_daemon(struct lender *lender, struct error *error)
{
    struct sockaddr_un address = socket_dir_address(&lender->sockets, AGENT_SOCKET_NAME);
    struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_SECONDS};
    int fd = lender->connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return error_set(error, ERROR_FAILED, "cannot connect to %s: %s", address.sun_path,
                         strerror(errno));
    return socket_dir_check(&lender->sockets, connection_peer(fd).uid, error);
}

/* Returns 0 or an errno, which is ENOSYS from a daemon that takes no loans. */
static int lend(const struct lender *lender, enum wire_type type, int fd)
{
    struct {
        struct wire_frame header;
        struct wire_loan loan;
    } frame = {{sizeof frame.loan, type, sizeof frame.loan}, lender->loan};
    struct {
        struct wire_frame header;
        struct wire_done done;
    } answer;
    if (connection_send_with_file(lender->connection, &frame, sizeof frame, fd) != sizeof frame ||
        recv(lender->connection, &answer, sizeof answer, MSG_WAITALL) != sizeof answer)
        return errno == EAGAIN ? ETIMEDOUT : ENOSYS;
    return answer.done.error;
}

static bool enter_namespace(const struct process *process, const char *name, int kind)
{
    AUTO_CLOSE int fd = openat(process->view, name, O_RDONLY | O_CLOEXEC);
    return setns(fd, kind) == 0;
}

/* The owner of a rootless container has the right only inside its user namespace. */
static bool enter_network(const struct process *process)
{
    return process_shares_namespace(process, "net") ||
           enter_namespace(process, "ns/net", CLONE_NEWNET) ||
           (enter_namespace(process, "ns/user", CLONE_NEWUSER) &&
            enter_namespace(process, "ns/net", CLONE_NEWNET));
}

/* In a child. If the name is taken, an earlier process of this run has brought it there. */
static bool lend_socket(void *context, struct error *error)
{
    const struct lender *lender = context;
    if (!enter_network(&lender->target->process))
        return target_refuse(lender->target, error, ERROR_DENIED,
                             "it cannot see %s, and entering its network namespace takes "
                             "CAP_SYS_ADMIN. Attach as root on the host, or mount that directory "
                             "into it",
                             lender->sockets.path);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                          WIRE_ABSTRACT_PREFIX "%s", lender->route->directory);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure =
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, LISTEN_BACKLOG) != 0
            ? errno
            : lend(lender, WIRE_LEND_SOCKET, fd);
    return !failure || failure == EADDRINUSE ||
           target_refuse(lender->target, error, ERROR_FAILED,
                         "it cannot see %s, and the daemon cannot listen where it is: %s",
                         lender->sockets.path,
                         failure == ENOSYS ? "that is of an older version, so restart it"
                                           : strerror(failure));
}

/* An agent that cannot follow the path tries the abstract socket, which is the namespace's own. */
static bool reaches_daemon(const struct lender *lender)
{
    const struct process *process = &lender->target->process;
    struct sockaddr_un address = socket_dir_address(&lender->sockets, AGENT_SOCKET_NAME);
    bool shares_network = process_shares_namespace(process, "net");
    if (process_shares_file(process, address.sun_path))
        return shares_network || lender->sockets.is_system;
    AUTO_CLOSE int other = process_resolve(process->view, address.sun_path);
    return shares_network && other < 0;
}

/* Each line maps a range of its users to ours: ITS OURS LENGTH. */
static uid_t as_it_knows(const struct process *process, uid_t user)
{
    AUTO_BUFFER struct buffer map = {0};
    if (process_shares_namespace(process, "user") ||
        !process_read_file(process->view, &map, "uid_map"))
        return user;
    for (char *rest = map.data; rest && *rest; rest += strcspn(rest, "\n"), rest += *rest != 0) {
        unsigned long its = strtoul(rest, &rest, 10), ours = strtoul(rest, &rest, 10);
        if (user - ours < strtoul(rest, &rest, 10))
            return (uid_t)(its + user - ours);
    }
    return process_read_file(AT_FDCWD, &map, "/proc/sys/kernel/overflowuid")
               ? (uid_t)strtoul(buffer_text(&map), NULL, 10)
               : OVERFLOW_UID;
}

static bool find_socket(struct lender *lender, struct error *error)
{
    struct route *route = lender->route;
    route->has_lent_socket = !reaches_daemon(lender);
    route->listener =
        as_it_knows(&lender->target->process,
                    route->has_lent_socket ? geteuid() : connection_peer(lender->connection).uid);
    if (!route->has_lent_socket) {
        memcpy(route->directory, lender->sockets.path, sizeof route->directory);
        return true;
    }
    /* No directory can have this name. Anyone there can read it, so it is not the token. */
    snprintf(route->directory, sizeof route->directory, "/dev/null/%08lx",
             crc32(0, lender->loan.token, sizeof lender->loan.token));
    return tracer_run(lend_socket, lender, route, 0, error);
}

static bool is_open_to_all(const struct process *process, const struct image_mapping *mapping)
{
    struct stat file;
    AUTO_CLOSE int fd = process_resolve(process->view, mapping->path);
    if (fd < 0 || fstat(fd, &file) != 0 || file.st_ino != mapping->inode ||
        !(file.st_mode & S_IROTH))
        return false;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", mapping->path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        AUTO_CLOSE int above = process_resolve(process->view, folder);
        if (fstat(above, &file) != 0 || !(file.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

/* Only the kernel's links are followed, never the process's paths. The first needs privilege. */
static int open_mapped(const struct process *process, const struct image_mapping *mapping,
                       struct stat *file)
{
    char name[64];
    snprintf(name, sizeof name, "map_files/%lx-%lx", mapping->start, mapping->end);
    AUTO_CLOSE int link = openat(process->directory, name, O_PATH | O_CLOEXEC);
    bool is_exact = link >= 0;
    if (!is_exact)
        link = openat(process->view, "exe", O_PATH | O_CLOEXEC);
    if (fstat(link, file) != 0 || !S_ISREG(file->st_mode) ||
        (!is_exact && file->st_ino != mapping->inode))
        return -1;
    snprintf(name, sizeof name, "/proc/self/fd/%d", link);
    return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void read_build_id(struct wire_module *wire, const struct image *image,
                          const struct image_module *module)
{
    _Alignas(Elf64_Nhdr) char notes[BUILD_ID_MOST_NOTE_BYTES];
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        size_t size = segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes;
        if (segment->p_type == PT_NOTE &&
            image_load(image, notes, module->bias + segment->p_vaddr, size))
            build_id_find(wire, notes, size, segment->p_align);
    }
}

/* A module that cannot be lent costs only its names, and reports say so. */
static bool lend_file(struct lender *lender, const struct image_module *module)
{
    const struct target *target = lender->target;
    struct stat file;
    if (module->header->path[0] != '/' || is_open_to_all(&target->process, module->header))
        return true;
    AUTO_CLOSE int fd = open_mapped(&target->process, module->header, &file);
    if (fd < 0)
        return true;
    struct wire_module *wire = &lender->loan.module;
    *wire =
        (struct wire_module){.device = file.st_dev,
                             .inode = file.st_ino,
                             .file_size = (uint64_t)file.st_size,
                             .modified_ns = file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec};
    read_build_id(wire, &target->image, module);
    return lend(lender, WIRE_LEND_FILE, fd) == 0 &&
           ARRAY_PUSH(&lender->route->files,
                      (struct attach_file){module->header->start, wire->device, wire->inode,
                                           wire->file_size, wire->modified_ns});
}

bool route_prepare(struct route *route, const struct target *target,
                   const uint8_t token[WIRE_ID_SIZE], struct error *error)
{
    CLEANUP(lender_close)
    struct lender lender = {.route = route, .target = target, .connection = -1};
    memcpy(lender.loan.token, token, sizeof lender.loan.token);
    if (!socket_dir_find(&lender.sockets, NULL, error) || !connect_to_daemon(&lender, error) ||
        !find_socket(&lender, error))
        return false;
    ARRAY_EACH (module, &target->image.modules)
        if (!lend_file(&lender, module))
            break;
    return true;
}

void route_free(struct route *route)
{
    ARRAY_FREE(&route->files);
}
