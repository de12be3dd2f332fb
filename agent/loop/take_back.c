/* Withdraws every patch, and waits for the relays. Runs in the sender. */
#include "agent/loop/take_back.h"

#include "agent/loop/mailbox.h"
#include "agent/modules/modules.h"
#include "agent/patch/relays.h"
#include "agent/patch/target.h"
#include "agent/privileges/privilege_watch.h"

enum { THREADS_WAIT_NS = 2000 * NS_PER_MS, LOOK_INTERVAL_NS = 250 * NS_PER_MS };

static void wait_for_relays(void)
{
    int64_t began_ns = sys_now(), progress_ns = began_ns, looked_ns = began_ns;
    while (relays_continue()) {
        int64_t now = sys_now();
        if (relays_left() == WIRE_LEFTOVER_SEARCH)
            progress_ns = now;
        if (now - progress_ns > THREADS_WAIT_NS ||
            (now - began_ns > RELAYS_WAIT_NS && mailbox_next(NULL)))
            return;
        if (now - looked_ns > LOOK_INTERVAL_NS) {
            looked_ns = now;
            if (privilege_watch_look())
                return;
        }
    }
}

enum wire_leftover take_back_patches(void)
{
    if (modules_dlclose_began())
        return targets ? WIRE_LEFTOVER_THREAD : WIRE_LEFTOVER_NONE;
    patch_withdraw_all();
    patch_commit();
    relays_begin();
    wait_for_relays();
    enum wire_leftover leftover = relays_left();
    relays_give_up();
    return leftover;
}
