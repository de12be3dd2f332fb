/* The two ways in: the constructor, and what gprofctl has a borrowed thread call in a running
 * process. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "agent/attach/attachment.h"
#include "agent/attach/binding.h"
#include "agent/base/text.h"
#include "agent/host/signal_stack.h"
#include "agent/lifecycle/agent.h"

#ifndef AGENT_STATIC
/* NULL if the agent came with the program, and so has its wrappers in place. */
static const struct link_map *loaded_late;

static int bind_and_attach(const struct attach_request *request)
{
    enum binding_progress progress = loaded_late ? binding_continue(loaded_late) : BINDING_DONE;
    if (progress == BINDING_UNFINISHED)
        return -EINPROGRESS;
    attachment.lacks_wrappers = progress == BINDING_FORBIDDEN;
    signal_stack_catch_up();
    int result = attachment_begin(request) ? agent_attach() : -ENOMEM;
    if (result < 0)
        binding_undo();
    return result;
}

static int start(const struct attach_request *request)
{
    uint32_t idle = ATTACH_IDLE;
    if (!atomic_compare_exchange_strong(&attach_point.state, &idle, ATTACH_STARTING))
        return -EBUSY;
    int result = agent_prepare_attach(request->environment);
    if (result == 0)
        result = bind_and_attach(request);
    if (result < 0)
        attachment_end();
    return result;
}

static void open_attach_point(void)
{
    attach_point.prepare = agent_watch_forks;
    attach_point.start = start;
    Dl_info place;
    struct link_map *own;
    if (dladdr1(&loaded_late, &place, (void **)&own, RTLD_DL_LINKMAP) &&
        text_after(own->l_name, ATTACH_PATH_PREFIX)) {
        loaded_late = own;
        agent_stay_inert();
    }
    uint32_t loading = ATTACH_LOADING;
    atomic_compare_exchange_strong(&attach_point.state, &loading, ATTACH_IDLE);
}
#endif

__attribute__((constructor(101))) static void start_unless_loaded_late(void)
{
#ifndef AGENT_STATIC
    open_attach_point();
#endif
    agent_start();
}
