/* Sends control.sock's bytes to a real daemon that has one ended run. Every answer must be JSON.
 *
 * Sources: tests/unit/daemon/embedded.c
 * Options: -max_len=1024 -close_fd_mask=2 */
#include "tests/unit/daemon/embedded.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct embedded embedded;

static void finish(void)
{
    embedded_close(&embedded);
    embedded_remove(&embedded);
}

static void start(void)
{
    struct error error;
    embedded_prepare(&embedded);
    if (!embedded_open(&embedded, &error) || atexit(finish) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!embedded.dir[0])
        start();
    /* This changes nothing, unless the last input forgot the run. */
    AUTO_BUFFER struct buffer work = {0}, answers = {0};
    wire_add_hello(&work, 1);
    wire_add_work(&work, 3);
    embedded_talk(&embedded, AGENT_SOCKET, (struct bytes){work.data, work.size}, NULL);

    embedded_talk(&embedded, CONTROL_SOCKET, (struct bytes){(const char *)data, size}, &answers);
    embedded.daemon.loop.is_stopping = false;
    for (const char *line = buffer_text(&answers), *end; *line; line = end + 1) {
        end = strchr(line, '\n');
        json_auto_t *answer = end ? json_loadb(line, (size_t)(end - line), 0, NULL) : NULL;
        if (!json_is_object(answer))
            abort();
    }
    return 0;
}
