/* The streaming scanners against cJSON. */

#include "tests/support/unit.h"

#include "base/json_tree.h"
#include "base/units.h"
#include "formats/chrome/event_template.h"

static uint64_t seed = 1;
static struct chrome_habits habits;

#define PICK(choices) text_of((choices)[random_below(&seed, COUNT_OF(choices))])

static void add_space(struct buffer *out)
{
    static const char *const spaces[] = {"", "", "", "", "", " ", "\r\n\t"};
    buffer_add(out, PICK(spaces));
}

static void add_scalar(struct buffer *out)
{
    static const char *const pieces[] = {"a",       "plain text of some length",
                                         "\\\"",    "\\\\",
                                         "\\n",     "é",
                                         "\\u00e9", "\\ud83d\\ude80",
                                         "}",       ",",
                                         "\\/"};
    static const char *const words[] = {"0",
                                        "-1",
                                        "12",
                                        "12345678",
                                        "123456789",
                                        "1.5",
                                        "868304494.817",
                                        "0.001",
                                        "1767182400123456.789",
                                        "2.00049",
                                        "1e3",
                                        "-2.5E-2",
                                        "9999999999999999",
                                        "true",
                                        "false",
                                        "null"};
    if (random_below(&seed, 2)) {
        buffer_add(out, PICK(words));
        return;
    }
    buffer_add_char(out, '"');
    for (uint64_t left = random_below(&seed, 5); left--;)
        buffer_add(out, PICK(pieces));
    buffer_add_char(out, '"');
}

static const char *const keys[] = {"ph",  "ts",   "dur", "pid", "tid",   "name",
                                   "cat", "args", "tts", "t",   "names", "pi"};

static void add_container(struct buffer *out, bool is_object, int depth)
{
    buffer_add_char(out, is_object ? '{' : '[');
    uint64_t first = random_below(&seed, COUNT_OF(keys));
    for (uint64_t i = 0, count = random_below(&seed, depth ? 3 : 10); i < count; i++) {
        buffer_add(out, i ? TEXT(",") : TEXT(""));
        add_space(out);
        if (is_object)
            buffer_printf(out, "\"%s\":", keys[(first + i) % COUNT_OF(keys)]);
        add_space(out);
        if (depth < 3 && !random_below(&seed, 5))
            add_container(out, random_below(&seed, 2), depth + 1);
        else
            add_scalar(out);
        add_space(out);
    }
    buffer_add_char(out, is_object ? '}' : ']');
}

static void assert_same(struct text ours, const cJSON *theirs)
{
    struct buffer strict = {0};
    json_add_strict(&strict, ours);
    cJSON *again = cJSON_Parse(buffer_string(&strict));
    ck_assert(!text_find(buffer_text(&strict), TEXT("\n")));
    ck_assert_msg(cJSON_Compare(again, theirs, true), "%.*s", TEXT_ARGS(ours));
    if (cJSON_IsString(theirs))
        ck_assert_text(json_unquote(ours, &strict), theirs->valuestring);
    cJSON_Delete(again);
    buffer_free(&strict);
}

static void assert_time(int64_t quick, struct text written)
{
    int64_t exact;
    ck_assert(quick == UNKNOWN || (parse_decimal(written, 3, &exact) && exact == quick));
}

START_TEST(events_have_the_members_that_cjson_finds)
{
    struct buffer text = {0};
    int quick_times = 0;
    for (int round = 0; round < 5000; round++) {
        text.size = 0;
        add_container(&text, true, 0);
        size_t size = text.size;
        buffer_repeat(&text, ' ', random_below(&seed, 150));
        cJSON *theirs = cJSON_Parse(buffer_string(&text));
        struct json json = json_over(buffer_text(&text));
        struct chrome_event event;
        chrome_scan_event(&json, &habits, &event);
        ck_assert(theirs && !json.status && json.at == text.data + size);
        for (enum chrome_key key = 0; key <= CHROME_TTS; key++) {
            const cJSON *member = cJSON_GetObjectItemCaseSensitive(theirs, keys[key]);
            ck_assert_int_eq(chrome_get(&event, key).size > 0, member && !cJSON_IsNull(member));
            if (chrome_get(&event, key).size)
                assert_same(chrome_get(&event, key), member);
        }
        assert_time(event.time, chrome_get(&event, CHROME_TS));
        assert_time(event.duration, chrome_get(&event, CHROME_DUR));
        quick_times += event.time != UNKNOWN;
        cJSON_Delete(theirs);
    }
    ck_assert_int_gt(quick_times, 50);
    buffer_free(&text);
}
END_TEST

