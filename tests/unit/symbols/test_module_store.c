/* The module store, with copies of this program as the modules. */
#include "tests/unit/symbols/self.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/modules/contents.h"
#include "daemon/modules/module_store.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

enum { ALICE = 61001, BOB = 61002 };

struct world {
    char dir[32];
    char file[64];
    uint64_t file_size;
    uint64_t quota;
    struct module_store *store;
    struct buffer notes; /* of the last look-up */
    struct buffer name;
};

static void reopen(struct world *world)
{
    struct error error;
    module_store_close(world->store);
    world->store = module_store_open(world->dir, world->quota, &error);
    assert_non_null(world->store);
}

/* A new file, which is this program with `padding` more bytes. */
static int fresh_file(struct world *world, size_t padding)
{
    struct error error;
    AUTO_BUFFER struct buffer bytes = {0};
    assert_true(file_read(&bytes, SELF, SIZE_MAX / 2, &error));
    buffer_repeat(&bytes, 'x', padding);
    assert_true(file_write_buffer(world->file, &bytes, &error));
    world->file_size = bytes.size;
    return open(world->file, O_RDWR | O_CLOEXEC);
}

static int set_up(void **state)
{
    struct world *world = calloc(1, sizeof *world);
    assert_non_null(world);
    snprintf(world->dir, sizeof world->dir, "/tmp/modules-XXXXXX");
    assert_non_null(mkdtemp(world->dir));
    snprintf(world->file, sizeof world->file, "%s/program", world->dir);
    world->quota = 1 << 30;
    reopen(world);
    *state = world;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    module_store_close(world->store);
    int failure = nftw(world->dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    buffer_free(&world->notes);
    buffer_free(&world->name);
    free(world);
    return failure;
}

static struct wire_module identity_of(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return (struct wire_module){
        .device = status.st_dev,
        .inode = status.st_ino,
        .file_size = (uint64_t)status.st_size,
        .modified_ns = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec,
    };
}

static struct module_key offer_as(struct world *world, uid_t owner, struct wire_module identity,
                                  int fd)
{
    return module_store_add(world->store,
                            &(struct module_offer){owner, &identity, "/bin/app", NULL, fd, -1});
}

static struct module_key offer(struct world *world, uid_t owner, int fd)
{
    return offer_as(world, owner, identity_of(fd), fd);
}

/* The name that the module gives to the address of this function. */
static const char *look_up(struct world *world, struct module_key key)
{
    struct error error;
    AUTO_PROFILE struct profile *profile = profile_new();
    uint32_t location =
        profile_location(profile, profile_module(profile, &key, "/bin/app"), FILE_ADDRESS(look_up));
    assert_true(module_store_symbolize(world->store, profile, SYMBOLIZE_NAMES, &error));
    buffer_free(&world->notes);
    buffer_free(&world->name);
    ARRAY_EACH (note, &profile->notes)
        buffer_add(&world->notes, profile_text(profile, *note));
    buffer_add(&world->name,
               profile_function_name(profile, profile_outer_frame(profile, location)->function));
    return buffer_text(&world->name);
}

static void check_notes(const struct world *world, const char *words)
{
    if (!strstr(buffer_text(&world->notes), words))
        fail_msg("\"%s\" lacks \"%s\"", buffer_text(&world->notes), words);
}

static void wait_for_note(struct world *world, struct module_key key, const char *words)
{
    for (int i = 0; i < 6000 && (look_up(world, key), !strstr(buffer_text(&world->notes), words));
         i++)
        usleep(10000);
    check_notes(world, words);
}

static size_t count_entries(const char *path)
{
    DIR *listing = opendir(path);
    assert_non_null(listing);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

static size_t count_stored(const struct world *world)
{
    char path[64];
    snprintf(path, sizeof path, "%s/modules", world->dir);
    return count_entries(path);
}

static void names_outlive_the_file_and_the_daemon(void **state)
{
    struct world *world = *state;
    int fd = fresh_file(world, 0);
    struct wire_module identity = identity_of(fd);
    struct module_key key = offer(world, ALICE, fd);
    assert_string_equal(look_up(world, key), "look_up");
    reopen(world);
    assert_int_equal(truncate(world->file, 0), 0);
    assert_string_equal(look_up(world, key), "look_up");
    assert_int_equal(world->notes.size, 0);

    struct module_key with_no_file = offer_as(world, ALICE, identity, -1);
    assert_memory_equal(&key, &with_no_file, sizeof key);
    assert_string_equal(look_up(world, offer_as(world, BOB, identity, -1)), "[app]");
    check_notes(world, "no copy");
}

static void an_owner_has_each_content_once(void **state)
{
    struct world *world = *state;
    AUTO_CLOSE int fd = fresh_file(world, 0);
    size_t descriptors = count_entries("/proc/self/fd");
    for (int agent = 0; agent < 1000; agent++)
        offer(world, ALICE, dup(fd));
    offer(world, ALICE, fresh_file(world, 0));
    offer(world, BOB, dup(fd));
    reopen(world);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(count_stored(world), 2 + 3); /* copies and links */
    assert_in_range(module_store_size(world->store), 2 * world->file_size,
                    2 * world->file_size + 8192);

    int alike = fresh_file(world, 0);
    assert_int_equal(pwrite(alike, "\xff", 1, (off_t)world->file_size - 1), 1);
    offer(world, ALICE, alike);
    reopen(world);
    assert_int_equal(count_stored(world), 3 + 4);
}

static void what_is_not_the_file_is_refused(void **state)
{
    struct world *world = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    AUTO_CLOSE int writer = ends[1];
    assert_string_equal(look_up(world, offer(world, ALICE, ends[0])), "[app]");
    check_notes(world, "not a regular file");
    look_up(world, offer(world, ALICE, open("/dev/zero", O_RDONLY)));
    check_notes(world, "not a regular file");

    close(fresh_file(world, 0));
    look_up(world, offer(world, ALICE, open(world->file, O_PATH)));
    check_notes(world, "not a readable ELF file");

    int fd = fresh_file(world, 1);
    struct wire_module identity = identity_of(fd);
    assert_int_equal(ftruncate(fd, 4096), 0);
    look_up(world, offer_as(world, ALICE, identity, fd));
    check_notes(world, "overwritten");

    fd = fresh_file(world, 2);
    assert_int_equal(ftruncate(fd, MAX_MODULE_SIZE + 1), 0);
    look_up(world, offer(world, ALICE, fd));
    check_notes(world, "the limit is");
    reopen(world);
    assert_int_equal(count_stored(world), 0);
}

static void a_file_that_shrinks_while_it_is_copied_is_an_error(void **state)
{
    struct world *world = *state;
    struct error error;
    AUTO_CLOSE int fd = fresh_file(world, 0);
    AUTO_CLOSE int directory = open(world->dir, O_RDONLY | O_CLOEXEC);
    assert_int_equal(ftruncate(fd, (off_t)world->file_size - 1), 0);
    assert_false(contents_copy(fd, world->file_size, directory, "copy", &error));
    assert_string_equal(error.code, ERROR_BAD_FILE);
}

static void another_build_gives_no_names(void **state)
{
    struct world *world = *state;
    int fd = fresh_file(world, 0);
    struct wire_module identity = identity_of(fd);
    identity.build_id_size = 20;
    assert_string_equal(look_up(world, offer_as(world, ALICE, identity, fd)), "[app]");
    check_notes(world, "another build");
}

static void past_the_quota_names_last_until_a_restart(void **state)
{
    struct world *world = *state;
    int fd = fresh_file(world, 0);
    world->quota = world->file_size * 3 / 2;
    reopen(world);
    struct module_key first = offer(world, ALICE, fd);
    reopen(world);
    struct module_key second = offer(world, ALICE, fresh_file(world, 1));
    struct module_key others = offer(world, BOB, fresh_file(world, 2));
    wait_for_note(world, second, "--max-disk");
    assert_true(module_store_lacks_room(world->store, ALICE));
    assert_false(module_store_lacks_room(world->store, BOB));
    assert_string_equal(look_up(world, second), "look_up");
    reopen(world);
    assert_string_equal(look_up(world, first), "look_up");
    assert_string_equal(look_up(world, second), "[app]");
    assert_string_equal(look_up(world, others), "look_up");
}

static void a_failed_copy_is_made_once_there_is_room(void **state)
{
    struct world *world = *state;
    int fd = fresh_file(world, 0);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max}), 0);
    struct module_key key = offer(world, ALICE, fd);
    wait_for_note(world, key, "could not be copied");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_string_equal(buffer_text(&world->name), "look_up");
    assert_int_equal(count_stored(world), 0);
    reopen(world);
    assert_string_equal(look_up(world, key), "look_up");
}

