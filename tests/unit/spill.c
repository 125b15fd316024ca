#include "tests/support/unit.h"

#include "base/files.h"
#include "spill/spread.h"

START_TEST(the_sorter_is_stable_in_memory_and_on_disk)
{
    enum {
        COUNT = 120000
    };
    const size_t memory[] = {64 << 20, 200 << 10};
    struct error error = {0};
    struct scratch scratch;
    struct sorter sorter;
    uint64_t seed = 1;
    scratch_open(&scratch, temporary_directory(), &error);
    sorter_open(&sorter, &scratch, 3, 2, memory[_i]);
    for (int64_t i = 0; i < COUNT; i++) {
        int64_t wide = (int64_t)((random_below(&seed, 8) - 4) << 61);
        sorter_add(&sorter, (int64_t[]){wide, (int64_t)random_below(&seed, 5000) - 9, i});
    }
    int64_t last[3] = {INT64_MIN, INT64_MIN}, count = 0, sum = 0, misplaced = 0;
    for (const int64_t *record; (record = sorter_next(&sorter)); count++) {
        int field = record[0] != last[0] ? 0 : record[1] != last[1] ? 1 : 2;
        misplaced += record[field] <= last[field];
        sum += record[2];
        memcpy(last, record, sizeof last);
    }
    ck_assert(!misplaced && count == COUNT && sum == (int64_t)COUNT * (COUNT - 1) / 2 &&
              !failed(&error));
    ck_assert_int_eq(scratch.flushed > 0, _i);
    sorter_close(&sorter);
    scratch_close(&scratch);
}
END_TEST

START_TEST(scratch_reads_back_what_was_last_written)
{
    struct error error = {0};
    struct scratch scratch;
    struct buffer model = {0};
    char bytes[9000], got[sizeof bytes];
    uint64_t seed = 2;
    scratch_open(&scratch, temporary_directory(), &error);
    for (int round = 0; round < 3000; round++) {
        size_t size = random_below(&seed, round % 4 ? 200 : sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)random_below(&seed, 256);
        ck_assert_int_eq(scratch_append(&scratch, bytes, size), model.size);
        buffer_add(&model, (struct text){bytes, size});
        size_t room = model.size - size + 1,
               offset = room - 1 - random_below(&seed, MIN(room, 300000));
        scratch_read(&scratch, (int64_t)offset, got, size);
        ck_assert(!memcmp(got, buffer_text(&model).data + offset, size));
        scratch_overwrite(&scratch, (int64_t)offset, bytes, size);
        memcpy(buffer_string(&model) + offset, bytes, size);
    }
    ck_assert(scratch.flushed && !failed(&error));
    scratch_close(&scratch);
    buffer_free(&model);
}
END_TEST

START_TEST(percentiles_stay_exact_past_the_memory_for_them)
{
    enum {
        COUNT = 400000
    };
    struct error error = {0};
    struct scratch scratch;
    struct spreads spreads;
    struct spread spread;
    scratch_open(&scratch, temporary_directory(), &error);
    spreads_open(&spreads, &scratch);
    for (int64_t i = 0; i < COUNT; i++) {
        spreads_add(&spreads, 7, (i * 7919 % COUNT + 1) * 20000);
        spreads_add(&spreads, 2, i % 2);
    }
    ck_assert(spreads_next(&spreads, &spread) == 2 && spread.median == 0 && spread.p95 == 1);
    ck_assert_uint_eq(spreads_next(&spreads, &spread), 7);
    ck_assert(spread.min == 20000 && spread.median == 4000000000 && spread.p95 == 7600000000 &&
              spread.max == 8000000000);
    ck_assert_uint_eq(spreads_next(&spreads, &spread), 0);
    spreads_close(&spreads);
    scratch_close(&scratch);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_sorter_is_stable_in_memory_and_on_disk, 0, 2);
    tcase_add_test(tests, scratch_reads_back_what_was_last_written);
    tcase_add_test(tests, percentiles_stay_exact_past_the_memory_for_them);
}
