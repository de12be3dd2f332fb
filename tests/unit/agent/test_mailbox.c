/* Requests reach the sender and their answers come back, and no slot is lost on the way. */
#include <pthread.h>
#include <sched.h>

#include "agent/loop/mailbox.h"
#include "tests/unit/support/unit.h"

enum { ASKERS = 24, REQUESTS_EACH = 200 };

static int start(void **state)
{
    (void)state;
    mailbox_forget();
    return 0;
}

static size_t fill_free_slots(void)
{
    size_t count = 0;
    while (mailbox_post(REQUEST_NOTE, 0, 0))
        count++;
    return count;
}

TEST(an_answer_reaches_the_one_who_asked)
{
    struct request *first = mailbox_post(REQUEST_PAUSE, 1, 0);
    struct request *second = mailbox_post(REQUEST_FLUSH, 2, 0);
    assert_ptr_equal(mailbox_next(NULL), first);
    assert_ptr_equal(mailbox_next(first), second);
    assert_true(second->kind == REQUEST_FLUSH && second->value == 2);

    mailbox_answer(second, -EPERM);
    assert_null(mailbox_next(first));
    assert_false(mailbox_wait(first, 0));
    assert_true(mailbox_wait(second, 0));
    assert_int_equal(mailbox_collect(second), -EPERM);
}

TEST(an_abandoned_request_is_still_served_and_then_frees_its_slot)
{
    struct request *request = mailbox_post(REQUEST_DETACH, 0, 0);
    assert_int_equal(mailbox_collect(request), -ETIMEDOUT);
    assert_int_equal(fill_free_slots(), 15);
    assert_ptr_equal(mailbox_next(NULL), request);
    request->begun = true;
    mailbox_answer(request, 0);
    assert_int_equal(fill_free_slots(), 1);
    assert_false(request->begun);
}

TEST(a_full_mailbox_refuses_only_at_the_deadline)
{
    fill_free_slots();
    int64_t deadline = sys_now() + 5 * (int64_t)NS_PER_MS;
    assert_null(mailbox_post(REQUEST_NOTE, 0, deadline));
    assert_true(sys_now() >= deadline);
}

static _Atomic int right_answers, askers_done;

static void *ask(void *first_value)
{
    int64_t deadline = sys_now() + 30 * (int64_t)NS_PER_SECOND;
    for (uintptr_t i = 0, value = (uintptr_t)first_value; i < REQUESTS_EACH; i++, value++) {
        struct request *request = mailbox_post(REQUEST_NOTE, value, deadline);
        if (request && mailbox_wait(request, deadline))
            right_answers += mailbox_collect(request) == (int)value;
    }
    askers_done++;
    return NULL;
}

TEST(more_threads_than_slots_each_get_their_own_answers)
{
    pthread_t askers[ASKERS];
    for (uintptr_t i = 0; i < ASKERS; i++)
        assert_int_equal(pthread_create(&askers[i], NULL, ask, (void *)(i * REQUESTS_EACH)), 0);
    for (; askers_done < ASKERS; sched_yield())
        for (struct request *request = NULL; (request = mailbox_next(request));)
            mailbox_answer(request, (int)request->value);
    for (size_t i = 0; i < ASKERS; i++)
        pthread_join(askers[i], NULL);
    assert_int_equal(right_answers, ASKERS * REQUESTS_EACH);
    assert_int_equal(fill_free_slots(), 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_answer_reaches_the_one_who_asked, start),
        cmocka_unit_test_setup(an_abandoned_request_is_still_served_and_then_frees_its_slot, start),
        cmocka_unit_test_setup(a_full_mailbox_refuses_only_at_the_deadline, start),
        cmocka_unit_test_setup(more_threads_than_slots_each_get_their_own_answers, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
