/* A guard for regular expressions that come from outside. */
#pragma once

#include <stdbool.h>

/* regcomp copies whatever is repeated, so repeats of repeats take exponential memory. */
bool repeats_too_often(const char *pattern);
