/* Switches patchable function entries; patch_site.h draws one. Sender, or a host thread.
 *
 * gcc's switch is two one-byte NOPs, and a thread may be preempted between them. So each state
 * that another thread can see is valid code from both bytes, and every CPU has seen one state
 * before the next is written. The padding is never cleared, as a thread may still return to it. */
#include "agent/sources/counts/patchable.h"

#include "agent/base/sys.h"

#ifdef __x86_64__

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>

#include "agent/sources/counts/arc_layout.h"
#include "agent/unwind/code_map.h"
#include "agent/unwind/memory.h"
#include "common/unwind/eh_frame.h"
#include "patch_site.h"

_Static_assert(PATCH_HOOK_OFFSET == SITE_RESUME + 1, "the hook must name the callee");

enum { PAGE = 4096, NOP = 0x90, SIZE_PREFIX = 0x66 };

/* Jump distances that are also harmless instructions: CMC reaches the call, and from behind an
 * endbr64 CLC reaches the relay. */
enum { CMC = 0xf5, CLC = 0xf8 };

typedef volatile uint8_t code_byte;

enum plan { LEAVE, SWITCH_ON, SWITCH_OFF };
enum page_state { PAGE_UNTOUCHED, PAGE_WAS_WRITABLE, PAGE_OPENED };

struct job {
    const struct patch_module *module;
    uintptr_t first_page;
    size_t page_count;
    uint8_t *plans; /* one for each site */
    uint8_t *pages; /* one for each page of text */
};

static code_byte *entry_of(const struct patch_module *module, size_t index)
{
    return (code_byte *)(module->sites[index] + SITE_PADDING);
}

static code_byte *switch_of(code_byte *entry)
{
    for (int i = 0; i < ENDBR64_SIZE; i++)
        if (entry[i] != (uint8_t)(ENDBR64 >> (8 * i)))
            return entry;
    return entry + ENDBR64_SIZE;
}

static bool is_prepared(code_byte *entry)
{
    uint16_t resume = entry[-SITE_RESUME] | entry[1 - SITE_RESUME] << 8;
    return entry[-SITE_PADDING] == NOP && entry[-SITE_CALL] == CALL &&
           resume == short_jump((uintptr_t)entry - SITE_RESUME,
                                (uintptr_t)switch_of(entry) + SWITCH_SIZE);
}

/* With other arguments to -fpatchable-function-entry, the same NOPs may be inside the function. */
static bool padding_is_run(struct memory *code, code_byte *entry)
{
    uintptr_t last = (uintptr_t)entry - 1, header;
    struct fde fde;
    return code_map_find(last, &header) && eh_frame_find(code, header, last, &fde);
}

static bool is_fresh(struct memory *code, code_byte *entry)
{
    code_byte *at = switch_of(entry);
    for (int i = 1; i <= SITE_PADDING; i++)
        if (entry[-i] != NOP)
            return false;
    return (at[0] == NOP || at[0] == SIZE_PREFIX) && at[1] == NOP && !padding_is_run(code, entry);
}

static bool lies_in_text(const struct patch_module *module, uintptr_t site)
{
    return site >= module->text_start && site < module->text_end &&
           module->text_end - site >= SITE_PADDING + SWITCH_SIZE;
}

/* Returns how many functions will be counted. */
static long make_plans(struct job *job, patch_filter *wanted, void *context, bool planned[])
{
    struct memory code;
    memory_open(&code, NULL);
    long counted = 0;
    for (size_t i = 0; i < job->module->site_count; i++) {
        if (!lies_in_text(job->module, job->module->sites[i]))
            continue;
        code_byte *entry = entry_of(job->module, i);
        bool prepared = is_prepared(entry);
        bool is_on = prepared && *switch_of(entry) == SHORT_JUMP;
        bool wants = wanted((uintptr_t)entry, context) && (prepared || is_fresh(&code, entry));
        job->plans[i] = wants == is_on ? LEAVE : wants ? SWITCH_ON : SWITCH_OFF;
        planned[job->plans[i]] = true;
        counted += wants;
    }
    return counted;
}

