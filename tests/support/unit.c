#include "tests/support/unit.h"

#include "base/unicode.h"

#include <stdlib.h>

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % limit;
}

void assert_text(struct text actual, const char *expected, int line)
{
    ck_assert_msg(text_equal(actual, text_of(expected)), "line %d: '%.*s', expected '%s'", line,
                  TEXT_ARGS(actual), expected);
}

int main(int argc, char **argv)
{
    setenv("LC_ALL", "C.UTF-8", 1);
    unicode_start();
    Suite *suite = suite_create(argv[argc - 1]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 120);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures > 0;
}
