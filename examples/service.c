/* A small search service to try the profiler on. It knows nothing of the profiler.
 *
 * A client thread makes up queries, three workers answer them, and an indexer keeps replacing
 * documents. It runs until SIGINT or SIGTERM. One query in ten has a typo, and a profile shows what
 * correcting those costs. With --leak it also loses memory, for a heap profile to find.
 *
 *     gcc -O2 -g -pg -pthread service.c -o service
 *     gprofctl run -- ./service &
 *     gprofctl flat */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A real service would spread these functions over many files, where they would not be inlined. */
#define SEPARATE __attribute__((noinline))

enum {
    WORDS = 4096,
    WORD_SIZE = 12,
    DOCUMENTS = 2000,
    DOCUMENT_LENGTH = 48,
    WORKERS = 3,
    QUEUE_SIZE = 64,
    PAGE_SIZE = 10,
};

struct hit {
    int document;
    int score;
};

struct query {
    char text[WORD_SIZE];
};

struct correction {
    struct correction *older;
    char explanation[248];
};

static bool leaks;
static char dictionary[WORDS][WORD_SIZE]; /* sorted */
static uint16_t documents[DOCUMENTS][DOCUMENT_LENGTH];
static pthread_rwlock_t documents_lock = PTHREAD_RWLOCK_INITIALIZER;

static struct query queue[QUEUE_SIZE];
static unsigned queue_head, queue_tail;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

static atomic_bool stopping;
static atomic_ulong answered, bytes_sent;

