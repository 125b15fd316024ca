/* Reading back each language's spelling of a value. */

#include "tests/support/unit.h"

#include "base/units.h"
#include "values/marks.h"
#include "values/stored.h"

#define ABSENT "(absent)"
#define NOT_KNOWN "(unknown)"
#define TEN "xxxxxxxxxx"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

static struct value_tree tree;

/* Keys have slashes between them. A number is an index. */
static struct text look_up(struct text spelling, const char *typed)
{
    struct value_key keys[8] = {0};
    size_t count = 0;
    for (const char *end; *typed; typed = end + (*end == '/'), count++) {
        end = strchrnul(typed, '/');
        keys[count].name = text_between(typed, end);
        keys[count].kind =
            parse_integer(keys[count].name, &keys[count].index) ? KEY_INDEX : KEY_NAME;
    }
    const struct value_node *node = value_find(&tree, spelling, (struct value_path){keys, count});
    return !node ? TEXT(ABSENT) : value_is_mark(node) ? TEXT(NOT_KNOWN) : node->text;
}

static const char *const look_ups[][3] = {
    /* Python */
    {"Order{customer: Customer{id: 7}, id: 1042}", "id", "1042"},
    {"Order{customer: Customer{id: 7}, id: 1042}", "customer/id", "7"},
    {"Order{customer: Customer{id: 7}}", "id", ABSENT},
    {"Order{note: 'id: 7, }', id: 1}", "id", "1"},
    {"Order{note: \"it's\\\\\", id: 1}", "id", "1"},
    {"{'a, b': 1, 'a': 2, (1, 'a'): 3, 4: [5, (6,)]}", "a", "2"},
    {"{'a, b': 1, 'a': 2, (1, 'a'): 3, 4: [5, (6,)]}", "4/1/0", "6"},
    {"{'1': 'text', 1: 'number'}", "1", "'number'"},
    {"{b'k\\n': 1}", "k\n", "1"},
    {"Box{a, b}': 1, id: 2}", "a, b}'", "1"},
    {"Box{a, b}': 1, id: 2}", "id", "2"},
    {"[Page[int, str]{id: 1}, 2]", "0/id", "1"},
    {"Job{error: <ValueError: it's {bad, id: 7>, id: 1}", "id", "1"},
    {"Job{error: <ValueError: a>, id: 7>, id: 1}", "id", "1"},
    {"[<E: a>, <E: b]>, 3]", "1", "<E: b]>"},
    {"Job{run: <function f.<locals>.<lambda>>, id: 1}", "id", "1"},
    {"((<class A>,), 2)", "1", "2"},
    {"deque([1, 2])", "-1", "2"},
    {"Fraction(1, 3)", "1", "3"},
    {"'{\"id\": 1}'", "id", ABSENT},
    {"Order(id=1, when=datetime.date(2020, 1, 2))", "when/2", "2"},
    {"defaultdict(<class 'int'>, {'id': 1})", "id", "1"},
    {"[<QuerySet [<User: a>, <User: b>]>, 2]", "1", "2"},
    {"<Request method='GET' size=3>", "size", "3"},
    /* Ruby */
    {"#<A::B @x=#<C @y=1>, @y=2>", "y", "2"},
    {"#<struct Point x=1, a b=2>", "a b", "2"},
    {"#<struct  x=1>", "x", "1"},
    {"#<struct (anonymous Struct) x=1>", "x", "1"},
    {"#<Foo:0x1f @a=1>", "a", "1"},
    {"#<User id: 1, name: \"x\">", "name", "\"x\""},
    {"{\"a\" => 1, b: :c, \"d e\": 2, [1] => 3}", "d e", "2"},
    {"{:a=>1}", "a", "1"},
    {"{>: 1, []=: 2, a=: 3, ==: 4, $,: 5, /: 6, b?: 7}", "b?", "7"},
    {"{>: 1, []=: 2, a=: 3, ==: 4, $,: 5, /: 6, b?: 7}", "a=", "3"},
    {"[:[], :<, :$', :a=, :\"x, y\", :/, 7]", "6", "7"},
    {"#<A @b=#<B @c=:>>, @d=1>", "d", "1"},
    {"#<A @b=#<B @c=:<=>>, @d=1>", "b/c", ":<=>"},
    {"#<A @b=#<B @c=:<=>, @d=1>", "b/c", ":<="},
    {"{a: /[}\"], b: 1/i, b: 2}", "b", "2"},
    {"[(1/2), 1..., \"a\"..\"b\", 2020-01-02 03:04:05 UTC, Set[1], 6]", "5", "6"},
    {"OpenStruct({id: 1})", "id", "1"},
    /* .NET and PowerShell */
    {"Job{Error: System.Exception: no, it's (bad, Id: 3}", "Id", "3"},
    {"Job{Kind: (Kind)7, Flags: F.A | F.B, At: 2020-01-02T03:04:05Z, C: '\\'', Id: 3}", "Id", "3"},
    {"2x2 [1, 2, 3, 4]", "3", "4"},
    {"{Tag: typeof(Dictionary<int, string>), Id: 3}", "Id", "3"},
    {"[pscustomobject]@{In=@{Id=7}; 'a b'=@(1, 2); Id=3}", "Id", "3"},
    {"[pscustomobject]@{In=@{Id=7}; 'a b'=@(1, 2); Id=3}", "a b/1", "2"},
    {"@{Type=[type]'Foo'; Error=IOException: a; b; Id=3}", "Id", "3"},
    {"@{Process=[Process]}", "Process/Id", NOT_KNOWN},
    /* strace, uftrace and JSON */
    {"{st_mode=S_IFREG|0644, st_size=12, ...}", "st_size", "12"},
    {"{st_mode=S_IFREG|0644, st_size=12, ...}", "st_ino", NOT_KNOWN},
    {"[{fd=3</a,b)>, events=POLLIN}, {fd=4<TCP:[a:1->b:2]>, events=0}]", "1/events", "0"},
    {"{family=AF_INET6, inet_pton(AF_INET6, \"::1\", &a), scope=0}", "scope", "0"},
    {"{caps=1<<CAP_KILL, at=1 /* a, b */, n=2} => {n=3}", "n", "2"},
    {"[\"ls\", \"abc\"..., \"-l\"]", "2", "\"-l\""},
    {"point{...}", "x", NOT_KNOWN},
    {"{\"a\":{\"id\":7},\"\\u00e9\":[true,null],\"id\":1}", "é/1", "null"},
    /* What is missing */
    {"Order{token: <masked>, id: 1}", "token/kind", NOT_KNOWN},
    {"Order{token: <masked>, id: 1}", "total", ABSENT},
    {"{<masked>: 1}", "id", NOT_KNOWN},
    {"Order{next: <unreadable>}", "next/id", NOT_KNOWN},
    {"Order{…}", "id", NOT_KNOWN},
    {"#<Order …>", "id", NOT_KNOWN},
    {"{'a': 1, … 2 more}", "b", NOT_KNOWN},
    {"[1, 2, … 2 more]", "3", NOT_KNOWN},
    {"[1, 2, … 2 more]", "4", ABSENT},
    {"[1, 2, … 2 more]", "-3", "2"},
    {"Order{note: 'a, id: 7…", "id", NOT_KNOWN},
    {"Order{note: 'a'…", "note", "'a'"},
    {"Order{a: 1, b: (], id: 2}", "id", NOT_KNOWN},
};

