/* Usage: under_uprobes OFFSETS PROGRAM [ARG...]
 *
 * Runs the program with a uprobe, for this process alone, at each hexadecimal file offset that is
 * listed in OFFSETS. The probes do nothing, so no tool that counts with them can cost less. It
 * needs root and Linux 6.6. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than the headers that this must build with. */
enum { ATTACH_UPROBE_MULTI = 48, MOST_PROBES = 1 << 20 };

struct link_request {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, probe_flags, pid, padding;
};

static long load_empty_program(void)
{
    static const struct bpf_insn steps[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                            {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_KPROBE;
    request.expected_attach_type = ATTACH_UPROBE_MULTI;
    request.insns = (uintptr_t)steps;
    request.insn_cnt = sizeof steps / sizeof *steps;
    request.license = (uintptr_t) "";
    return syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

int main(int argc, char **argv)
{
    static uint64_t offsets[MOST_PROBES];
    FILE *list = argc > 2 ? fopen(argv[1], "re") : NULL;
    if (!list)
        return 2;
    struct link_request request = {.attach_type = ATTACH_UPROBE_MULTI,
                                   .path = (uintptr_t)argv[2],
                                   .offsets = (uintptr_t)offsets,
                                   .pid = (uint32_t)getpid()};
    for (char line[32]; request.count < MOST_PROBES && fgets(line, sizeof line, list);)
        offsets[request.count++] = strtoumax(line, NULL, 16);
    fclose(list);
    long program = load_empty_program();
    request.program = (uint32_t)program;
    long link = program < 0 ? -1 : syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
    if (link >= 0 && fcntl((int)link, F_SETFD, 0) == 0)
        execv(argv[2], argv + 2);
    perror(link < 0 ? "bpf" : argv[2]);
    return 1;
}
