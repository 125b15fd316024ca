#include "base/units.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/word.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

static bool take_sign(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative = take_sign(&at, end);
    if (at == end)
        return false;
    for (*exponent = 0; at < end && is_digit(*at); at++)
        *exponent = MIN(*exponent * 10 + (*at - '0'), INT32_MAX);
    *exponent = negative ? -*exponent : *exponent;
    return at == end;
}

/* For digits around a point that need no rounding and cannot overflow, as nearly all do. */
static bool parse_plain_decimal(struct text text, int scale, int64_t *value)
{
    enum {
        MOST_DIGITS = 19
    };
    const char *at = text.data, *end = at + text.size;
    uint64_t result = 0;
    for (; end - at >= 8 && count_digits(at) == 8; at += 8)
        result = add_digits(result, at, 8);
    for (; at < end && is_digit(*at); at++)
        result = result * 10 + (uint64_t)(*at - '0');
    if (at == text.data || at - text.data + scale > MOST_DIGITS)
        return false;
    for (at += at < end && *at == '.'; at < end && is_digit(*at) && scale > 0; at++, scale--)
        result = result * 10 + (uint64_t)(*at - '0');
    for (; scale > 0; scale--)
        result *= 10;
    if (at < end || scale || result > INT64_MAX)
        return false;
    *value = (int64_t)result;
    return true;
}

bool parse_decimal(struct text text, int scale, int64_t *value)
{
    if (!text.size)
        return false;
    if (parse_plain_decimal(text, scale, value))
        return true;
    const char *at = text.data, *end = at + text.size, *point = NULL;
    bool negative = take_sign(&at, end);
    const char *digits = at;
    for (; at < end && (is_digit(*at) || (*at == '.' && !point)); at++)
        if (*at == '.')
            point = at;
    int64_t exponent = 0;
    if (at - digits == (point != NULL))
        return false;
    if (at < end && ((*at | 0x20) != 'e' || !parse_exponent(at + 1, end, &exponent)))
        return false;

    int64_t wanted = (point ? point : at) - digits + exponent + scale, result = 0;
    for (; wanted > 0 && (digits < at || result); wanted--) {
        digits += digits == point;
        int digit = digits < at ? *digits++ - '0' : 0;
        if (__builtin_mul_overflow(result, 10, &result) ||
            __builtin_add_overflow(result, digit, &result))
            return false;
    }
    digits += digits == point;
    if (wanted == 0 && digits < at && *digits >= '5' && __builtin_add_overflow(result, 1, &result))
        return false;
    *value = negative ? -result : result;
    return true;
}

bool parse_integer(struct text text, int64_t *value)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]) && (i || text.data[i] != '-'))
            return false;
    return parse_decimal(text, 0, value);
}

/* Cuts "1.5 ms" into its number, which it returns, and its unit. */
static struct text split_unit(struct text text, struct text *unit)
{
    text = text_trim(text);
    size_t size = text.size;
    while (size && !is_digit(text.data[size - 1]))
        size--;
    *unit = text_trim(text_after(text, size));
    return (struct text){text.data, size};
}

bool parse_duration(struct text text, int64_t *ns)
{
    static const struct {
        const char *name;
        int scale, factor;
    } units[] = {{"ns", 0, 1}, {"us", 3, 1}, {"µs", 3, 1},   {"μs", 3, 1},  {"ms", 6, 1},
                 {"s", 9, 1},  {"m", 9, 60}, {"min", 9, 60}, {"h", 9, 3600}};
    struct text unit, number = split_unit(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(unit, text_of(units[i].name)))
            return parse_decimal(number, units[i].scale, ns) && *ns >= 0 &&
                   !__builtin_mul_overflow(*ns, units[i].factor, ns);
    return !unit.size && parse_decimal(number, 9, ns) && *ns == 0;
}