static void a_sweep_keeps_what_is_listed_or_new(void **state)
{
    struct world *world = *state;
    struct module_key listed = offer(world, ALICE, fresh_file(world, 0));
    struct module_key same_content = offer(world, ALICE, fresh_file(world, 0));
    struct module_key unlisted = offer(world, ALICE, fresh_file(world, 1));
    reopen(world);
    uint64_t mark = module_store_mark(world->store);
    struct module_key recent = offer(world, ALICE, fresh_file(world, 2));
    module_store_sweep(world->store, mark, &listed, 1);
    reopen(world);
    assert_int_equal(count_stored(world), 2 + 2);
    assert_string_equal(look_up(world, listed), "look_up");
    assert_string_equal(look_up(world, recent), "look_up");
    assert_string_equal(look_up(world, same_content), "[app]");
    assert_string_equal(look_up(world, unlisted), "[app]");
    module_store_sweep(world->store, module_store_mark(world->store), NULL, 0);
    assert_int_equal(count_stored(world), 0);
    assert_int_equal(module_store_size(world->store), 0);
}

static void what_a_crash_leaves_is_cleared(void **state)
{
    struct world *world = *state;
    char path[128];
    struct error error;
    snprintf(path, sizeof path, "%s/modules/61001-7", world->dir);
    assert_true(file_write(path, "half", 4, &error));
    snprintf(path, sizeof path, "%s/modules/%032d.code", world->dir, 0);
    assert_int_equal(symlink("61001-8", path), 0);
    reopen(world);
    assert_int_equal(count_stored(world), 0);
}

