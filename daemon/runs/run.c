/* Begins, finds, packs and forgets runs. */
#include "daemon/runs/run.h"

#include "daemon/runs/recording.h"
#include "daemon/runs/stream.h"
#include "lib/base/text.h"

void runs_init(struct runs *runs)
{
    TAILQ_INIT(&runs->all);
    TAILQ_INIT(&runs->changed);
    TAILQ_INIT(&runs->absent);
    timer_init(&runs->review_timer, runs->loop->base, streams_review, runs);
}

struct run *run_with_id(const struct runs *runs, int64_t id)
{
    const struct run_by_id *entry = TABLE_FIND(&runs->by_id, &id);
    return entry ? entry->run : NULL;
}

struct run *run_with_token(const struct runs *runs, const struct random_id *token)
{
    const struct run_by_token *entry = TABLE_FIND(&runs->by_token, token);
    return entry ? entry->run : NULL;
}

/* Call when a text of the row has changed. */
static void charge(struct run *run)
{
    size_t size = sizeof *run + strlen(run->row.name) + run->row.labels.size;
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++)
        size += strlen(setting_text(&run->row.settings[id]));
    run->owner->runs_size = run->owner->runs_size - run->charged_size + size;
    run->charged_size = size;
}

static void free_run(struct run *run)
{
    struct runs *runs = run->runs;
    for (struct stream *stream = TAILQ_FIRST(&run->streams), *next; stream; stream = next) {
        next = TAILQ_NEXT(stream, link);
        stream_free(stream);
    }
    recording_free(run);
    if (run->is_changed)
        TAILQ_REMOVE(&runs->changed, run, changed_link);
    TAILQ_REMOVE(&runs->all, run, link);
    TABLE_REMOVE(&runs->by_id, &run->row.id);
    TABLE_REMOVE(&runs->by_token, &run->row.token);
    run->owner->runs--;
    run->owner->runs_size -= run->charged_size;
    ARRAY_FREE(&run->listed_ended);
    ARRAY_FREE(&run->leases);
    free(run->timing_problem);
    free((char *)run->row.name);
    free((char *)run->row.labels.data);
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++)
        free((char *)run->row.settings[id].text);
    free(run);
}

bool run_set_labels(struct run *run, struct buffer *labels)
{
    buffer_extend(labels, 0);
    if (labels->failed)
        return false;
    free((char *)run->row.labels.data);
    run->row.labels = (struct bytes){labels->data, labels->size};
    *labels = (struct buffer){0};
    charge(run);
    return true;
}

static bool copy_setting_texts(struct run *run)
{
    bool has_all = true;
    for (enum setting_id id = 0; id < SETTING_LIMIT; id++) {
        const char **text = &run->row.settings[id].text;
        if (*text && !(*text = strdup(*text)))
            has_all = false;
    }
    return has_all;
}

static struct run *add_run(struct runs *runs, const struct run_row *row)
{
    struct user *owner = users_find_or_add(runs->users, row->owner);
    struct run *run = owner ? malloc(sizeof *run) : NULL;
    if (!run)
        return NULL;
    *run = (struct run){.row = *row, .runs = runs, .owner = owner, .name_counter = NO_ID};
    TAILQ_INIT(&run->streams);
    TAILQ_INIT(&run->changed_streams);
    TAILQ_INSERT_TAIL(&runs->all, run, link);
    owner->runs++;

    AUTO_BUFFER struct buffer labels = {0};
    buffer_append(&labels, row->labels.data, row->labels.size);
    run->row.labels = (struct bytes){0};
    run->row.name = strdup(row->name);
    bool has_texts = copy_setting_texts(run);
    struct run_by_id *by_id = TABLE_INTERN(&runs->by_id, &row->id);
    struct run_by_token *by_token = TABLE_INTERN(&runs->by_token, &row->token);
    if (!by_id || !by_token || !run->row.name || !has_texts || !run_set_labels(run, &labels)) {
        free_run(run);
        return NULL;
    }
    by_id->run = by_token->run = run;
    return run;
}

static bool is_at_limit(const struct user *user)
{
    return user->runs >= MAX_USER_RUNS || user->runs_size > FULL_USER_RUNS_SIZE;
}

static bool make_room(struct runs *runs, uid_t owner, struct error *error)
{
    const struct user *user = users_find_or_add(runs->users, owner);
    if (!user)
        return error_no_memory(error);
    for (struct run *run = TAILQ_FIRST(&runs->all), *next; run && is_at_limit(user); run = next) {
        next = TAILQ_NEXT(run, link);
        if (run->owner == user && !run_is_live(run) && !run_forget(run))
            return error_no_memory(error);
    }
    return !is_at_limit(user) ||
           error_set(error, ERROR_LIMIT,
                     "user %u's %zu live runs leave no room for another: the most is %d, in %d MiB",
                     (unsigned)owner, user->runs, MAX_USER_RUNS, FULL_USER_RUNS_SIZE >> 20);
}

