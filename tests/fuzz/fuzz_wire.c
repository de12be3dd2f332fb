/* Feeds a real daemon what an agent might send after its greeting, and asks for the result.
 *
 * Sources: tests/unit/daemon/embedded.c
 * Options: -max_len=4096 -close_fd_mask=2 */
#include <unistd.h>

#include "daemon/modules/module_store.h"
#include "tests/unit/daemon/embedded.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct embedded embedded;

static void finish(void)
{
    embedded_close(&embedded);
    embedded_remove(&embedded);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    struct error error;
    int status = module_helper_main(*argc, *argv);
    if (status >= 0)
        _exit(status);
    embedded_prepare(&embedded);
    if (!embedded_open(&embedded, &error))
        abort();
    return atexit(finish);
}

/* False if it is refused, as a report is when the run has none of its kind. */
static bool ask(const char *request)
{
    json_auto_t *answer = embedded_ask(&embedded, request);
    if (!answer)
        abort();
    return !json_object_get(answer, "error");
}

static void demand(const char *request)
{
    if (!ask(request))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t runs;
    AUTO_BUFFER struct buffer bytes = {0};
    wire_add_hello(&bytes, ++runs);
    buffer_append(&bytes, data, size);
    embedded_talk(&embedded, AGENT_SOCKET, (struct bytes){bytes.data, bytes.size}, NULL);
    demand("{\"command\": \"graph\", \"target\": \"test\"}");
    ask("{\"command\": \"latency\", \"target\": \"test\"}");
    ask("{\"command\": \"flat\", \"target\": \"test\", \"slower_than\": \"1ms\"}");
    ask("{\"command\": \"flat\", \"target\": \"test\", \"metric\": \"growth\"}");
    demand("{\"command\": \"list\", \"name\": \"test\"}");
    demand("{\"command\": \"forget\", \"target\": \"test\"}");

    /* The same bytes with no greeting before them, for the sake of the greeting's own reader. */
    struct reader in = reader_of(bytes.data + bytes.size - size, size);
    struct frame frame;
    struct hello hello;
    struct error error;
    if (frame_next(&in, &frame))
        frame_read_hello(frame, &hello, &error);
    return 0;
}