bool parse_time_of_day(struct text text, int64_t *ns)
{
    const char *colon = text_find(text, TEXT(":"));
    if (!colon || !is_digit(text.data[0]))
        return false;
    struct text rest = text_after(text, (size_t)(colon - text.data) + 1);
    int64_t hours, minutes, seconds = 0;
    if (rest.size < 2 || !is_digit(rest.data[0]) ||
        !parse_integer(text_between(text.data, colon), &hours) ||
        !parse_integer((struct text){rest.data, 2}, &minutes))
        return false;
    if (rest.size > 2 && (rest.data[2] != ':' || !parse_decimal(text_after(rest, 3), 9, &seconds)))
        return false;
    if (hours > 23 || minutes > 59 || seconds < 0 || seconds >= 61 * SECOND)
        return false;
    *ns = (hours * 60 + minutes) * 60 * SECOND + seconds;
    return true;
}

bool parse_size(struct text text, int64_t *bytes)
{
    static const char *const units[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    struct text unit, number = split_unit(text, &unit);
    for (size_t power = 0; power < COUNT_OF(units); power++) {
        for (size_t i = 0; i < COUNT_OF(*units); i++) {
            if (strlen(units[power][i]) != unit.size ||
                strncasecmp(unit.data, units[power][i], unit.size))
                continue;
            int64_t thousandths;
            if (!parse_decimal(number, 3, &thousandths) || thousandths < 0 ||
                __builtin_mul_overflow(thousandths, INT64_C(1) << 10 * power, bytes))
                return false;
            *bytes /= 1000;
            return true;
        }
    }
    return false;
}

__attribute__((format(printf, 1, 2))) static struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

struct label format_duration(int64_t ns)
{
    const char *units[] = {unicode_is_shown() ? "µs" : "us", "ms", "s"}, *sign = ns < 0 ? "-" : "";
    uint64_t size = magnitude(ns), seconds = size / SECOND;
    if (size < 1000)
        return label_of("%" PRId64 " ns", ns);
    if (size >= 10 * DAY)
        return label_of("%s%" PRIu64 "d %02" PRIu64 "h", sign, size / DAY, seconds / 3600 % 24);
    if (seconds >= 3600)
        return label_of("%s%" PRIu64 "h %02" PRIu64 "m", sign, seconds / 3600, seconds / 60 % 60);
    if (seconds >= 100)
        return label_of("%s%" PRIu64 "m %02" PRIu64 "s", sign, seconds / 60, seconds % 60);
    double value = (double)size / 1000;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    return label_of("%s%.*f %s", sign, (value < 9.995) + (value < 99.95), value, units[unit]);
}

struct label format_moment(int64_t ns, int64_t step_ns)
{
    int decimals = 9;
    uint64_t unit = 1;
    for (; decimals > 1 && (int64_t)unit * 10 <= step_ns; decimals--)
        unit *= 10;
    return label_of("%s%" PRIu64 ".%0*" PRIu64 " s", ns < 0 ? "-" : "", magnitude(ns) / SECOND,
                    decimals, magnitude(ns) % SECOND / unit);
}

struct label format_count(int64_t count)
{
    struct label digits = label_of("%" PRIu64, magnitude(count)), label = {"-"};
    size_t size = strlen(digits.text), at = count < 0;
    for (size_t i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            label.text[at++] = ',';
        label.text[at++] = digits.text[i];
    }
    return label;
}

struct label format_short_count(int64_t count)
{
    if (count < 10000)
        return format_count(count);
    const char *unit = "kMGTPE";
    double value = (double)count / 1000;
    for (; value >= 999.5; unit++)
        value /= 1000;
    return label_of("%.*f%c", value < 99.95, value, *unit);
}

struct label format_time_of_day(int64_t ns_since_midnight)
{
    int64_t ns = (ns_since_midnight % DAY + DAY) % DAY;
    int seconds = (int)(ns / SECOND);
    return label_of("%02d:%02d:%02d.%06d", seconds / 3600, seconds / 60 % 60, seconds % 60,
                    (int)(ns % SECOND / MICROSECOND));
}

int64_t local_time_of_day(int64_t epoch_ns)
{
    time_t seconds = epoch_ns / SECOND;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    return ((epoch_ns % DAY + local.tm_gmtoff * SECOND) % DAY + DAY) % DAY;
}

int64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

struct label count_of(int64_t count, const char *noun)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.16s %.24s%s", format_short_count(count).text, noun,
             count == 1 ? "" : "s");
    return label;
}
