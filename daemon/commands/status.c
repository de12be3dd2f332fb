/* status and shutdown: the daemon itself. Figures are of the runs that the caller may read. */
#include <unistd.h>

#include "daemon/commands/commands.h"
#include "lib/analysis/json_values.h"
#include "lib/base/timestamp.h"

struct figures {
    size_t agents, runs, live_runs, paused_runs;
    struct user_totals totals;
    json_t *cpu_by_name;
};

static void add_names(struct figures *figures, const struct user *user)
{
    for (size_t i = 0; i < user->cpu_ns.count && figures->cpu_by_name; i++) {
        const char *name = user->names.entries.items[i].bytes;
        double before = json_real_value(json_object_get(figures->cpu_by_name, name));
        struct error ignored;
        figures->cpu_by_name =
            json_answer_with(figures->cpu_by_name, name,
                             json_real(before + seconds_of(user->cpu_ns.items[i])), &ignored);
    }
}

static struct figures figures_for(const struct runs *runs, const struct caller *caller)
{
    struct figures figures = {.cpu_by_name = json_object()};
    ARRAY_EACH (entry, &runs->users->table) {
        const struct user *user = entry->user;
        if (!caller_may_read(caller, user->uid))
            continue;
        figures.agents += user->agents;
        figures.totals.batches += user->totals.batches;
        figures.totals.samples += user->totals.samples;
        figures.totals.lost_samples += user->totals.lost_samples;
        figures.totals.lost_calls += user->totals.lost_calls;
        add_names(&figures, user);
    }
    const struct run *run;
    TAILQ_FOREACH (run, &runs->all, link) {
        bool is_seen = run->row.joined && caller_may_read(caller, run->row.owner);
        figures.runs += is_seen;
        figures.live_runs += is_seen && run_is_live(run);
        figures.paused_runs += is_seen && run_is_paused(run, 0);
    }
    return figures;
}

/* Takes the object. */
static json_t *names_to_json(json_t *cpu_by_name)
{
    json_t *names = cpu_by_name ? json_array() : NULL, *seconds;
    const char *name;
    json_object_foreach(cpu_by_name, name, seconds)
    {
        json_list_add(&names, json_pack("{ss sO}", "name", name, "cpu_seconds", seconds));
    }
    json_decref(cpu_by_name);
    return names;
}

static json_t *timed_calls_json(const struct runs *runs, const struct caller *caller)
{
    json_auto_t *all = json_object();
    ARRAY_EACH (entry, &runs->users->table)
        if (caller_may_read(caller, entry->user->uid) &&
            !call_totals_describe(&entry->user->call_totals, &entry->user->names, all))
            return NULL;
    json_t *list = json_array(), *function;
    const char *key;
    json_object_foreach(all, key, function)
    {
        json_list_add(&list, json_incref(function));
    }
    return list;
}

static json_t *store_to_json(const struct archive *archive)
{
    const struct settings *settings = archive->settings;
    int64_t oldest_ns = archive_oldest_ns(archive);
    /* clang-format off */
    return json_pack("{so so so so sb so}",
        "bytes", json_count(archive_size(archive)),
        "max_bytes", json_count(settings->max_disk),
        "retention_seconds", json_seconds((uint64_t)settings->retention_ns),
        "oldest", oldest_ns ? json_string(time_format_rfc3339(oldest_ns).text) : json_null(),
        "writable", !archive->outbox.failure[0] && !archive->problem.code[0],
        "unstored_bytes", json_count(outbox_size(&archive->outbox)));
    /* clang-format on */
}

static void add_notes(struct request *request)
{
    const struct archive *archive = request->archive;
    size_t unstored = outbox_size(&archive->outbox);
    if (archive->problem.code[0])
        request_note(request, "Nothing can be stored: %s.", archive->problem.message);
    else if (archive->outbox.failure[0])
        request_note(
            request,
            "History cannot be written to disk (%s). %s is waiting in memory, and %s until "
            "there is room in %s.",
            archive->outbox.failure, size_format(unstored).text,
            unstored < MAX_UNSTORED_SIZE ? "will be kept there"
                                         : "new samples are being dropped and counted",
            archive->settings->state_dir);
    if (store_set_aside_path(archive->store))
        request_note(request, "The history file was damaged, and has been set aside as %s.",
                     store_set_aside_path(archive->store));
    int64_t lost_ns = archive->outbox.progress.lost_ns;
    if (lost_ns && realtime_ns() - lost_ns < archive->settings->retention_ns)
        request_note(
            request,
            "History from before %s was lost when the store in %s was deleted or replaced.",
            time_format_zoned(lost_ns).text, archive->settings->state_dir);
}

bool command_status(struct request *request, struct error *error)
{
    const struct runs *runs = request->runs;
    struct figures figures = figures_for(runs, &request->caller);
    add_notes(request);
    /* clang-format off */
    json_t *answer = json_pack("{si ss si so so so so ss so sb so so so so so so so so so}",
        "pid", (int)getpid(),
        "version", PACKAGE_VERSION,
        "protocol", 2, /* the first release has no such field, and knows fewer keys */
        "agents", json_count(figures.agents),
        "live_runs", json_count(figures.live_runs),
        "paused_runs", json_count(figures.paused_runs),
        "runs", json_count(figures.runs),
        "started", time_format_rfc3339(runs->loop->started_ns).text,
        "uptime_seconds", json_seconds((uint64_t)later(realtime_ns() - runs->loop->started_ns, 0)),
        "system", runs->settings->system,
        "socket_dir", text_to_json(runs->settings->socket_dir),
        "state_dir", text_to_json(runs->settings->state_dir),
        "batches", json_count(figures.totals.batches),
        "samples", json_count(figures.totals.samples),
        "lost_samples", json_count(figures.totals.lost_samples),
        "lost_calls", json_count(figures.totals.lost_calls),
        "refused_connections", json_count(request->requests->agents->connections->refused),
        "store", store_to_json(request->archive),
        "names", names_to_json(figures.cpu_by_name));
    /* clang-format on */
    answer =
        json_answer_with(answer, "timed_calls", timed_calls_json(runs, &request->caller), error);
    return request_reply(request, answer, error);
}

static bool say_how_it_ended(struct request *request, struct error *error)
{
    *error = request->runs->loop->failure;
    return !error->code[0] &&
           request_reply(request, json_pack("{si}", "pid", (int)getpid()), error);
}

bool command_shutdown(struct request *request, struct error *error)
{
    if (!request->caller.changes_all && request->caller.uid != geteuid())
        return error_set(error, ERROR_DENIED, "only root and user %u may stop this daemon",
                         (unsigned)geteuid());
    loop_stop(request->runs->loop);
    return request_wait_for_exit(request, say_how_it_ended);
}