struct run *run_begin(struct runs *runs, uid_t owner, const struct random_id *token,
                      const char *name, struct error *error)
{
    if (!make_room(runs, owner, error))
        return NULL;
    /* A name is kept as `list` shows it, so that it can be given back as a target. */
    char short_name[MAX_NAME_SIZE + 1] = "";
    strncat(short_name, *name ? name : "unnamed", MAX_NAME_SIZE);
    AUTO_BUFFER struct buffer text = {0};
    text_add_utf8(&text, short_name);
    struct run_row row = {
        .id = runs->outbox->progress.run + 1, .token = *token, .owner = owner, .name = text.data};
    row.started_ns = row.seen_ns = realtime_ns();
    struct run *run = text.failed ? NULL : add_run(runs, &row);
    if (!run) {
        (void)error_no_memory(error);
        return NULL;
    }
    runs->outbox->progress.run++;
    run_changed(run);
    /* Until it is stored, a new daemon would know neither its owner nor its id. */
    outbox_commit_within(runs->outbox, 100 * MILLISECOND);
    return run;
}

uint32_t run_set(struct run *run, enum setting_id id, uint32_t value, const char *text)
{
    struct run_setting *setting = &run->row.settings[id];
    if (text) {
        char *copy = strdup(text);
        if (!copy)
            return 0;
        free((char *)setting->text);
        setting->text = copy;
        charge(run);
    }
    uint32_t latest = 0;
    for (enum setting_id other = 0; other < SETTING_LIMIT; other++)
        if (run->row.settings[other].generation > latest)
            latest = run->row.settings[other].generation;
    setting->value = value;
    setting->generation = latest + 1;
    run_changed(run);
    return setting->generation;
}

bool run_is_paused(const struct run *run, uint32_t pid)
{
    bool is_paused = false;
    const struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link) {
        if (stream->row.ended || (pid && stream->row.pid != pid))
            continue;
        /* One that has sent nothing yet is taken to be like the rest. */
        if (!stream->is_paused && stream->row.batch)
            return false;
        is_paused |= stream->is_paused;
    }
    return is_paused;
}

uint32_t run_name_counter(struct run *run)
{
    if (run->name_counter == NO_ID)
        run->name_counter = user_name_counter(run->owner, run->row.name);
    return run->name_counter;
}

void run_changed(struct run *run)
{
    absences_note_activity(run->runs->absences);
    if (run->is_changed)
        return;
    run->is_changed = true;
    TAILQ_INSERT_TAIL(&run->runs->changed, run, changed_link);
    outbox_commit_within(run->runs->outbox, COMMIT_DELAY_NS);
}

static bool pack_rows(struct run *run, struct parcel *parcel)
{
    for (struct stream *stream; (stream = TAILQ_FIRST(&run->changed_streams));) {
        if (!parcel_add_stream(parcel, stream->row))
            return false;
        TAILQ_REMOVE(&run->changed_streams, stream, changed_link);
        stream->is_changed = false;
    }
    return parcel_add_run(parcel, run->row);
}

static bool pack_run(struct run *run, struct parcel *parcel)
{
    if (!(run_is_live(run) ? recording_cut(run) : recording_close(run)))
        return false;
    size_t size = parcel->size;
    bool is_packed = pack_rows(run, parcel);
    run->owner->unstored_size += parcel->size - size;
    return is_packed;
}

bool runs_pack(struct runs *runs, struct parcel *parcel)
{
    for (struct run *run; (run = TAILQ_FIRST(&runs->changed));) {
        if (!pack_run(run, parcel))
            return false;
        TAILQ_REMOVE(&runs->changed, run, changed_link);
        run->is_changed = false;
    }
    return true;
}

bool run_is_unstored(const struct run *run)
{
    ARRAY_EACH (parcel, &run->runs->outbox->sealed.list)
        ARRAY_EACH (row, &(*parcel)->runs)
            if (row->id == run->row.id)
                return true;
    return run->is_changed;
}

bool run_forget(struct run *run)
{
    struct parcel *parcel = outbox_parcel(run->runs->outbox);
    if (!parcel || !ARRAY_PUSH(&parcel->forgotten_runs, run->row.id))
        return false;
    free_run(run);
    return true;
}

bool runs_restore(struct runs *runs, const struct parcel *loaded)
{
    ARRAY_EACH (row, &loaded->runs)
        if (!add_run(runs, row))
            return false;
    return streams_restore(runs, loaded);
}

void runs_free(struct runs *runs)
{
    for (struct run *run = TAILQ_FIRST(&runs->all), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        free_run(run);
    }
    timer_stop(&runs->review_timer);
    table_free(&runs->by_id);
    table_free(&runs->by_token);
    table_free(&runs->streams);
}
