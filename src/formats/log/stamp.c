#include "formats/log/stamp.h"

#include "base/units.h"

#include <time.h>

static bool is_year(int year)
{
    return year >= 1970 && year <= 2100;
}

/* 0 if there is none. */
static int take_month_name(struct text *rest)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    struct text word = take_while(rest, is_letter);
    for (int i = 0; word.size >= 3 && i < (int)COUNT_OF(names); i++)
        if (names[i][0] == (word.data[0] | 0x20) && !strncasecmp(names[i], word.data, word.size))
            return i + 1;
    return 0;
}

/* Dec 31, 2025, or syslog's Dec 31. */
static bool take_month_first(struct text *rest, struct stamp *stamp)
{
    if (!(stamp->month = take_month_name(rest)) || !(take_date_separator(rest) | take_spaces(rest)))
        return false;
    stamp->is_month_named = true;
    stamp->day = take_digits(rest, 1, 2);
    take_character(rest, ',');
    struct text after = *rest;
    int year = take_date_separator(&after) || take_spaces(&after) ? take_digits(&after, 4, 4) : 0;
    if (is_year(year)) {
        stamp->year = year;
        *rest = after;
    }
    return true;
}

/* After the 31 of 31/Dec/2025, 31 Dec 2025, 31.12.2025 or 31/12/2025, or the 12 of 12/31/2025 or
 * Android's 12-31. */
static bool take_rest_of_date(struct text *rest, int first, struct stamp *stamp)
{
    char separator = take_date_separator(rest);
    bool is_named = (separator || take_spaces(rest)) && is_letter(first_character(*rest));
    int second = is_named ? take_month_name(rest) : separator ? take_digits(rest, 1, 2) : 0;
    struct text after = *rest;
    int year = take_date_separator(&after) || take_spaces(&after) ? take_digits(&after, 4, 4) : 0;
    if (!is_year(year)) {
        stamp->month = is_named ? second : first;
        stamp->day = is_named ? first : second;
        return is_named || separator == '-';
    }
    *rest = after;
    *stamp = (struct stamp){year, second, first, .may_swap = !is_named && separator != '.'};
    return true;
}

/* After the year of 2025-365T. */
static bool take_day_of_year(struct text *rest, struct stamp *stamp)
{
    struct text after = *rest;
    if (first_character(text_after(after, 3)) != 'T')
        return false;
    struct tm date = {.tm_year = stamp->year - 1900, .tm_mday = take_digits(&after, 3, 3)};
    timegm(&date);
    if (date.tm_year != stamp->year - 1900)
        return false;
    stamp->month = date.tm_mon + 1;
    stamp->day = date.tm_mday;
    *rest = after;
    return true;
}

static bool take_date(struct text *rest, struct stamp *stamp)
{
    if (!is_digit(first_character(*rest)))
        return take_month_first(rest, stamp);
    const char *start = rest->data;
    int first = take_digits(rest, 1, 8);
    size_t digits = (size_t)(rest->data - start);
    if (digits <= 2)
        return take_rest_of_date(rest, first, stamp);
    if (digits == 8 && is_year(first / 10000)) {
        *stamp = (struct stamp){.year = first / 10000, first / 100 % 100, first % 100};
        return true;
    }
    if (digits != 4)
        return false;
    if (!is_year(first)) { /* glog's 1231 */
        *stamp = (struct stamp){.month = first / 100, first % 100};
        return first_character(*rest) == ' ';
    }
    stamp->year = first;
    if (!take_date_separator(rest) && !take_spaces(rest))
        return false;
    if (take_day_of_year(rest, stamp))
        return true;
    stamp->month =
        is_letter(first_character(*rest)) ? take_month_name(rest) : take_digits(rest, 1, 2);
    stamp->day = take_date_separator(rest) || take_spaces(rest) ? take_digits(rest, 1, 2) : 0;
    return true;
}

static bool is_date(const struct stamp *stamp)
{
    return stamp->day > 0 && stamp->month > 0 && MAX(stamp->day, stamp->month) <= 31 &&
           (stamp->month <= 12 || (stamp->may_swap && stamp->day <= 12));
}

