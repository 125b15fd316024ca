/* Regular expressions that come from outside: POSIX's extended ones, and PCRE2's syntax wherever
 * POSIX defines nothing. Several threads may match with one. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct regex {
    struct matcher *matcher;
};

/* For the user's own. It ignores case unless it holds a capital. */
bool compile_pattern(struct regex *pattern, const char *typed, struct error *error);
/* For one found in a trace. Case counts. */
bool compile_stored_pattern(struct regex *pattern, const char *text, struct error *error);
/* For one that compiled. */
void regex_free(struct regex *pattern);

/* What every match begins with, in ASCII. It may be empty, and its case may not count. */
const char *pattern_prefix(const struct regex *pattern);
bool pattern_matches(const struct regex *pattern, const char *string);
/* The first match from `at`, a place in `string`; NO_TEXT if there is none. */
struct text pattern_find(const struct regex *pattern, const char *string, const char *at);

/* Why a match was given up, or NULL. Until that is cleared, nothing matches. db_error gives it
 * too, so that no search can take it for "no match". */
const char *pattern_failure(void);
void pattern_clear_failure(void);