START_TEST(what_producers_get_away_with_is_made_strict)
{
    static const char *const cases[][2] = {
        {"[NaN]", "[\"NaN\"]"},
        {"[-Infinity]", "[\"-Infinity\"]"},
        {"[inf]", "[\"inf\"]"},
        {"[1,]", "[1]"},
        {"{\"a\":1,}", "{\"a\":1}"},
        {"[1, 2]", "[1,2]"},
        {"\"\x7f\"", "\"\\u007f\""},
        {"\"\\q\"", "\"\\\\q\""},
        {"{\"a, ]\":true}", "{\"a, ]\":true}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer strict = {0};
        json_add_strict(&strict, text_of(cases[i][0]));
        ck_assert_text(buffer_text(&strict), cases[i][1]);
        buffer_free(&strict);
    }
}
END_TEST

/* Each is scanned in memory of its exact size, so that a sanitizer sees any read past the end. */
static enum json_status status_of(struct text text, bool as_event)
{
    char *copy = memcpy(xmalloc(text.size), text.data, text.size);
    struct json json = json_over((struct text){copy, text.size});
    if (as_event)
        chrome_scan_event(&json, &habits, &(struct chrome_event){0});
    else
        json_take(&json);
    free(copy);
    return json.status;
}

START_TEST(a_cut_is_never_taken_for_damage_and_both_scanners_agree)
{
    static const char noise[] = "{}[]\",:\\ 0.x";
    struct buffer text = {0};
    for (int round = 0; round < 400; round++) {
        text.size = 0;
        add_container(&text, true, 0);
        for (size_t size = 0; size < text.size; size++)
            ck_assert_int_eq(status_of((struct text){text.data, size}, true), JSON_CUT);
        buffer_repeat(&text, ' ', 100);
        for (int i = 0; i < 20; i++) {
            char *victim = &text.data[1 + random_below(&seed, text.size - 101)], old = *victim;
            *victim = noise[random_below(&seed, sizeof noise - 1)];
            ck_assert_msg(status_of(buffer_text(&text), true) ==
                              status_of(buffer_text(&text), false),
                          "%s", buffer_string(&text));
            *victim = old;
        }
    }
    buffer_free(&text);
}
END_TEST

/* `D` stands for any digit, `P` for a phase and `N` for a name. */
static void add_spelled(struct buffer *out, const char *spelling)
{
    static const char *const names[] = {"f", "", "std::map<int, int>::at(int const&) {a.h:1}", "é"};
    for (; *spelling; spelling++) {
        if (*spelling == 'N')
            buffer_add(out, PICK(names));
        else if (*spelling == 'P')
            buffer_add_char(out, "BEX"[random_below(&seed, 3)]);
        else
            buffer_add_char(out, (char)(*spelling == 'D' ? '0' + random_below(&seed, 10)
                                                         : (uint64_t)*spelling));
    }
}

/* Gives whether a template took it, and teaches them if none did. */
static bool check_templates(struct event_templates *templates, struct text text)
{
    struct json json = json_over(text);
    struct chrome_event event;
    struct plain_call call;
    chrome_scan_event(&json, &habits, &event);
    bool is_plain = !json.status && is_plain_call(&event);
    while (json_peek(&json) == ',')
        json.at++;
    const char *next = event_template_take(templates, text.data, json.end, &call);
    if (!next) {
        if (is_plain && !json.status)
            event_template_learn(templates, &event, json.at);
        return false;
    }
    ck_assert_msg(is_plain && next <= json.at && call.phase == chrome_phase(&event) &&
                      call.time == event.time && call.duration == event.duration &&
                      text_equal(call.name, chrome_get(&event, CHROME_NAME)) &&
                      text_equal(call.pid, chrome_get(&event, CHROME_PID)) &&
                      text_equal(call.tid, chrome_get(&event, CHROME_TID)),
                  "%.*s", TEXT_ARGS(text));
    return true;
}

START_TEST(a_template_takes_only_what_the_scanner_reads_the_same)
{
    static const char *const spellings[] = {
        "{\"ts\":1DDDDDDDD.DDD,\"ph\":\"P\",\"pid\":1DDD,\"name\":\"N\"},\n",
        "{\"name\": \"N\", \"ph\": \"P\", \"ts\": DDDDDDDDDDDDDDDD.D, \"dur\": D, \"tid\": DD}, ",
        "{\"pid\":\"a1\",\"tid\":-1,\"name\":\"N\",\"cat\":\"c\",\"ph\":\"X\",\"ts\":D,\"dur\":DD."
        "DD}\r\n",
        "{\"ph\":\"E\",\"ts\":1DDDDDDD,\"tid\":1DDDDDDDDDDD},",
    };
    static const char noise[] = "{}[]\",:\\ 09.-eCMx\xff";
    static struct event_templates templates;
    struct buffer text = {0};
    int taken = 0;
    for (int round = 0; round < 20000; round++) {
        text.size = 0;
        add_spelled(&text, spellings[_i]);
        if (round % 2)
            text.data[random_below(&seed, text.size)] =
                noise[random_below(&seed, sizeof noise - 1)];
        buffer_repeat(&text, '{', 300);
        taken += check_templates(&templates, buffer_text(&text));
    }
    ck_assert_int_gt(taken, 2500);
    buffer_free(&text);
}
END_TEST

START_TEST(a_tree_takes_what_people_write_and_loses_nothing)
{
    struct error error = {0};
    struct json_tree tree = {.name = "file", .error = &error};
    ck_assert(json_tree_read(&tree,
                             TEXT("\r\n{\"a\": [\"\\d\\ud800\", \"caf\xe9\", \"x\ny\", NaN, "
                                  "\"x\\u0000y\",],\r\n\"a\": {\"b\": 9007199254740993},}\r\n"),
                             "thing"));
    const cJSON *list = tree.root->child, *number = list->next->child;
    const char *expected[] = {"\\d\xef\xbf\xbd", "caf\xe9", "x\ny", NULL, NULL};
    ck_assert_int_eq(cJSON_GetArraySize(list), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_pstr_eq(cJSON_GetStringValue(cJSON_GetArrayItem(list, (int)i)), expected[i]);
    ck_assert_text(json_origin(&tree, number)->written, "9007199254740993");
    ck_assert(json_is_first(&tree, list) && !json_is_first(&tree, list->next));
    ck_assert_str_eq(error.message, "file: line 4: \"a\" is given twice (at a)");
    ck_assert(!json_tree_close(&tree));
}
END_TEST

START_TEST(a_short_string_is_escaped_wherever_it_needs_to_be)
{
    static const char *const escapes[][2] = {
        {"~", "~"},          {"\"", "\\\""},      {"\\", "\\\\"}, {"\n", "\\n"},
        {"\x7f", "\\u007f"}, {"\x1b", "\\u001b"}, {"é", "é"},     {"\xff", "\xef\xbf\xbd"}};
    static const char before[] = "abcdefghijklmnopqr", after[] = "ABCDEFGHIJKLMNOPQR";
    struct buffer text = {0}, json = {0}, expected = {0};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        for (int first = 0; before[first]; first++)
            for (int last = 0; after[last]; last++) {
                text.size = json.size = expected.size = 0;
                buffer_printf(&text, "%.*s%s%.*s", first, before, escapes[i][0], last, after);
                buffer_printf(&expected, "\"%.*s%s%.*s\"", first, before, escapes[i][1], last,
                              after);
                json_add_string(&json, buffer_text(&text));
                ck_assert_str_eq(buffer_string(&json), buffer_string(&expected));
            }
    buffer_free(&text);
    buffer_free(&json);
    buffer_free(&expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_short_string_is_escaped_wherever_it_needs_to_be);
    tcase_add_test(tests, a_tree_takes_what_people_write_and_loses_nothing);
    tcase_add_test(tests, events_have_the_members_that_cjson_finds);
    tcase_add_loop_test(tests, a_template_takes_only_what_the_scanner_reads_the_same, 0, 4);
    tcase_add_test(tests, what_producers_get_away_with_is_made_strict);
    tcase_add_test(tests, a_cut_is_never_taken_for_damage_and_both_scanners_agree);
}