START_TEST(a_path_leads_to_just_that_part)
{
    struct text found = look_up(text_of(look_ups[_i][0]), look_ups[_i][1]);
    ck_assert_msg(text_equal(found, text_of(look_ups[_i][2])), "%s in %s is %.*s", look_ups[_i][1],
                  look_ups[_i][0], TEXT_ARGS(found));
}
END_TEST

START_TEST(a_cut_anywhere_gives_the_right_part_or_an_unknown_one)
{
    static const char whole[] = "Order{note: 'id: 1, \\'}', lines: [Line{id: 22}, {'id': 333}], "
                                "error: <E: it's>, id: 4444}";
    static const char *const paths[] = {"id", "note", "lines/0/id", "lines/1/id", "error"};
    for (size_t size = sizeof "Order"; size < sizeof whole - 1; size++) {
        char *cut = xformat("%.*s" ELLIPSIS, (int)size, whole);
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            struct text right = look_up(text_of(whole), paths[i]);
            struct text found = look_up(text_of(cut), paths[i]);
            bool is_start = text_ends(found, TEXT(ELLIPSIS)) &&
                            text_starts(right, (struct text){found.data, found.size - 3});
            ck_assert_msg(text_equal(found, right) || text_equal(found, TEXT(NOT_KNOWN)) ||
                              is_start,
                          "%s in %s is %.*s", paths[i], cut, TEXT_ARGS(found));
        }
        ck_assert_msg(spelling_has_gap(&tree, text_of(cut)), "%s", cut);
        free(cut);
    }
}
END_TEST

