/* What `find` looks for in one value or line. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include "base/pattern.h"

enum needle_style {
    /* A number matches that number however it is written, and no part of another. Other text
     * matches anywhere, and in any case unless it has a capital. */
    NEEDLE_USUAL,
    NEEDLE_WHOLE,   /* the same, but it must be all of the value, and case counts */
    NEEDLE_ROUNDED, /* a number also matches those that round to it */
    NEEDLE_REGEX
};

struct needle {
    enum needle_style style;
    char *typed;
    bool is_number, heeds_case;
    bool is_hex; /* so it is sought as text too, as the start of an address may be */
    long double number, tolerance;
    char telling_digit; /* one that every spelling of the number has, or 0 */
    struct regex regex;
    struct buffer scratch;
};

/* On failure there is nothing to free. */
bool needle_set(struct needle *needle, const char *typed, enum needle_style style,
                struct error *error);
/* The first match; its `data` is NULL if there is none. */
struct text needle_find(struct needle *needle, struct text text);
/* Whether it is a fraction sought just as typed, as one that was rounded for printing may be. */
bool needle_may_be_rounded(const struct needle *needle);
void needle_free(struct needle *needle);