static void take_half(struct text *rest, struct stamp *stamp)
{
    struct text after = *rest;
    take_spaces(&after);
    char half = (char)(first_character(take_bytes(&after, 1)) | 0x20);
    bool has_dots = take_character(&after, '.');
    stamp->has_half = (half == 'a' || half == 'p') && stamp->hour <= 12 &&
                      (first_character(take_bytes(&after, 1)) | 0x20) == 'm' &&
                      (!has_dots || take_character(&after, '.')) &&
                      !is_name_character(first_character(after));
    if (stamp->has_half) {
        stamp->hour = stamp->hour % 12 + 12 * (half == 'p');
        *rest = after;
    }
}

static void take_fraction(struct text *rest, struct stamp *stamp)
{
    struct text after = text_after(*rest, 1), digits = take_while(&after, is_digit);
    char point = first_character(*rest);
    stamp->step = SECOND;
    if (!digits.size || (point != '.' && point != ',' && (point != ':' || digits.size != 3)))
        return;
    for (size_t i = 0; i < MIN(digits.size, 9); i++)
        stamp->ns += (digits.data[i] - '0') * (stamp->step /= 10);
    *rest = after;
}

/* 13:34:15 or 1:34:15 PM. After a date, also 1:34:15, 13.34.15 and 133415. */
static bool take_clock(struct text *rest, struct stamp *stamp)
{
    bool is_short = first_character(text_after(*rest, 1)) == ':';
    stamp->hour = take_digits(rest, 1, 2);
    char separator = first_character(*rest);
    bool is_packed = stamp->year && is_digit(separator);
    if (!is_packed && !take_character(rest, ':') && !(stamp->year && take_character(rest, '.')))
        return false;
    stamp->minute = take_digits(rest, 2, 2);
    int seconds = is_packed || take_character(rest, separator) ? take_digits(rest, 2, 2) : -1;
    if (MIN(stamp->hour, MIN(stamp->minute, seconds)) < 0 || stamp->hour > 23 ||
        stamp->minute > 59 || seconds > 60 || is_digit(first_character(*rest)))
        return false;
    stamp->ns = seconds * SECOND;
    take_fraction(rest, stamp);
    take_half(rest, stamp);
    /* More pairs make it a hardware address. */
    return stamp->month || ((!is_short || stamp->has_half) &&
                            !(first_character(*rest) == ':' &&
                              hex_digit(first_character(text_after(*rest, 1))) >= 0));
}

static void take_any_zone(struct text *rest, struct stamp *stamp)
{
    struct text after = *rest;
    if (!stamp->zone.kind && take_zone(&after, &stamp->zone))
        *rest = after;
}

static bool parts_fields(char c)
{
    return is_blank(c) || c == '"' || c == '\'' || c == ']' || c == '[' || c == ',' || c == ';' ||
           c == '|' || c == '.';
}

/* What stands between a date and its time, which may be the zone. */
static void take_joint(struct text *rest, struct stamp *stamp)
{
    char c = first_character(*rest);
    if (c == 'T' || c == 't' || c == '_' || c == ':' || c == '-' || c == ',' || c == '|')
        take_bytes(rest, 1);
    take_spaces(rest);
    if (is_digit(first_character(*rest)))
        return;
    struct text after = *rest;
    take_while(&after, parts_fields);
    if (is_digit(first_character(after)))
        *rest = after;
    else if (!take_prefix(rest, TEXT("at ")) && !take_prefix(rest, TEXT("- ")))
        take_any_zone(rest, stamp);
    take_spaces(rest);
}

bool take_stamp(struct text *rest, struct stamp *stamp)
{
    struct text after = *rest;
    *stamp = (struct stamp){0};
    if (take_date(&after, stamp) && is_date(stamp)) {
        take_joint(&after, stamp);
        *rest = after;
    } else {
        *stamp = (struct stamp){0};
    }
    if (!take_clock(rest, stamp))
        return false;
    take_any_zone(rest, stamp);
    /* date(1) and ctime(3) end with the year. */
    after = *rest;
    int year = stamp->month && !stamp->year && take_spaces(&after) ? take_digits(&after, 4, 5) : 0;
    if (is_year(year) && stamp->is_month_named) {
        stamp->year = year;
        *rest = after;
        take_any_zone(rest, stamp);
    }
    return true;
}
