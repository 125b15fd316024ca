#include "investigate/needle.h"

#include "investigate/words.h"
#include "query/output.h"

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

bool needle_set(struct needle *needle, const char *typed, enum needle_style style,
                struct error *error)
{
    *needle = (struct needle){.style = style, .heeds_case = style == NEEDLE_WHOLE};
    if (!*typed)
        return FAIL(error, "the value to find is empty");
    if (style == NEEDLE_REGEX && !compile_pattern(&needle->regex, typed, error))
        return false;
    needle->is_number = style != NEEDLE_REGEX && !strpbrk(typed, "xX") &&
                        read_number(text_of(typed), &needle->number);
    if (style == NEEDLE_ROUNDED && !needle->is_number)
        return FAIL(error, "'%s' is not a number, so nothing rounds to it", typed);
    needle->typed = xstrdup(typed);
    for (const char *at = typed; *at; at++)
        needle->heeds_case |= *at >= 'A' && *at <= 'Z';
    if (needle->is_number)
        take_number(needle, text_of(typed));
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

/* Digits in a name, an address or a version are not numbers. */
static struct text find_number(const struct needle *needle, struct text text)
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
        word_end = at += size + after.size;
    }
    return NO_TEXT;
}

static struct text find_text(struct needle *needle, struct text text)
{
    struct text wanted = text_of(needle->typed), searched = text;
    if (!needle->heeds_case) {
        buffer_set(&needle->scratch, text);
        for (size_t i = 0; i < text.size; i++)
            needle->scratch.data[i] |= is_letter(text.data[i]) ? 0x20 : 0;
        searched = buffer_text(&needle->scratch);
    }
    const char *found = text_find(searched, wanted);
    return found ? (struct text){text.data + (found - searched.data), wanted.size} : NO_TEXT;
}

struct text without_quotes(struct text spelling)
{
    bool is_quoted = spelling.size >= 2 && (*spelling.data == '\'' || *spelling.data == '"') &&
                     spelling.data[spelling.size - 1] == *spelling.data;
    return is_quoted ? (struct text){spelling.data + 1, spelling.size - 2} : spelling;
}

struct text needle_find(struct needle *needle, struct text text)
{
    if (!text.size)
        return NO_TEXT;
    if (needle->style == NEEDLE_REGEX) {
        regmatch_t match;
        text = without_quotes(text);
        buffer_set(&needle->scratch, text);
        return regexec(&needle->regex, buffer_string(&needle->scratch), 1, &match, 0)
                   ? NO_TEXT
                   : text_between(text.data + match.rm_so, text.data + match.rm_eo);
    }
    struct text found = needle->is_number ? find_number(needle, text) : find_text(needle, text);
    return needle->style != NEEDLE_WHOLE || found.size == text.size ||
                   found.size == without_quotes(text).size
               ? found
               : NO_TEXT;
}

void needle_free(struct needle *needle)
{
    if (needle->typed && needle->style == NEEDLE_REGEX)
        regfree(&needle->regex);
    free(needle->typed);
    buffer_free(&needle->scratch);
    *needle = (struct needle){0};
}
