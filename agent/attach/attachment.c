/* Holds the attach point, and what an attached stream was asked. Host threads and sender. */
#include "agent/attach/attachment.h"

#include "agent/settings/settings.h"

enum { LONGEST_BORROWING_NS = 500 * NS_PER_MS, BORROWING_POLL_NS = 500000 };

struct attach_point attach_point = {.version = ATTACH_VERSION};
struct attachment attachment;

#ifndef AGENT_STATIC
EXPORT extern struct attach_point gprof_agent_attach_point __attribute__((alias("attach_point")));
#endif

bool attachment_begin(const struct attach_request *request)
{
    attachment.deadline = request->duration_ns ? sys_now() + request->duration_ns : 0;
    attachment.has_lent_socket = request->has_lent_socket;
    attachment.is_behind = true;
    settings[SETTING_PAUSED] = true;
    attach_point.thread_is_borrowed = true;
    return vector_append(&attachment.threads, request->threads,
                         request->thread_count * sizeof *request->threads) &&
           (!request->file_count || vector_append(&attachment.files, request->files,
                                                  request->file_count * sizeof *request->files));
}

void attachment_wait_for_borrowed_thread(void)
{
    if (!attachment.is_behind)
        return;
    for (int64_t now = sys_now(), deadline = now + LONGEST_BORROWING_NS;
         attach_point.thread_is_borrowed && now < deadline; now = sys_now())
        sys_wait(&attach_point.thread_is_borrowed, true, now + BORROWING_POLL_NS);
}

void attachment_forget_request(void)
{
    attachment.is_behind = false;
    vector_free(&attachment.threads);
    vector_free(&attachment.files);
}

void attachment_end(void)
{
    attachment_forget_request();
    bytes_zero(&attachment, sizeof attachment);
    attach_point.state = ATTACH_IDLE;
}

void attachment_after_fork(void)
{
    if (attachment.is_behind)
        settings[SETTING_PAUSED] = settings_at_launch[SETTING_PAUSED];
    attachment.threads = attachment.files = (struct vector){0};
    attachment.is_behind = false;
    attach_point.thread_is_borrowed = false;
}
