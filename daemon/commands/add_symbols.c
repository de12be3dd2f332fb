/* add_symbols: takes a debug file for one of the caller's own modules. The file comes as a
 * descriptor, so the daemon opens no path and reaches no network for it. */
#include "daemon/base/hex.h"
#include "daemon/commands/commands.h"
#include "daemon/modules/module_store.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"

static bool read_key(const json_t *message, struct module_key *key, struct error *error)
{
    const char *text = "";
    if (!field_read_text(message, "module", &text, error))
        return false;
    return hex_read(text, '\0', key->bytes, sizeof key->bytes) ||
           error_set(error, ERROR_USAGE, "\"module\" must be a \"key\" from \"symbols\"");
}

bool command_add_symbols(struct request *request, struct error *error)
{
    struct module_key key;
    bool is_shared = false;
    if (!read_key(request->message, &key, error) ||
        !field_read_flag(request->message, "shared", &is_shared, error))
        return false;
    if (request->file < 0)
        return error_set(error, ERROR_USAGE, "add_symbols needs the file, sent with SCM_RIGHTS");
    if (module_key_owner(&key) != request->caller.uid)
        return error_set(error, ERROR_DENIED,
                         "only a run's owner may give it names. Run this as user %u",
                         (unsigned)module_key_owner(&key));
    return module_store_add_debug(request->archive->modules, &key,
                                  is_shared ? MODULE_SHARED_DEBUG : MODULE_LINKED_DEBUG,
                                  take_fd(&request->file), error) &&
           request_reply(request, json_object(), error);
}
