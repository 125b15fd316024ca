/* What every unit test shares. A test file defines add_tests; main is here. */
#pragma once

#include "base/text.h"

#include <check.h>

void add_tests(TCase *tests);

/* A seeded generator: the same seed gives the same numbers on every machine. */
uint64_t random_below(uint64_t *seed, uint64_t limit);

#define ck_assert_text(actual, expected) assert_text((actual), (expected), __LINE__)
void assert_text(struct text actual, const char *expected, int line);
