/* Keeps each user's accounts. */
#include "daemon/runs/user.h"

#include "daemon/base/limits.h"

struct user *users_find_or_add(struct users *users, uid_t uid)
{
    struct user_entry *entry = TABLE_FIND(&users->table, &uid);
    if (entry)
        return entry->user;
    struct user *user = calloc(1, sizeof *user);
    entry = user ? TABLE_INTERN(&users->table, &uid) : NULL;
    if (!entry) {
        free(user);
        return NULL;
    }
    user->uid = uid;
    entry->user = user;
    return user;
}

void users_free(struct users *users)
{
    ARRAY_EACH (entry, &users->table) {
        pool_free(&entry->user->names);
        ARRAY_FREE(&entry->user->cpu_ns);
        call_totals_free(&entry->user->call_totals);
        free(entry->user);
    }
    table_free(&users->table);
}

void users_clear_unstored(struct users *users)
{
    ARRAY_EACH (entry, &users->table)
        entry->user->unstored_size = 0;
}

bool user_hold(struct user *user, size_t *share, size_t size)
{
    if (size > *share && user->held_size + (size - *share) > MAX_USER_HELD_SIZE)
        return false;
    user->held_size = user->held_size - *share + size;
    *share = size;
    return true;
}

uint32_t user_name_counter(struct user *user, const char *name)
{
    if (user->cpu_ns.count >= MAX_USER_NAMES &&
        pool_find(&user->names, name, strlen(name)) == NO_ID)
        name = "[overflow]";
    if (!ARRAY_RESERVE(&user->cpu_ns, 1))
        return NO_ID;
    uint32_t counter = pool_intern(&user->names, name, strlen(name));
    if (counter == user->cpu_ns.count)
        user->cpu_ns.items[user->cpu_ns.count++] = 0;
    return counter;
}
