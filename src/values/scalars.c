#include "values/scalars.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "values/bounds.h"

#include <math.h>
#include <stdio.h>

void format_integer(struct buffer *value, uint128 number, bool is_signed)
{
    char digits[48], *end = digits + sizeof digits, *at = end;
    bool is_negative = is_signed && number >> 127;
    for (number = is_negative ? -number : number; number > UINT64_MAX; number /= 10)
        *--at = (char)('0' + number % 10);
    for (uint64_t rest = (uint64_t)number; rest || at == end; rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (is_negative)
        *--at = '-';
    buffer_add(value, text_between(at, end));
}

static long double read_back(const char *digits, size_t size)
{
    return size == sizeof(float)    ? strtof(digits, NULL)
           : size == sizeof(double) ? strtod(digits, NULL)
                                    : strtold(digits, NULL);
}

void format_real(struct buffer *value, long double number, size_t size)
{
    char digits[48];
    if (fabsl(number) < 1e15L && number == (int64_t)number && (number || !signbit(number))) {
        format_integer(value, (uint128)(int64_t)number, true);
        buffer_add(value, TEXT(".0"));
        return;
    }
    for (int count = size == sizeof(float) ? 6 : size == sizeof(double) ? 15 : 18;; count++) {
        snprintf(digits, sizeof digits, "%.*Lg", count, number);
        if (count == 21 || read_back(digits, size) == number)
            break;
    }
    buffer_add(value, text_of(digits));
}

static void add_escaped(struct buffer *value, unsigned char byte, char quote, bool is_text)
{
    const char *escape = byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : byte == '\r' ? "\\r" : NULL;
    if (escape)
        buffer_add(value, text_of(escape));
    else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_text))
        buffer_printf(value, "\\x%02x", byte);
    else if (byte == '\\' || byte == (unsigned char)quote)
        buffer_printf(value, "\\%c", byte);
    else
        buffer_add_char(value, (char)byte);
}

void format_quoted(struct buffer *value, const unsigned char *text, size_t size, char quote)
{
    size_t shown = MIN(size, STRING_MOST);
    while (shown && shown < size && (text[shown] & 0xc0) == 0x80)
        shown--;
    bool is_text = utf8_is_valid((struct text){(const char *)text, shown});
    buffer_add_char(value, quote);
    for (size_t i = 0; i < shown; i++)
        add_escaped(value, text[i], quote, is_text);
    buffer_add(value, shown < size ? TEXT(ELLIPSIS) : TEXT(""));
    buffer_add_char(value, quote);
}
