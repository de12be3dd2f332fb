/* What /proc says about a running process. */
#ifndef CLIENT_COMMANDS_DOCTOR_PATIENT_H
#define CLIENT_COMMANDS_DOCTOR_PATIENT_H

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct patient {
    pid_t pid; /* the process's, even if a thread's id was given */
    pid_t parent;
    uid_t uid; /* effective */
    char state;
    bool seccomp;
    char name[64];
    char unit[256]; /* its systemd service, or "" */
    bool user_unit;

    bool readable; /* else the rest is unknown */
    char executable[PATH_MAX];
    struct buffer environment; /* as it was started, unless it has written over it */
    bool maps_agent;
    bool has_sender; /* the agent's thread */
    bool secure;     /* it gained privileges when it started */
    bool contained;  /* it has another pid namespace or another root */
};

#define AUTO_PATIENT __attribute__((cleanup(patient_free)))

/* Fills a zeroed structure; free it either way. */
bool patient_read(struct patient *patient, pid_t pid, struct error *error);
void patient_free(struct patient *patient);

/* NULL if it is unset or empty. */
const char *patient_variable(const struct patient *patient, const char *name);

/* stat for a path as the process sees it. */
bool patient_stat(const struct patient *patient, const char *path, struct stat *status);

/* Whether `its_path`, as the process sees it, is the file that we see at `our_path`. */
bool patient_sees(const struct patient *patient, const char *its_path, const char *our_path);

#endif