START_TEST(dots_are_a_cut_only_where_a_tracer_puts_them)
{
    static const char *const cut[] = {"'" HUNDRED HUNDRED "…'",
                                      "b'ab…'",
                                      "\"ab\"...",
                                      "[1, …]",
                                      "\"" HUNDRED "...\"",
                                      "<A " HUNDRED "...",
                                      "'Bearer <masked>'",
                                      "{'" HUNDRED HUNDRED "…': 1}",
                                      "[12…",
                                      "<optimized out>"};
    static const char *const whole[] = {"'Loading…'",    "Loading…", "'so...'",  "['…', '...]']",
                                        "values (?, ?)", "f(...)",   "it's (so", "[1...]"};
    for (size_t i = 0; i < COUNT_OF(cut); i++)
        ck_assert_msg(spelling_has_gap(&tree, text_of(cut[i])), "%s", cut[i]);
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        ck_assert_msg(!spelling_has_gap(&tree, text_of(whole[i])), "%s", whole[i]);
}
END_TEST

START_TEST(escapes_stand_for_their_bytes)
{
    ck_assert_text(
        value_unescape(TEXT("a\\n\\'\\\\\\x41\\101\\e\\u00e9\\ud83d\\ude00\\"), &tree.scratch),
        "a\n'\\AA\033é😀\\");
}
END_TEST

static bool is_same(void *context, struct text key, struct text left, struct text right)
{
    (void)context;
    (void)key;
    return text_equal(left, right);
}

static bool agree(struct text left, struct text right)
{
    static struct value_tree other;
    const struct value_node *a = value_parse(&tree, left, WHOLE_VALUE);
    const struct value_node *b = value_parse(&other, right, WHOLE_VALUE);
    bool agrees = values_agree(NO_TEXT, a, b, is_same, NULL);
    ck_assert(agrees == values_agree(NO_TEXT, b, a, is_same, NULL));
    return agrees;
}

START_TEST(values_differ_only_in_what_both_show)
{
    ck_assert(agree(TEXT("A{x: 1, y: 'ab c…"), TEXT("A{x: 1, y: 'ab cd', z…")));
    ck_assert(agree(TEXT("A{x: <masked>, y: 2}"), TEXT("A{x: 'a', y: 2}")));
    ck_assert(!agree(TEXT("A{x: <masked>, y: 2}"), TEXT("A{x: 'a', y: 3}")));
    ck_assert(!agree(TEXT("A{x: <masked>}"), TEXT("A{x: None}")));
    ck_assert(!agree(TEXT("A{…}"), TEXT("B{…}")));
    ck_assert(!agree(TEXT("A{…}"), TEXT("None")));
    ck_assert(!agree(TEXT("[1, … 2 more]"), TEXT("[1, … 3 more]")));
    ck_assert(!agree(TEXT("[1, 2, … 2 more]"), TEXT("[1, 2]")));
    ck_assert(!agree(TEXT("[… 2 items]"), TEXT("[]")));
    ck_assert(!agree(TEXT("'a <masked> b'"), TEXT("'a <masked> c'")));
    ck_assert(!agree(TEXT("'/a/" HUNDRED HUNDRED "…'"), TEXT("'/b/" HUNDRED HUNDRED "…'")));
    ck_assert(!agree(TEXT("'" HUNDRED HUNDRED "…'"), TEXT("'x'")));
}
END_TEST

