#include "tests/support/unit.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/memo.h"
#include "base/unicode.h"
#include "base/units.h"

START_TEST(decimals_are_exact)
{
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {{"1767182400123456.789", 1767182400123456789},
                 {"1.767182400123456e15", 1767182400123456000},
                 {"820031.7320000001", 820031732},
                 {"198.57599999999", 198576},
                 {"1.5e-1", 150},
                 {"2E3", 2000000},
                 {"-75000", -75000000},
                 {"0.0005", 1},
                 {"4e-9999999999999", 0},
                 {"0e9999999999999", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t ns = -1;
        ck_assert(parse_decimal(text_of(cases[i].text), 3, &ns));
        ck_assert_int_eq(ns, cases[i].ns);
    }
    const char *wrong[] = {"", "-", ".", "1e", "1.2.3", "0x10", "1e16", "null", "1 "};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!parse_decimal(text_of(wrong[i]), 3, &(int64_t){0}), "%s", wrong[i]);
}
END_TEST

START_TEST(typed_amounts_need_their_units)
{
    int64_t value;
    ck_assert(parse_duration(TEXT("1.5s"), &value) && value == 1500 * MILLISECOND);
    ck_assert(parse_duration(TEXT("20 µs"), &value) && value == 20000);
    ck_assert(parse_duration(TEXT("0"), &value) && value == 0);
    ck_assert(!parse_duration(TEXT("20"), &value));
    ck_assert(!parse_duration(TEXT("-1s"), &value));
    ck_assert(parse_time_of_day(TEXT("01:02:03.5"), &value) && value == 3723500 * MILLISECOND);
    ck_assert(!parse_time_of_day(TEXT("24:00"), &value));
    ck_assert(parse_size(TEXT("1.5mb"), &value) && value == 3 << 19);
}
END_TEST

START_TEST(figures_read_well)
{
    ck_assert_str_eq(format_duration(999).text, "999 ns");
    ck_assert_str_eq(format_duration(999600).text, "1.00 ms");
    ck_assert_str_eq(format_duration(12345).text, "12.3 µs");
    ck_assert_str_eq(format_duration(200 * SECOND).text, "3m 20s");
    ck_assert_str_eq(format_duration(12 * DAY + 7200 * SECOND).text, "12d 02h");
    ck_assert_str_eq(format_moment(1203999999, MILLISECOND).text, "1.203 s");
    ck_assert_str_eq(format_count(-1234567).text, "-1,234,567");
    ck_assert_str_eq(format_short_count(1234567).text, "1.2M");
}
END_TEST

START_TEST(control_codes_are_spelled_out)
{
    struct buffer out = {0};
    add_printable(&out, TEXT("\x1b[2J\n\xc2\x9b\xff日\xed\xa0\x80"));
    ck_assert_text(buffer_text(&out), "\\x1b[2J\\n\\x9b�日���");
    buffer_free(&out);
    ck_assert_uint_eq(text_width(TEXT("e\xcc\x81日")), 3);
    ck_assert_text(text_fit(TEXT("a日本"), 4), "a日");
}
END_TEST

START_TEST(map_and_intern_agree_with_an_array)
{
    struct map map = {0};
    struct intern table = {0};
    int64_t values[500] = {0};
    uint32_t ids[500] = {0}, distinct = 0;
    uint64_t seed = 1;
    for (int64_t step = 1; step < 20000; step++) {
        uint64_t key = random_below(&seed, COUNT_OF(values));
        ck_assert_int_eq(map_get(&map, key), values[key]);
        values[key] = random_below(&seed, 2) ? step : 0;
        if (values[key])
            *map_at(&map, key) = step;
        else
            map_remove(&map, key);
        ids[key] = ids[key] ? ids[key] : ++distinct;
        ck_assert_uint_eq(intern_add(&table, text_of(format_count(key * key * 999).text)),
                          ids[key]);
    }
    map_free(&map);
    intern_free(&table);
}
END_TEST

/* Keys that never come again make it rest, and it must then find its way back. */
START_TEST(a_memo_gives_the_right_answer_or_none)
{
    struct memo memo = {0};
    int hits = 0;
    for (int64_t step = 0; step < 1200000; step++) {
        int64_t number = step < 100000 ? step : step % 1000, square = number * number;
        struct text key = {(const char *)&number, sizeof number},
                    answer = {(const char *)&square, sizeof square}, known = memo_find(&memo, key);
        if (!known.data)
            memo_add(&memo, key, answer);
        else if (!text_equal(known, answer))
            ck_abort();
        hits += known.data != NULL;
    }
    ck_assert_int_gt(hits, 50000);
    memo_free(&memo);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, decimals_are_exact);
    tcase_add_test(tests, typed_amounts_need_their_units);
    tcase_add_test(tests, figures_read_well);
    tcase_add_test(tests, control_codes_are_spelled_out);
    tcase_add_test(tests, a_memo_gives_the_right_answer_or_none);
    tcase_add_test(tests, map_and_intern_agree_with_an_array);
}
