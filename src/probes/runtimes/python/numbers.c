/* Numbers whose repr would run the handlers of signals, or give the thread a decimal context. */
#include "probes/runtimes/python/python.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    INTEGER_BITS_MOST = 1024,
    BILLION = 1000000000,
};

/* Hexadecimal digits are to be had with no look at signals. */
static void format_big_int(struct value_text *out, py_object *value)
{
    uint32_t groups[INTEGER_BITS_MOST / 29 + 1]; /* of nine digits, the lowest first */
    size_t count = 0;
    py_object *hex = py.PyNumber_ToBase(value, 16);
    const char *text = text_of_str(hex);
    format_text(out, !text ? "?" : *text == '-' ? "-" : "");
    for (const char *at = text ? strchr(text, 'x') + 1 : ""; *at; at++) {
        uint64_t carry = (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
        for (size_t i = 0; i < count; i++, carry /= BILLION)
            groups[i] = (uint32_t)((carry += (uint64_t)groups[i] * 16) % BILLION);
        if (carry)
            groups[count++] = (uint32_t)carry;
    }
    for (size_t i = count; i--;) {
        char digits[16];
        snprintf(digits, sizeof digits, "%0*" PRIu32, i + 1 < count ? 9 : 1, groups[i]);
        format_text(out, digits);
    }
    py.Py_DecRef(hex);
}

void format_int(struct value_text *out, py_object *value)
{
    int overflow;
    if (out->is_full)
        return;
    long long number = py.PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) {
        format_signed(out, number);
    } else if (py._PyLong_NumBits(value) <= INTEGER_BITS_MOST) {
        format_big_int(out, value);
    } else {
        format_text(out, "<int of ");
        format_unsigned(out, py._PyLong_NumBits(value));
        format_text(out, " bits>");
    }
}

bool format_range(struct value_text *out, py_object *value)
{
    py_object **start_stop_step = body_of(value);
    int overflow,
        count = py.PyLong_AsLongLongAndOverflow(start_stop_step[2], &overflow) == 1 ? 2 : 3;
    for (int i = 0; i < count; i++) {
        format_text(out, i ? ", " : "range(");
        format_int(out, start_stop_step[i]);
    }
    format_text(out, ")");
    return true;
}

/* What follows the header of a Decimal: its hash, and libmpdec's mpd_t. */
struct decimal {
    ssize_t hash;
    uint8_t flags;
    int64_t exponent, digit_count, word_count, room;
    const uint64_t *words; /* of 19 digits, the lowest first */
};

enum {
    DECIMAL_IS_NEGATIVE = 1,
    DECIMAL_IS_INFINITE = 2,
    DECIMAL_IS_NAN = 4,
    DECIMAL_IS_SIGNALLING = 8,
};

/* With a point after the first `whole` of them, unless that is none or all. */
static void format_digits(struct value_text *out, const struct decimal *number, int64_t whole)
{
    int64_t written = 0;
    for (int64_t i = number->word_count; i-- && !out->is_full;) {
        char digits[24];
        snprintf(digits, sizeof digits, "%0*" PRIu64, written ? 19 : 1, number->words[i]);
        for (const char *at = digits; *at; at++, written++) {
            format_text(out, written && written == whole ? "." : "");
            format_bytes(out, at, 1);
        }
    }
}

/* By the rule to-scientific-string of the General Decimal Arithmetic Specification. */
bool format_decimal(struct value_text *out, py_object *value)
{
    const struct decimal *number = body_of(value);
    int64_t whole = number->exponent + number->digit_count;
    format_text(out, number->flags & DECIMAL_IS_NEGATIVE ? "Decimal('-" : "Decimal('");
    if (number->flags & DECIMAL_IS_INFINITE) {
        format_text(out, "Infinity");
    } else if (number->flags & (DECIMAL_IS_NAN | DECIMAL_IS_SIGNALLING)) {
        format_text(out, number->flags & DECIMAL_IS_NAN ? "NaN" : "sNaN");
        format_digits(out, number, 0);
    } else if (number->exponent <= 0 && whole > -6) {
        format_bytes(out, "0.00000", whole > 0 ? 0 : (size_t)(2 - whole));
        format_digits(out, number, whole);
    } else {
        format_digits(out, number, 1);
        format_text(out, whole > 0 ? "E+" : "E");
        format_signed(out, whole - 1);
    }
    format_text(out, "')");
    return true;
}
