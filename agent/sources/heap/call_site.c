/* Finds the site of a sampled call, by its stack and its labels. Runs in the hook.
 *
 * Samples are so far apart that each finds the caches cold, and costs what it touches. Most come
 * from a site that exists, and a digest of the stack finds that without the whole unwinder. */
#include "agent/sources/heap/call_site.h"

#include "agent/base/hook_section.h"
#include "agent/record/title.h"
#include "agent/unwind/digest.h"

_Static_assert(HANDLER_STACK_SIZE >= WIRE_MAX_DEPTH * sizeof(uint64_t) + 2UL * UNWIND_STACK_NEED,
               "a walk has room");

struct search {
    const struct heap_call *call;
    struct site_key key;
    struct site *site;
    char title[TITLE_SIZE]; /* is read once, as any thread may change it */
};

IN_HOOK static const uintptr_t *return_word(const struct heap_call *call)
{
    return (const uintptr_t *)(call + 1);
}

IN_HOOK static struct site *find_site(struct search *search)
{
    const struct labels *labels = &search->key.origin.thread->labels;
    search->key.labels_digest = labels_hash_text(labels_hash(labels), search->title);
    return sites_find(&search->key);
}

/* Kept apart, so that its room is the unwinder's too. */
IN_HOOK __attribute__((noinline)) static struct site *add_site(const struct search *search,
                                                               const struct unwind_result *stack)
{
    uint64_t labels[MOST_LABEL_WORDS];
    size_t words = labels_pack_untitled(&search->key.origin.thread->labels, labels);
    if (*search->title)
        words = labels_append(labels, words, TITLE_LABEL, search->title);
    return sites_add(&search->key, &(struct site_contents){labels, words, stack->addresses,
                                                           stack->depth, stack->whole});
}

IN_HOOK static void search_by_unwinding(void *argument)
{
    struct search *search = argument;
    uintptr_t addresses[WIRE_MAX_DEPTH - 1];
    struct unwind_result stack = {.addresses = addresses, .capacity = LENGTH_OF(addresses)};
    unwind_caller(search->call->registers, return_word(search->call), &stack);
    search->key.stack_digest = digest_of_stack(&stack);
    search->site = find_site(search);
    if (!search->site)
        search->site = add_site(search, &stack);
}

IN_HOOK struct site *call_site_acquire(const struct heap_call *call,
                                       const struct site_origin *origin)
{
    struct search search;
    search.call = call;
    search.key.origin = *origin;
    title_read(search.title);
    bool is_digested =
        digest_of_caller(call->registers, return_word(call), &search.key.stack_digest);
    search.site = is_digested ? find_site(&search) : NULL;
    if (!search.site) {
        /* The host's stack may be a small one. With signals held back, the handler's is free. */
        uint64_t signals = sys_signal_mask(UINT64_MAX);
        arch_call_on_stack(&search, search_by_unwinding, origin->thread->handler_stack_top);
        sys_signal_mask(signals);
    }
    return search.site;
}
