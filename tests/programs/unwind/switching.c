/* Switches its own patchable entries, and a library's, while threads run through them. It is
 * linked with the patcher's sources. The first argument names a check, and the second the library,
 * which is patchable.c as this program's own copy is. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../require.h"
#include "agent/sources/counts/arc_layout.h"
#include "agent/sources/counts/patchable.h"
#include "patchable.h"
#include "watch.h"

enum { MODULE_COUNT = 2, THREAD_COUNT = 4, SWITCH_COUNT = 3000, PAGE = 4096 };

_Thread_local long hook_calls;
_Thread_local uintptr_t hook_return;

__asm__(".text; .globl patch_hook\n"
        "patch_hook: .cfi_startproc\n"
        "incq %fs:hook_calls@tpoff\n"
        "pushq (%rsp); .cfi_adjust_cfa_offset 8\n"
        "popq %fs:hook_return@tpoff; .cfi_adjust_cfa_offset -8\n"
        "ret; .cfi_endproc");

static const struct patchable *code[MODULE_COUNT];
static struct patch_module modules[MODULE_COUNT];

/* Twice the number of switches, plus one while a switch is under way. Counting starts off. */
static _Atomic long phase;

static bool all(uintptr_t function, void *on)
{
    return function && on;
}

static bool only(uintptr_t function, void *wanted)
{
    return function == (uintptr_t)wanted;
}

static void switch_all(bool on)
{
    for (int i = 0; i < MODULE_COUNT; i++)
        REQUIRE(patch_apply(&modules[i], all, on ? &on : NULL) == (on ? PATCHABLE_FUNCTIONS : 0));
}

static long count_one_round(void)
{
    long before = hook_calls;
    for (int i = 0; i < MODULE_COUNT; i++)
        REQUIRE(code[i]->outer(1, 2, 3, 4, 5, 0.5) == PATCHABLE_ANSWER);
    return hook_calls - before;
}

static void *run_through(void *unused)
{
    for (long before; (before = phase) < 2L * SWITCH_COUNT;) {
        long counted = count_one_round();
        if (phase == before && before % 2 == 0)
            REQUIRE(counted == (before % 4 ? MODULE_COUNT * PATCHABLE_CALLS : 0));
    }
    return unused;
}

static void stress(void)
{
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_through, NULL) == 0);
    for (int i = 0; i < SWITCH_COUNT; i++) {
        phase++;
        switch_all(i % 2 == 0);
        phase++;
        REQUIRE(count_one_round() == (i % 2 ? 0 : MODULE_COUNT * PATCHABLE_CALLS));
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}

static void choose(void)
{
    for (int i = 0; i < MODULE_COUNT; i++) {
        uint64_t before, after;
        memcpy(&before, (void *)code[i]->inner, sizeof(before));
        switch_all(true);
        switch_all(false);
        memcpy(&after, (void *)code[i]->inner, sizeof(after));
        REQUIRE(before == after);
        REQUIRE(patch_apply(&modules[i], only, (void *)code[i]->inner) == 1);
        REQUIRE(count_one_round() == PATCHABLE_CALLS - 1);
        REQUIRE(hook_return + PATCH_HOOK_OFFSET == (uintptr_t)code[i]->inner + 1);
    }
    REQUIRE(!modules[0].trampoline && modules[1].trampoline);
}

static void unwind(void)
{
    switch_all(true);
    watch_init((struct expectation){.like_backtrace = false});
    watch_anchor = (uintptr_t)__builtin_return_address(0);
    watch_closely();
    long counted = count_one_round();
    watch_stop();
    REQUIRE(counted == MODULE_COUNT * PATCHABLE_CALLS && watch_report() == 0);
}

/* As systemd's MemoryDenyWriteExecute does. */
static void forbid_making_code(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof(rules) / sizeof(*rules), rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void forbidden(void)
{
    static char before[PAGE];
    forbid_making_code();
    for (int i = 0; i < MODULE_COUNT; i++) {
        const char *page = (const char *)((uintptr_t)code[i]->inner & -(uintptr_t)PAGE);
        memcpy(before, page, PAGE);
        REQUIRE(patch_apply(&modules[i], all, before) == -EPERM);
        REQUIRE(patch_apply(&modules[i], all, NULL) == 0);
        REQUIRE(memcmp(before, page, PAGE) == 0 && !modules[i].trampoline);
    }
    REQUIRE(count_one_round() == 0);
}

static int count_writable_code(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    while (fgets(line, sizeof(line), maps))
        count += strstr(line, " rwxp ") != NULL;
    REQUIRE(fclose(maps) == 0);
    return count;
}

static void protection(void)
{
    switch_all(true);
    REQUIRE(count_writable_code() == 0);
    void *page = (void *)((uintptr_t)code[1]->inner & -(uintptr_t)PAGE);
    REQUIRE(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    switch_all(false);
    REQUIRE(count_writable_code() == 1);
}

static void foreign(void)
{
    REQUIRE(patch_apply(&modules[1], all, modules) == 0 && count_one_round() == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{"stress", stress},       {"choose", choose},         {"unwind", unwind},
                  {"forbidden", forbidden}, {"protection", protection}, {"foreign", foreign}};
    void *library = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
    REQUIRE(library);
    code[0] = &patchable;
    code[1] = dlsym(library, "patchable");
    for (int i = 0; i < MODULE_COUNT; i++) {
        modules[i].sites = code[i]->sites;
        modules[i].site_count = (size_t)(code[i]->sites_end - code[i]->sites);
        modules[i].text_start = (uintptr_t)code[i]->start;
        modules[i].text_end = (uintptr_t)code[i]->end;
    }
    for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++) {
        if (strcmp(argv[1], checks[i].name) == 0) {
            checks[i].run();
            return 0;
        }
    }
    return 2;
}
