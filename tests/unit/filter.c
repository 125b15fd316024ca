#include "tests/support/unit.h"

#include "probes/abi/filter.h"
#include "rules/rules.h"

#include <fnmatch.h>

static struct raw_control *control_for(const char *json)
{
    struct rules rules = {0};
    struct error error = {0};
    rules_add_built_in(&rules);
    ck_assert_msg(rules_parse(&rules, text_of(json), "test", &error), "%s", error.message);
    struct raw_control *control = rules_control(&rules);
    rules_free(&rules);
    return control;
}

static void random_word(uint64_t *seed, const char *letters, char word[8])
{
    size_t size = random_below(seed, 8);
    for (size_t i = 0; i < size; i++)
        word[i] = letters[random_below(seed, strlen(letters))];
    word[size] = '\0';
}

START_TEST(globs_agree_with_fnmatch)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        char pattern[8], text[8];
        random_word(&seed, "ab*?", pattern);
        random_word(&seed, "ab", text);
        if (glob_matches(pattern, text) != !fnmatch(pattern, text, 0))
            ck_abort_msg("'%s' on '%s'", pattern, text);
    }
    ck_assert(glob_matches("*::operator[]", "Table::operator[]"));
}

static bool is_included(const char *pattern)
{
    static const struct function_facts save = {.name = "Order.save",
                                               .alias = "shop.db.Order.save",
                                               .module = "shop.db",
                                               .file = "/srv/tests/shop/db.py"};
    char *json = xformat("{\"functions\": [\"%s\"]}", pattern);
    struct raw_control *control = control_for(json);
    bool included = filter_function(control, &save) & FUNCTION_TRACED;
    free(control);
    free(json);
    return included;
}

START_TEST(a_pattern_names_a_function_module_or_file)
{
    static const char *const matching[] = {"Order.save", "Order.*", "*.save",     "shop",
                                           "shop.db",    "db.py",   "shop/db.py", "/srv/*"};
    static const char *const others[] = {"Order", "sho", "test*", "db*", "b.py", "hop/db.py"};
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        ck_assert_msg(is_included(matching[i]), "%s", matching[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!is_included(others[i]), "%s", others[i]);
}

START_TEST(secrets_are_known_however_they_are_spelled)
{
    static const char *const secret[] = {
        "password",    "DB_PASSWD", "accessToken", "X-Api-Key",     "secrets",   "pwd",
        "card_pin",    "db_pass",   "dbPass",      "DBPass",        "--db-pass", "PASS2",
        "auth_header", "pwdHash",   "smtp.pass",   "account_tokens"};
    static const char *const plain[] = {"author",    "passenger", "key",      "tokenizer",
                                        "maxTokens", "",          "bypass",   "COMPASS",
                                        "passed",    "coAuthor",  "nextToken"};
    struct raw_control *control =
        control_for("{\"mask\": [\"*PIN\"], \"reveal\": [\"next_token\"]}");
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        ck_assert_msg(filter_is_secret(control, secret[i], strlen(secret[i])), "%s", secret[i]);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        ck_assert_msg(!filter_is_secret(control, plain[i], strlen(plain[i])), "%s", plain[i]);
    free(control);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, globs_agree_with_fnmatch);
    tcase_add_test(tests, a_pattern_names_a_function_module_or_file);
    tcase_add_test(tests, secrets_are_known_however_they_are_spelled);
}
