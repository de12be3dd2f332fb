/* Binds return stubs. Runs in the hook; the sender maps the sites. */
#include "agent/unwind/return_stubs.h"

#include <stdatomic.h>

enum { CODE_SIZE = RETURN_STUB_COUNT * RETURN_STUB_SIZE, MOST_PROBES = 64 };

_Static_assert(sizeof(struct return_site) == RETURN_STUB_SIZE &&
                   offsetof(struct return_site, caller) == RETURN_SITE_CALLER &&
                   offsetof(struct return_stubs, distance) == 0 &&
                   offsetof(struct return_stubs, sites) == RETURN_STUBS_SITES,
               "the assembly knows these");

struct return_stubs return_stubs;

bool return_stubs_open(uintptr_t code)
{
    if (return_stubs.code_size)
        return true;
    void *sites = sys_map(CODE_SIZE);
    if (!sites)
        return false;
    return_stubs.distance = (intptr_t)((uintptr_t)sites - code);
    return_stubs.sites = sites;
    return_stubs.code = code;
    return_stubs.code_size = CODE_SIZE;
    return true;
}

uintptr_t return_stub_for(uint32_t function, uintptr_t return_address)
{
    uint64_t plain_key = return_address << RETURN_KEY_SHIFT | function;
    uint64_t key = plain_key | RETURN_NEEDS_CARE;
    size_t first = top_bits_of_hash(plain_key, RETURN_STUB_BITS);
    for (size_t i = first; i < first + MOST_PROBES; i++) {
        uintptr_t stub = return_stubs.code + i % RETURN_STUB_COUNT * RETURN_STUB_SIZE;
        struct return_site *site = return_site_of(stub);
        uint64_t found = site->key;
        if (!found && atomic_compare_exchange_strong(&site->key, &found, key))
            found = key;
        if ((found | RETURN_NEEDS_CARE) != key)
            continue;
        /* Whoever bound it may have been interrupted before this. */
        if (!site->caller)
            site->caller = real_return_address(return_address);
        if (found == key && !is_return_stub(return_address))
            site->key = plain_key;
        return stub;
    }
    return 0;
}
