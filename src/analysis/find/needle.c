#include "analysis/find/needle.h"

#include "analysis/words.h"
#include "query/output.h"
#include "values/value.h"

#include <math.h>

/* A number with this many digits is a binary fraction in full, as 0.30000000000000004 is. */
enum {
    INEXACT_DIGITS = 16
};
#define INEXACT_ERROR 1e-12L

static void take_number(struct needle *needle, struct text typed)
{
    const char *point = text_find(typed, TEXT("."));
    size_t decimals =
        point ? leading_digits(text_after(typed, (size_t)(point + 1 - typed.data))).size : 0;
    if (needle->style == NEEDLE_ROUNDED)
        needle->tolerance = 0.5L * powl(10, -(long double)decimals);
    else
        needle->telling_digit = needle->typed[strcspn(needle->typed, "123456789")];
}

/* The size of a number such as 1,234.50 at the start of the text, or 0. Its digits go to `bare`. */
static size_t grouped_number(struct text text, struct buffer *bare)
{
    size_t size = leading_digits(text).size;
    if (size > 3 || has_shape(text, "0") || !size || !has_shape(text_after(text, size), ",999"))
        return 0;
    buffer_add(bare, (struct text){text.data, size});
    for (; has_shape(text_after(text, size), ",9"); size += 4) {
        if (leading_digits(text_after(text, size + 1)).size != 3)
            return 0;
        buffer_add(bare, (struct text){text.data + size + 1, 3});
    }
    struct text fraction = text_after(leading_number(text_after(text, size - 3)), 3);
    buffer_add(bare, fraction);
    return size + fraction.size;
}

static char *without_grouping(const char *typed)
{
    struct buffer bare = {0};
    struct text digits = text_after(text_of(typed), *typed == '-');
    buffer_repeat(&bare, '-', *typed == '-');
    if (grouped_number(digits, &bare) != digits.size)
        buffer_set(&bare, text_of(typed));
    return buffer_string(&bare);
}

bool needle_set(struct needle *needle, const char *typed, enum needle_style style,
                struct error *error)
{
    *needle = (struct needle){.style = style, .heeds_case = style == NEEDLE_WHOLE};
    if (!*typed)
        return FAIL(error, "the value to find is empty");
    if (style == NEEDLE_REGEX && !compile_pattern(&needle->regex, typed, error))
        return false;
    needle->typed = without_grouping(typed);
    needle->is_number =
        style != NEEDLE_REGEX && read_number(text_of(needle->typed), &needle->number);
    needle->is_hex = needle->is_number && strpbrk(typed, "xX");
    if (style == NEEDLE_ROUNDED && !needle->is_number) {
        needle_free(needle);
        return FAIL(error, "'%s' is not a number, so nothing rounds to it", typed);
    }
    for (const char *at = typed; *at; at++)
        needle->heeds_case |= *at >= 'A' && *at <= 'Z';
    if (needle->is_number && !needle->is_hex)
        take_number(needle, text_of(needle->typed));
    return true;
}

static bool is_that_number(const struct needle *needle, struct text number)
{
    long double value;
    bool is_inexact = number.size > INEXACT_DIGITS && text_find(number, TEXT("."));
    if ((needle->telling_digit && !is_inexact &&
         !memchr(number.data, needle->telling_digit, number.size)) ||
        (needle->number < 0 && *number.data != '-' && !needle->tolerance))
        return false;
    if (leading_digits(number).size == number.size && !strpbrk(needle->typed, ".eE+-") &&
        *number.data != '0' && *needle->typed != '0')
        return text_equal(number, text_of(needle->typed));
    return read_number(number, &value) &&
           fabsl(value - needle->number) <=
               fmaxl(needle->tolerance, is_inexact ? fabsl(value) * INEXACT_ERROR : 0);
}

/* Not where the commas may be those of a list, as in [1,200]. */
static struct text find_grouped(struct needle *needle, struct text text, size_t at,
                                bool is_negative)
{
    const char *start = text.data + at - is_negative;
    if (start > text.data && (start[-1] == '[' || start[-1] == ','))
        return NO_TEXT;
    buffer_set(&needle->scratch, is_negative ? TEXT("-") : TEXT(""));
    size_t size = grouped_number(text_after(text, at), &needle->scratch);
    return size && is_that_number(needle, buffer_text(&needle->scratch))
               ? (struct text){start, size + is_negative}
               : NO_TEXT;
}

/* Digits in a name, an address or a version are not numbers. */
static struct text find_number(struct needle *needle, struct text text)
{
    for (size_t at = 0, word_end = SIZE_MAX; at < text.size;) {
        if (!is_word_byte(text.data[at])) {
            at += text.data[at] == '\\' ? 2 : 1;
            continue;
        }
        struct text rest = text_after(text, at), number = leading_number(rest);
        size_t size = number.size;
        while (size && has_shape(text_after(rest, size), ".9"))
            size += 1 + leading_digits(text_after(rest, size + 1)).size;
        bool is_negative = at && text.data[at - 1] == '-' && at - 1 != word_end;
        struct text after = leading_word(text_after(rest, size));
        struct text whole = {number.data - is_negative, size + is_negative};
        /* A unit may follow, but not the rest of a hash. */
        bool is_cut = after.size && (*after.data == 'x' || is_digit(after.data[after.size - 1]) ||
                                     after.size > 3);
        if (size && size == number.size && !is_cut && is_that_number(needle, whole))
            return whole;
        if (has_shape(text_after(rest, size), ",999") &&
            (whole = find_grouped(needle, text, at, is_negative)).data)
            return whole;
        word_end = at += size + after.size;
    }
    return NO_TEXT;
}

static struct text find_text(struct needle *needle, struct text text)
{
    struct text wanted = text_of(needle->typed);
    const char *found = (needle->heeds_case ? text_find : text_find_caseless)(text, wanted);
    return found ? (struct text){found, wanted.size} : NO_TEXT;
}

struct text needle_find(struct needle *needle, struct text text)
{
    if (!text.size)
        return NO_TEXT;
    if (needle->style == NEEDLE_REGEX) {
        text = value_unquoted(text);
        buffer_set(&needle->scratch, text);
        const char *string = buffer_string(&needle->scratch);
        struct text match = pattern_find(&needle->regex, string, string);
        return match.data ? (struct text){text.data + (match.data - string), match.size} : NO_TEXT;
    }
    struct text found = needle->is_number ? find_number(needle, text) : NO_TEXT;
    if (!found.data && (!needle->is_number || needle->is_hex))
        found = find_text(needle, text);
    return needle->style != NEEDLE_WHOLE || found.size == text.size ||
                   found.size == value_unquoted(text).size
               ? found
               : NO_TEXT;
}

bool needle_may_be_rounded(const struct needle *needle)
{
    return needle->is_number && needle->style == NEEDLE_USUAL && strchr(needle->typed, '.');
}

void needle_free(struct needle *needle)
{
    if (needle->typed && needle->style == NEEDLE_REGEX)
        regex_free(&needle->regex);
    free(needle->typed);
    buffer_free(&needle->scratch);
    *needle = (struct needle){0};
}
