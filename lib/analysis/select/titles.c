/* Finds each process's usual title, from its samples' labels and its threads. */
#include "lib/analysis/select/titles.h"

#include "common/own_labels.h"
#include "lib/base/cleanup.h"

#define OVERFLOW_TITLE "[overflow]"

struct title_use {
    struct title_use_key {
        uint64_t process;
        uint64_t title;
    } key;
    uint64_t amount;
};

struct usual_title {
    uint64_t key; /* the process */
    uint32_t title;
    uint64_t amount;
};

struct titles {
    TABLE(struct title_use) uses;
    TABLE(struct usual_title) usual;
};

static void titles_free(struct titles *titles)
{
    table_free(&titles->uses);
    table_free(&titles->usual);
}

static bool is_overflow(const struct profile *profile, uint32_t title)
{
    return !strcmp(profile_text(profile, title), OVERFLOW_TITLE);
}

/* A sum of short processes has no one title. */
static bool add_use(struct titles *titles, const struct profile_thread *thread, uint32_t title,
                    uint64_t amount)
{
    if (!title || !thread->pid)
        return true;
    uint64_t process = process_key_of(thread);
    struct title_use *use = TABLE_INTERN(&titles->uses, &((struct title_use_key){process, title}));
    struct usual_title *usual = TABLE_INTERN(&titles->usual, &process);
    if (!use || !usual)
        return false;
    use->amount += amount;
    if (use->amount >= usual->amount)
        *usual = (struct usual_title){process, title, use->amount};
    return true;
}

uint32_t *titles_by_thread(const struct profile *profile)
{
    CLEANUP(titles_free) struct titles titles = {0};
    ARRAY_EACH (thread, &profile->threads)
        if (!add_use(&titles, thread, thread->title, thread->tid == thread->pid))
            return NULL;
    ARRAY_EACH (sample, &profile->samples) {
        if (sample->key.metric != profile->metric || sample->key.thread == NO_ID)
            continue;
        uint32_t title = profile_label_value(profile, sample->key.labels, TITLE_LABEL);
        if (!is_overflow(profile, title) &&
            !add_use(&titles, &profile->threads.items[sample->key.thread], title, sample->amount))
            return NULL;
    }
    uint32_t *by_thread = calloc(profile->threads.count + 1, sizeof *by_thread);
    for (size_t id = 0; by_thread && id < profile->threads.count; id++) {
        uint64_t process = process_key_of(&profile->threads.items[id]);
        const struct usual_title *usual = TABLE_FIND(&titles.usual, &process);
        by_thread[id] = usual ? usual->title : 0;
    }
    return by_thread;
}

uint32_t title_of_sample(const struct profile *profile, const struct profile_sample *sample,
                         const uint32_t *usual)
{
    uint32_t title = profile_label_value(profile, sample->key.labels, TITLE_LABEL);
    bool is_unknown = title ? is_overflow(profile, title) : !sample->count;
    return is_unknown && sample->key.thread != NO_ID ? usual[sample->key.thread] : title;
}
