/* Takes bytes, and the descriptors in SCM_RIGHTS. */
#include "daemon/base/receive.h"

#include <sys/socket.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "lib/base/reader.h"

static void keep_files(struct cmsghdr *rights, int *files, size_t *count, size_t most)
{
    struct reader in = reader_of(CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    for (int file; in.left >= sizeof file;) {
        reader_copy(&in, &file, sizeof file);
        if (*count < most)
            files[(*count)++] = file;
        else
            close(file);
    }
}

ssize_t receive_with_files(int fd, void *bytes, size_t size, int *files, size_t *count, size_t most)
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(MAX_QUEUED_FILES * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = room,
                             .msg_controllen = sizeof room};
    ssize_t received = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    for (struct cmsghdr *control = received > 0 ? CMSG_FIRSTHDR(&message) : NULL; control;
         control = CMSG_NXTHDR(&message, control))
        if (control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS)
            keep_files(control, files, count, most);
    return received;
}
