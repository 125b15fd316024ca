/* What a condition says of one call. */

#include "tests/support/unit.h"

#include "analysis/find/condition.h"
#include "values/stored.h"

#define TEN "xxxxxxxxxx"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

static const char *const arguments[][2] = {
    {"order", "Order{customer: Customer{id: 7}, id: 1042, token: <masked>, paid: True}"},
    {"items", "[{'sku': 'a b'}, 2.5, … 3 more]"},
    {"map", "{'1': 'text', 1: 'number', 'a.b]': 3}"},
    {"hash", "{\"ok\" => 1, ok: 2}"},
    {"note", "'one\\ntwo'"},
    {"long", "'" HUNDRED HUNDRED "…'"},
    {"cut", "Cart{size: 12…"},
    {"flag", "$true"},
    {"fd", "-1 ENOENT (No such file)"},
    {"http.status", "404"},
    {"content-type", "text/html"},
    {"depth", "9"},
};

/* 'y' if it holds, 'n' if not, and '?' if that cannot be told. */
static char verdict(const char *typed)
{
    struct buffer json = {0};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        argument_add(&json, text_of(arguments[i][0]), text_of(arguments[i][1]));
    struct stored_values values = {1, buffer_text(&json), TEXT("\"(200, {'n': 1})\""), NO_TEXT};
    struct call call = {.id = 1, .depth = 2, .total = {[MEASURE_WALL] = 5000000}};
    struct error error = {0};
    int fault;
    struct condition *condition = condition_parse(typed, &error, &fault);
    ck_assert_msg(condition, "%s: %s", typed, error.message);
    bool holds = condition_holds(condition, NULL, MEASURE_WALL, &call, &values);
    bool is_unknown = condition_met_partial(condition);
    condition_free(condition);
    buffer_free(&json);
    return (char)(holds ? 'y' : is_unknown ? '?' : 'n');
}

static const struct {
    char verdict;
    const char *typed;
} cases[] = {
    {'y', "order.id = 1042"},
    {'n', "order.id = 7"},
    {'y', "order.customer.id = 7"},
    {'y', "order['id'] >= 0x412"},
    {'n', "order.total != 1"},
    {'y', "order != None"},
    {'y', "order.paid = true and flag = TRUE"},
    {'y', "items[0].sku = 'a b'"},
    {'y', "items[-4] = 2.50"},
    {'n', "items.sku"},
    {'n', "items[5]"},
    {'y', "map[1] = number and map['1'] = text and map[\"a.b]\"] = 3"},
    {'y', "hash[:ok] = 2 and hash['ok'] = 1"},
    {'y', "note = 'one\\ntwo' and note = 'one\ntwo' and note ~ '^one.two$'"},
    {'y', "fd < 0 and fd ~ ENOENT"},
    {'y', "http.status = 404 and args['content-type'] = text/html"},
    {'y', "return[0] = 200 and result[1].n = 1"},
    {'y', "depth = 2 and args.depth = 9 and duration > 4ms and not exception"},
    {'y', "order.token"},
    {'y', "order.token = '<masked>'"},
    {'?', "order.token = abc"},
    {'?', "order.token != abc"},
    {'?', "order.token != 1"},
    {'?', "order.token ~ ask"},
    {'?', "order.token.kind"},
    {'?', "items[4] = 1"},
    {'?', "cut.size = 12"},
    {'?', "cut.size != 123"},
    {'?', "cut.total"},
    {'?', "long = " HUNDRED HUNDRED "y"},
    {'?', "long ~ y"},
    {'y', "long ~ ^x"},
    {'y', "long != short"},
    {'y', "cut.total > 0 or order.id = 1042"},
    {'n', "cut.total > 0 and order.id = 7"},
    {'?', "cut.total > 0 or order.id = 7"},
};

START_TEST(a_condition_and_its_opposite_agree)
{
    char expected = cases[_i].verdict, *opposite = xformat("not (%s)", cases[_i].typed);
    ck_assert_msg(verdict(cases[_i].typed) == expected, "%s", cases[_i].typed);
    ck_assert_msg(verdict(opposite) == (expected == '?'   ? '?'
                                        : expected == 'y' ? 'n'
                                                          : 'y'),
                  "%s", opposite);
    free(opposite);
}
END_TEST

START_TEST(a_mistake_is_shown_where_it_is)
{
    static const struct {
        const char *typed;
        int fault;
    } mistakes[] = {{"a[ = 1", 1},  {"a['b] = 1", 1}, {"a[] = 1", 1}, {"a. = 1", 1},
                    {"a = 1 b", 6}, {"(a", 2},        {"", 0}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct error error = {0};
        int fault = -1;
        ck_assert_ptr_null(condition_parse(mistakes[i].typed, &error, &fault));
        ck_assert_msg(fault == mistakes[i].fault, "%s: %d", mistakes[i].typed, fault);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_condition_and_its_opposite_agree, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_mistake_is_shown_where_it_is);
}