/* Has the kernel add zero to a word, which fails on a page that cannot be written. */
static bool is_writable(uintptr_t page)
{
    uint32_t nobody = 0;
    return sys_call(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                    FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static void mark_page(struct job *job, code_byte *at)
{
    size_t page = ((uintptr_t)at - job->first_page) / PAGE;
    if (job->pages[page] == PAGE_UNTOUCHED)
        job->pages[page] =
            is_writable(job->first_page + page * PAGE) ? PAGE_WAS_WRITABLE : PAGE_OPENED;
}

/* A program that made its own code writable keeps it so. Returns the first error. */
static long protect_pages(const struct job *job, int protection)
{
    long failure = 0;
    for (size_t start = 0, end = 0; start < job->page_count; start = end + 1) {
        for (end = start; end < job->page_count && job->pages[end] == PAGE_OPENED;)
            end++;
        long result = end == start ? 0
                                   : sys_call(SYS_mprotect, job->first_page + start * PAGE,
                                              (end - start) * PAGE, protection);
        failure = failure ? failure : result;
    }
    return failure;
}

static long open_pages(struct job *job)
{
    for (size_t i = 0; i < job->module->site_count; i++) {
        if (job->plans[i] != LEAVE) {
            mark_page(job, entry_of(job->module, i) - SITE_ORIGINAL);
            mark_page(job, switch_of(entry_of(job->module, i)) + 1);
        }
    }
    return protect_pages(job, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static bool is_in_reach(const struct patch_module *module, uintptr_t target)
{
    int64_t from_start = (int64_t)(target - module->text_start);
    int64_t from_end = (int64_t)(target - module->text_end);
    return from_start == (int32_t)from_start && from_end == (int32_t)from_end;
}

static uint8_t *map_page_at(uintptr_t address)
{
    long page = sys_call(SYS_mmap, address, PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page < 0 ? NULL : (uint8_t *)page;
}

/* Below the module if it can be, since the heap grows upwards from an executable. */
static uint8_t *map_page_near(const struct patch_module *module)
{
    enum { STRIDE = 1 << 20, STRIDES = 2047 };
    uintptr_t start = module->text_start & -(uintptr_t)PAGE;
    for (uintptr_t i = 1; i <= 2 * (uintptr_t)STRIDES; i++) {
        uintptr_t hint = i <= STRIDES ? start - i * STRIDE : start + (2 * STRIDES + 1 - i) * STRIDE;
        if (!is_in_reach(module, hint) || (intptr_t)hint < STRIDE)
            continue;
        uint8_t *page = map_page_at(hint);
        if (!page || is_in_reach(module, (uintptr_t)page))
            return page;
        sys_unmap(page, PAGE);
    }
    return NULL;
}

static long make_trampoline(struct patch_module *module)
{
    const uint16_t jump = JUMP_THROUGH_RIP;
    const uintptr_t hook = (uintptr_t)patch_hook;
    if (module->trampoline || is_in_reach(module, hook))
        return 0;
    uint8_t *page = map_page_near(module);
    if (!page)
        return -ENOMEM;
    bytes_copy(page, &jump, sizeof(jump));
    bytes_copy(page + TRAMPOLINE_JUMP_SIZE, &hook, sizeof(hook));
    long result = sys_call(SYS_mprotect, page, PAGE, PROT_READ | PROT_EXEC);
    if (result < 0)
        sys_unmap(page, PAGE);
    else
        module->trampoline = page;
    return result;
}

static void write_number(code_byte *at, uint32_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> (8 * i));
}

static void prepare(code_byte *entry, uintptr_t hook)
{
    uintptr_t address = (uintptr_t)entry, resume = (uintptr_t)switch_of(entry) + SWITCH_SIZE;
    entry[-SITE_ORIGINAL] = *switch_of(entry);
    entry[-SITE_CALL] = CALL;
    write_number(entry - SITE_CALL + 1, (uint32_t)(hook - (address - SITE_RESUME)), CALL_SIZE - 1);
    write_number(entry - SITE_RELAY, short_jump(address - SITE_RELAY, address - SITE_CALL), 2);
    write_number(entry - SITE_RESUME, short_jump(address - SITE_RESUME, resume), 2);
}

static void write_first_step(code_byte *entry, enum plan plan, uintptr_t hook)
{
    code_byte *at = switch_of(entry);
    if (plan == SWITCH_OFF) {
        at[0] = entry[-SITE_ORIGINAL];
        return;
    }
    if (!is_prepared(entry))
        prepare(entry, hook);
    at[1] = at == entry ? CMC : CLC;
}

static void write_second_step(code_byte *entry, enum plan plan)
{
    if (plan == SWITCH_OFF)
        switch_of(entry)[1] = NOP;
    else
        switch_of(entry)[0] = SHORT_JUMP;
}

static long synchronize_cpus(void)
{
    return sys_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

static void write_sites(const struct job *job)
{
    const struct patch_module *module = job->module;
    uintptr_t hook = module->trampoline ? (uintptr_t)module->trampoline : (uintptr_t)patch_hook;
    for (size_t i = 0; i < module->site_count; i++)
        if (job->plans[i] != LEAVE)
            write_first_step(entry_of(module, i), job->plans[i], hook);
    synchronize_cpus();
    for (size_t i = 0; i < module->site_count; i++)
        if (job->plans[i] != LEAVE)
            write_second_step(entry_of(module, i), job->plans[i]);
    synchronize_cpus();
}

static long carry_out(struct job *job, struct patch_module *module, bool needs_hook)
{
    if (sys_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) < 0)
        return -ENOTSUP;
    long result = open_pages(job);
    if (result == 0 && needs_hook)
        result = make_trampoline(module);
    if (result == 0)
        write_sites(job);
    protect_pages(job, PROT_READ | PROT_EXEC);
    return result;
}

long patch_apply(struct patch_module *module, patch_filter *wanted, void *context)
{
    if (!module->site_count || module->text_end <= module->text_start)
        return 0;
    struct job job = {.module = module, .first_page = module->text_start & -(uintptr_t)PAGE};
    job.page_count = (module->text_end - job.first_page + PAGE - 1) / PAGE;
    size_t size = module->site_count + job.page_count;
    job.plans = sys_map(size);
    if (!job.plans)
        return -ENOMEM;
    job.pages = job.plans + module->site_count;

    bool planned[SWITCH_OFF + 1] = {false};
    long counted = make_plans(&job, wanted, context, planned), result = 0;
    if (planned[SWITCH_ON] || planned[SWITCH_OFF])
        result = carry_out(&job, module, planned[SWITCH_ON]);
    sys_unmap(job.plans, size);
    return result < 0 ? result : counted;
}

void patch_release(struct patch_module *module)
{
    sys_unmap(module->trampoline, PAGE);
    module->trampoline = NULL;
}

#else

long patch_apply(struct patch_module *module, patch_filter *wanted, void *context)
{
    for (size_t i = 0; i < module->site_count; i++)
        if (wanted(module->sites[i], context))
            return -ENOTSUP;
    return 0;
}

void patch_release(struct patch_module *module)
{
    (void)module;
}

#endif
