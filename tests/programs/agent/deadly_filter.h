/* A seccomp filter that kills the process for one system call. */
#ifndef TESTS_PROGRAMS_AGENT_DEADLY_FILTER_H
#define TESTS_PROGRAMS_AGENT_DEADLY_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>

/* Good until the next call. */
static inline const struct sock_fprog *deadly_filter(unsigned number)
{
    static struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    static const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    steps[1].k = number;
    return &filter;
}

#endif