static unsigned random_below(unsigned limit)
{
    static _Thread_local uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

/* As in any language, a few words are far more common than the rest. */
static uint16_t random_word(void)
{
    return (uint16_t)random_below(1 + random_below(WORDS));
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int compare_hits(const void *a, const void *b)
{
    return ((const struct hit *)b)->score - ((const struct hit *)a)->score;
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

SEPARATE static int edit_distance(const char *a, const char *b)
{
    int row[WORD_SIZE + 1];
    int length = (int)strnlen(b, WORD_SIZE);
    for (int j = 0; j <= WORD_SIZE; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int best = smaller(diagonal + (*a != b[j - 1]), smaller(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

/* Meant for a log of recent corrections, from which nobody takes the old ones. */
SEPARATE static void note_correction(const char *text, int word)
{
    static _Thread_local struct correction *latest;
    struct correction *correction = malloc(sizeof *correction);
    if (!correction)
        return;
    snprintf(correction->explanation, sizeof correction->explanation, "%s for %s", dictionary[word],
             text);
    correction->older = latest;
    latest = correction;
}

SEPARATE static int correct_spelling(const char *text)
{
    int nearest = 0;
    int least = WORD_SIZE;
    for (int word = 0; word < WORDS; word++) {
        int distance = edit_distance(text, dictionary[word]);
        if (distance < least) {
            least = distance;
            nearest = word;
        }
    }
    if (leaks)
        note_correction(text, nearest);
    return nearest;
}

SEPARATE static int find_word(const char *text)
{
    char(*found)[WORD_SIZE] = bsearch(text, dictionary, WORDS, WORD_SIZE, compare_words);
    return found ? (int)(found - dictionary) : correct_spelling(text);
}

SEPARATE static int score_document(const uint16_t *document, int word)
{
    int score = 0;
    for (int position = 0; position < DOCUMENT_LENGTH; position++)
        if (document[position] == word)
            score += DOCUMENT_LENGTH - position;
    return score;
}

SEPARATE static size_t search(int word, struct hit *hits)
{
    size_t count = 0;
    pthread_rwlock_rdlock(&documents_lock);
    for (int document = 0; document < DOCUMENTS; document++) {
        int score = score_document(documents[document], word);
        if (score)
            hits[count++] = (struct hit){document, score};
    }
    pthread_rwlock_unlock(&documents_lock);
    qsort(hits, count, sizeof *hits, compare_hits);
    return count;
}

SEPARATE static size_t render_page(const struct hit *hits, size_t count)
{
    char page[PAGE_SIZE * 64];
    size_t size = 0;
    for (size_t i = 0; i < count && i < PAGE_SIZE; i++)
        size += (size_t)snprintf(page + size, sizeof page - size, "{\"id\": %d, \"score\": %d}\n",
                                 hits[i].document, hits[i].score);
    return size;
}

SEPARATE static void handle_query(const struct query *query)
{
    struct hit *hits = malloc(DOCUMENTS * sizeof *hits);
    if (!hits)
        return;
    size_t count = search(find_word(query->text), hits);
    bytes_sent += render_page(hits, count);
    free(hits);
    answered++;
}

SEPARATE static void index_document(int document)
{
    pthread_rwlock_wrlock(&documents_lock);
    for (int position = 0; position < DOCUMENT_LENGTH; position++)
        documents[document][position] = random_word();
    pthread_rwlock_unlock(&documents_lock);
}

static bool take_query(struct query *query)
{
    pthread_mutex_lock(&queue_lock);
    while (queue_head == queue_tail && !stopping)
        pthread_cond_wait(&queue_filled, &queue_lock);
    bool found = queue_head != queue_tail;
    if (found)
        *query = queue[queue_head++ % QUEUE_SIZE];
    pthread_mutex_unlock(&queue_lock);
    return found;
}

static void send_queries(void)
{
    pthread_mutex_lock(&queue_lock);
    while (queue_tail - queue_head < QUEUE_SIZE) {
        struct query *query = &queue[queue_tail++ % QUEUE_SIZE];
        memcpy(query->text, dictionary[random_word()], WORD_SIZE);
        if (random_below(10) == 0)
            query->text[random_below(4)] = '_';
    }
    pthread_cond_broadcast(&queue_filled);
    pthread_mutex_unlock(&queue_lock);
}

static void *worker_main(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (struct query query; take_query(&query);)
        handle_query(&query);
    return NULL;
}

static void *indexer_main(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (; !stopping; usleep(20000))
        for (int i = 0; i < 200; i++)
            index_document((int)random_below(DOCUMENTS));
    return NULL;
}

static void *client_main(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (; !stopping; usleep(8000))
        send_queries();
    send_queries(); /* Wakes the workers, so that they see the stop. */
    return NULL;
}

static void load_documents(void)
{
    for (int word = 0; word < WORDS; word++)
        for (unsigned i = 0, length = 5 + random_below(WORD_SIZE - 5); i < length; i++)
            dictionary[word][i] = (char)('a' + random_below(26));
    qsort(dictionary, WORDS, WORD_SIZE, compare_words);
    for (int document = 0; document < DOCUMENTS; document++)
        index_document(document);
}

int main(int argc, char **argv)
{
    static struct {
        void *(*main)(void *name);
        char name[16];
        pthread_t id;
    } threads[WORKERS + 2] = {
        {.main = worker_main, .name = "worker-1"}, {.main = worker_main, .name = "worker-2"},
        {.main = worker_main, .name = "worker-3"}, {.main = indexer_main, .name = "indexer"},
        {.main = client_main, .name = "client"},
    };

    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

    leaks = argc > 1 && strcmp(argv[1], "--leak") == 0;
    load_documents();
    for (int i = 0; i < WORKERS + 2; i++) {
        if (pthread_create(&threads[i].id, NULL, threads[i].main, threads[i].name) != 0) {
            fputs("service: cannot start a thread\n", stderr);
            return 1;
        }
    }

    int received = 0;
    sigwait(&stop_signals, &received);
    stopping = true;
    for (int i = 0; i < WORKERS + 2; i++)
        pthread_join(threads[i].id, NULL);
    printf("service: answered %lu queries with %lu bytes\n", answered, bytes_sent);
    return 0;
}
