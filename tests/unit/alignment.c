/* How diff pairs the calls of two traces. */

#include "tests/support/unit.h"

#include "analysis/diff/align.h"
#include "base/files.h"
#include "store/store.h"

#include <unistd.h>

enum {
    MOST_CALLS = 40000
};

/* Calls side by side: which function each is of, and its argument. */
struct calls {
    int count;
    int functions[MOST_CALLS], arguments[MOST_CALLS];
};

static struct calls calls[SIDES];
static int partners[MOST_CALLS]; /* of each call on the left; -1 for none */

static void add(int side, int function, int argument)
{
    calls[side].functions[calls[side].count] = function;
    calls[side].arguments[calls[side].count++] = argument;
}

static struct db *stored(const struct calls *made)
{
    struct error error = {0};
    struct buffer name = {0}, arguments = {0};
    char *path = xformat("%s/tracetui-test-%d.db", temporary_directory(), getpid());
    struct trace *trace = store_create(path, &(struct store_options){.replace = true}, &error);
    ck_assert_msg(trace, "%s", error.message);
    store_begin_file(trace, "test");
    uint32_t thread = trace_thread(trace, TEXT("1"), TEXT("1"));
    for (int64_t i = 0; i < made->count; i++) {
        name.size = arguments.size = 0;
        buffer_printf(&name, "f%d", made->functions[i]);
        buffer_printf(&arguments, "{\"n\":%d}", made->arguments[i]);
        trace_enter(trace, thread, 2 * i, trace_function(trace, buffer_text(&name), NO_TEXT, 0),
                    &(struct details){.arguments = buffer_text(&arguments)});
        trace_leave(trace, thread, 2 * i + 1, 0, NULL);
    }
    ck_assert_msg(store_finish(trace), "%s", error.message);
    struct db *db = db_open(path, "test", &error);
    ck_assert_msg(db, "%s", error.message);
    unlink(path);
    free(path);
    buffer_free(&name);
    buffer_free(&arguments);
    return db;
}

/* Passes over so many calls, and gives the index of the next, which it passes too; or -1. */
static int take_after(struct diff_input *input, struct cursor *cursor, int64_t skipped)
{
    for (;; skipped--) {
        struct diff_event event = cursor_peek(input, cursor);
        cursor_pass(input, cursor, &event);
        if (!event.kind || !skipped)
            return (int)event.id - 1;
    }
}

/* Follows one plan after another to the end. Gives how many pairs there were. */
static int pair_all(void)
{
    struct noise noise = {.is_off = true};
    struct diff_input inputs[SIDES];
    struct cursor cursors[SIDES];
    struct plan plan = {0};
    int count = 0;
    for (int side = 0; side < SIDES; side++) {
        inputs[side] = (struct diff_input){
            .db = stored(&calls[side]), .filter = {.noise = &noise}, .with_values = true};
        cursors[side] = cursor_in_lane(&inputs[side], 1);
    }
    memset(partners, -1, sizeof partners);
    for (;; count++) {
        if (!plan.count)
            align(inputs, &(struct matching){0}, cursors, &plan);
        struct move move = plan.items[--plan.count];
        int left = take_after(&inputs[LEFT], &cursors[LEFT], move.skipped[LEFT]);
        int right = take_after(&inputs[RIGHT], &cursors[RIGHT], move.skipped[RIGHT]);
        if (left < 0 || right < 0)
            break;
        ck_assert_int_eq(calls[LEFT].functions[left], calls[RIGHT].functions[right]);
        partners[left] = right;
    }
    for (int side = 0; side < SIDES; side++) {
        db_close(inputs[side].db);
        diff_input_free(&inputs[side]);
        calls[side].count = 0;
    }
    free(plan.items);
    return count;
}

START_TEST(arguments_tell_which_of_like_calls_is_missing)
{
    for (int i = 0; i < 10; i++) {
        add(LEFT, 0, i);
        if (i != 4)
            add(RIGHT, 0, i);
    }
    ck_assert_int_eq(pair_all(), 9);
    ck_assert_int_eq(partners[4], -1);
    ck_assert_int_eq(partners[5], 4);
}
END_TEST

START_TEST(changed_arguments_are_not_a_missing_call_and_a_new_one)
{
    for (int i = 0; i < 2; i++) {
        add(LEFT, 0, i);
        add(RIGHT, 0, i + 1);
    }
    ck_assert_int_eq(pair_all(), 2);
}
END_TEST

START_TEST(traces_meet_again_beyond_the_widest_window)
{
    for (int i = 0; i < 20000; i++) {
        add(LEFT, 1, 0);
        add(RIGHT, 2, 0);
    }
    add(RIGHT, 2, 0);
    add(LEFT, 3, 0);
    add(RIGHT, 3, 0);
    ck_assert_int_eq(pair_all(), 1);
    ck_assert_int_eq(partners[20000], 20001);
}
END_TEST

START_TEST(traces_with_nothing_in_common_have_no_pair)
{
    add(LEFT, 1, 0);
    add(RIGHT, 2, 0);
    ck_assert_int_eq(pair_all(), 0);
}
END_TEST

/* What only one side has is of functions that the other lacks, so one alignment is the best. */
START_TEST(every_call_that_both_made_finds_its_partner)
{
    static int expected[MOST_CALLS];
    uint64_t seed = (uint64_t)_i + 1;
    for (int i = 0; i < 600; i++) {
        for (int side = 0; side < SIDES; side++) {
            for (uint64_t extra = random_below(&seed, 25) ? 0 : random_below(&seed, 12); extra--;) {
                expected[calls[LEFT].count] = -1;
                add(side, 100 + side, 0);
            }
        }
        int function = (int)random_below(&seed, 5);
        expected[calls[LEFT].count] = calls[RIGHT].count;
        add(LEFT, function, i);
        add(RIGHT, function, i);
    }
    size_t count = (size_t)calls[LEFT].count;
    ck_assert_int_eq(pair_all(), 600);
    ck_assert(!memcmp(partners, expected, count * sizeof *expected));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, arguments_tell_which_of_like_calls_is_missing);
    tcase_add_test(tests, changed_arguments_are_not_a_missing_call_and_a_new_one);
    tcase_add_test(tests, traces_meet_again_beyond_the_widest_window);
    tcase_add_test(tests, traces_with_nothing_in_common_have_no_pair);
    tcase_add_loop_test(tests, every_call_that_both_made_finds_its_partner, 0, 4);
}