static void check_node(const struct value_node *node)
{
    const char *end = node->text.data + node->text.size, *gap = value_first_gap(node);
    if (gap && (gap < node->text.data || gap > end))
        ck_abort_msg("the gap is outside %.*s", TEXT_ARGS(node->text));
    FOR_EACH_ITEM (item, node) {
        if (item->text.data < node->text.data || item->text.data + item->text.size > end ||
            item + item->size > node + node->size)
            ck_abort_msg("an item is outside %.*s", TEXT_ARGS(node->text));
        check_node(item);
    }
}

START_TEST(any_text_is_a_tree)
{
    static const char *const parts[] = {
        "'",  "\"", "\\", "(", ")",    "[",   "]",    "{",       "}",  "<",  ">", ",",
        ", ", ":",  ": ", "=", " => ", "#<",  "@",    "/",       "/*", "*/", " ", "a",
        "b",  "1",  "$",  ";", "…",    "...", MASKED, "struct ", "A{", "?"};
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        struct buffer made = {0};
        for (uint64_t count = random_below(&seed, 14); count--;)
            buffer_add(&made, text_of(parts[random_below(&seed, COUNT_OF(parts))]));
        /* With no byte to spare, so that a sanitizer sees a read past either end. */
        char *bytes = xmalloc(made.size + !made.size);
        struct text text = {memcpy(bytes, buffer_text(&made).data, made.size), made.size};
        const struct value_node *root = value_parse(&tree, text, WHOLE_VALUE);
        check_node(root);
        if (root->text.size != text.size || !values_agree(NO_TEXT, root, root, is_same, NULL))
            ck_abort_msg("%.*s is not itself", TEXT_ARGS(text));
        look_up(text, round % 2 ? "a/0" : "-1/a");
        buffer_free(&made);
        free(bytes);
    }
}
END_TEST

START_TEST(an_argument_is_found_by_its_longest_name)
{
    struct buffer arguments = {0};
    argument_add(&arguments, TEXT("self"), TEXT("A{}"));
    argument_add(&arguments, TEXT("order"), TEXT("Order{…}"));
    argument_add(&arguments, TEXT("order.total"), TEXT("4.5"));
    struct value_key keys[] = {
        {.name = TEXT("order")}, {.name = TEXT("total")}, {.name = TEXT("x")}};
    struct value_path path = {keys, 3};
    ck_assert_text(argument_on_path(buffer_text(&arguments), &path), "4.5");
    ck_assert(path.keys == &keys[2] && path.count == 1);
    ck_assert_text(argument_at(buffer_text(&arguments), 0), "\"Order{…}\"");
    ck_assert(arguments_have_gap(&tree, buffer_text(&arguments)));
    buffer_free(&arguments);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_path_leads_to_just_that_part, 0, COUNT_OF(look_ups));
    tcase_add_test(tests, a_cut_anywhere_gives_the_right_part_or_an_unknown_one);
    tcase_add_test(tests, dots_are_a_cut_only_where_a_tracer_puts_them);
    tcase_add_test(tests, escapes_stand_for_their_bytes);
    tcase_add_test(tests, values_differ_only_in_what_both_show);
    tcase_add_test(tests, any_text_is_a_tree);
    tcase_add_test(tests, an_argument_is_found_by_its_longest_name);
}