static void a_glob_gives_its_functions_code(void **state)
{
    struct world *world = *state;
    struct module_key key = offer(world, ALICE, fresh_file(world, 0));
    AUTO_ARRAY struct address_ranges ranges = {0};
    struct error error;
    assert_true(module_store_match(world->store, &key, "tear_d?wn", &ranges, &error));
    bool found = false;
    ARRAY_EACH (range, &ranges.list)
        found |= range->start == FILE_ADDRESS(tear_down) && range->end > range->start;
    assert_true(found);
    assert_in_range(ranges.list.count, 1, 2); /* it may have a cold part */
}

int main(int argc, char **argv)
{
    module_helper_main(argc, argv);
#define WORLD_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        WORLD_TEST(names_outlive_the_file_and_the_daemon),
        WORLD_TEST(an_owner_has_each_content_once),
        WORLD_TEST(what_is_not_the_file_is_refused),
        WORLD_TEST(a_file_that_shrinks_while_it_is_copied_is_an_error),
        WORLD_TEST(another_build_gives_no_names),
        WORLD_TEST(past_the_quota_names_last_until_a_restart),
        WORLD_TEST(a_failed_copy_is_made_once_there_is_room),
        WORLD_TEST(a_sweep_keeps_what_is_listed_or_new),
        WORLD_TEST(what_a_crash_leaves_is_cleared),
        WORLD_TEST(a_glob_gives_its_functions_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
