/* The rule for where the daemon's sockets are. Safe everywhere, the agent included. */
#ifndef COMMON_SOCKET_DIR_H
#define COMMON_SOCKET_DIR_H

#include <stdbool.h>
#include <stdint.h>

#define SOCKET_DIR_VARIABLE "GPROFD_SOCKET_DIR"
#define SYSTEM_SOCKET_DIR "/run/gprofd"
#define USER_SOCKET_DIR_PREFIX "/tmp/gprofd-"
#define AGENT_SOCKET_NAME "agent.sock"
#define CONTROL_SOCKET_NAME "control.sock"
#define LOCK_FILE_NAME "gprofd.lock" /* not empty while its holder is starting or stopping */
#define LOG_FILE_NAME "gprofd.log"   /* of a daemon that gprofctl started */

struct user_socket_dir {
    char path[sizeof USER_SOCKET_DIR_PREFIX "4294967295"];
};

/* `chosen` unless it is NULL or empty, else SYSTEM_SOCKET_DIR if that exists, else the user's own,
 * which is written to `own`. */
static inline const char *socket_dir_choose(const char *chosen, bool system_dir_exists,
                                            uint32_t uid, struct user_socket_dir *own)
{
    if (chosen && *chosen)
        return chosen;
    if (system_dir_exists)
        return SYSTEM_SOCKET_DIR;
    char *next = own->path;
    for (const char *prefix = USER_SOCKET_DIR_PREFIX; *prefix; prefix++)
        *next++ = *prefix;
    uint32_t place = 1;
    while (uid / place >= 10)
        place *= 10;
    for (; place; place /= 10)
        *next++ = (char)('0' + uid / place % 10);
    *next = '\0';
    return own->path;
}

#endif
