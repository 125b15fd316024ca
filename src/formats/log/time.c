#include "formats/log/time.h"

#include "formats/log/stamp.h"
#include "formats/reading.h"

#include <time.h>

enum {
    SEARCHED_BYTES = 96,
    EPOCH_DIGITS = 10
};

static int64_t seconds_of(const struct stamp *stamp, int year)
{
    enum zone_kind zone = stamp->zone.kind;
    struct tm date = {.tm_year = year - 1900,
                      .tm_mon = stamp->month - 1,
                      .tm_mday = stamp->day,
                      .tm_hour = stamp->hour,
                      .tm_min = stamp->minute,
                      .tm_isdst = zone == ZONE_LOCAL_SUMMER     ? 1
                                  : zone == ZONE_LOCAL_STANDARD ? 0
                                                                : -1};
    return zone == ZONE_FIXED ? timegm(&date) - 60L * stamp->zone.minutes_ahead : mktime(&date);
}

static int64_t start_of_minute(struct calendar *calendar, const struct stamp *stamp)
{
    int minute[] = {stamp->year,
                    stamp->month,
                    stamp->day,
                    stamp->hour,
                    stamp->minute,
                    (int)stamp->zone.kind,
                    stamp->zone.minutes_ahead};
    if (memcmp(calendar->minute, minute, sizeof minute)) {
        struct tm latest = {0};
        memcpy(calendar->minute, minute, sizeof minute);
        gmtime_r(&(time_t){calendar->latest}, &latest);
        calendar->seconds = seconds_of(stamp, stamp->year ? stamp->year : latest.tm_year + 1900);
        if (!stamp->year && calendar->seconds > calendar->latest)
            calendar->seconds = seconds_of(stamp, latest.tm_year + 1899);
    }
    return calendar->seconds * SECOND;
}

/* Gives whether the order of the day and the month is sure. */
static bool order_date(struct calendar *calendar, struct stamp *stamp)
{
    struct stamp swapped = *stamp;
    swapped.day = stamp->month;
    swapped.month = stamp->day;
    enum date_order shown = stamp->day > 12 ? DAY_FIRST : stamp->month > 12 ? MONTH_FIRST : 0;
    if (!shown && !calendar->order && calendar->near && stamp->day != stamp->month) {
        int64_t distance = llabs(seconds_of(stamp, stamp->year) - calendar->near);
        int64_t other = llabs(seconds_of(&swapped, stamp->year) - calendar->near);
        if (MIN(distance, other) < 2 * DAY / SECOND)
            shown = other < distance ? MONTH_FIRST : DAY_FIRST;
    }
    calendar->order = calendar->order ? calendar->order : shown;
    enum date_order order = shown ? shown : calendar->order;
    if (order ? order == MONTH_FIRST : stamp->has_half)
        *stamp = swapped;
    return order || stamp->day == stamp->month;
}

static struct log_time time_of(struct calendar *calendar, struct stamp *stamp)
{
    struct log_time found = {.step = stamp->step,
                             .zone = stamp->zone.name,
                             .doubts = stamp->zone.kind == ZONE_UNKNOWN ? DOUBT_ZONE : 0};
    if (stamp->may_swap && !order_date(calendar, stamp))
        found.doubts |= DOUBT_ORDER;
    if (stamp->month) {
        found.clock = CLOCK_KIND_EPOCH;
        found.time = start_of_minute(calendar, stamp) + stamp->ns;
        found.doubts |= stamp->year ? 0 : DOUBT_YEAR;
        return found;
    }
    found.clock = CLOCK_KIND_TIME_OF_DAY;
    found.time =
        (stamp->hour * 60 + stamp->minute - stamp->zone.minutes_ahead) * 60 * SECOND + stamp->ns;
    if (stamp->zone.kind == ZONE_FIXED) {
        int64_t then = (calendar->near ? calendar->near : calendar->latest) * SECOND;
        found.time = local_time_of_day(then - then % DAY + found.time);
    }
    return found;
}

bool log_number_time(struct text number, struct log_time *found)
{
    struct text rest = number;
    size_t digits = take_while(&rest, is_digit).size;
    bool is_epoch = digits >= EPOCH_DIGITS && digits <= EPOCH_DIGITS + 9 && digits % 3 == 1;
    *found = (struct log_time){.clock = is_epoch ? CLOCK_KIND_EPOCH : CLOCK_KIND_OWN, .step = 1};
    int scale = is_epoch ? 9 - (int)(digits - EPOCH_DIGITS) : 9;
    size_t decimals = take_character(&rest, '.') ? take_while(&rest, is_digit).size : 0;
    for (size_t i = decimals; i < (size_t)scale; i++)
        found->step *= 10;
    return digits && parse_decimal(number, scale, &found->time) && is_time(found->time);
}

static bool parse_leading_number(struct text line, struct log_time *found)
{
    const char *audit = text_starts(line, TEXT("type=")) ? text_find(line, TEXT("=audit(")) : NULL;
    if (audit)
        line = text_from(line, audit + strlen("=audit"));
    if (take_character(&line, '[') || take_character(&line, '(') ||
        take_prefix(&line, TEXT("ts=")) || take_prefix(&line, TEXT("time=")))
        take_while(&line, is_blank);
    struct text number = take_while(&line, is_decimal_character);
    bool has_fraction =
        number.size && number.data[number.size - 1] != '.' && find_last(number, '.');
    return (has_fraction || number.size >= EPOCH_DIGITS) && log_number_time(number, found) &&
           (found->clock == CLOCK_KIND_EPOCH || has_fraction);
}

/* A zone may also be all that comes before the stamp. */
static void take_leading_zone(struct text before, struct zone *zone)
{
    struct zone found;
    if (take_zone(&before, &found) && text_trim(before).size <= 1)
        *zone = found;
}

static bool may_start_stamp(char before, char c)
{
    return is_digit(c) ? !is_digit(before)
                       : c >= 'A' && c <= 'S' && (!is_letter(before) || before == 'm');
}

/* The end of an address is no time. The end of a date is no date, and nor are four digits, unless
 * glog's letter for a level comes first. */
static bool is_chance(const struct stamp *stamp, char before, const char *start)
{
    if (!stamp->month)
        return before == ':';
    return !stamp->year && is_digit(start[0]) &&
           (before == '-' || before == '/' ||
            (is_digit(start[1]) && is_digit(start[2]) && !is_letter(before)));
}

static bool is_foreign_letter(char c)
{
    return is_letter(c) || c & 0x80 || c == '.';
}

/* As in "25/12/31", "2025-12-31 INFO" or "août 19". */
static bool has_unread_date(struct text before)
{
    before = text_trim(before);
    struct text end = text_after(before, before.size < 8 ? before.size : before.size - 3);
    if (take_date_separator(&end) && take_digits(&end, 2, 2) >= 0)
        return true;
    struct text rest = before;
    if (take_while(&rest, is_foreign_letter).size >= 3 && take_spaces(&rest) &&
        take_digits(&rest, 1, 2) > 0 && !rest.size)
        return true;
    return take_digits(&before, 4, 4) > 0 && take_date_separator(&before) &&
           take_digits(&before, 2, 2) > 0;
}

static struct text find_stamp(struct text line, struct stamp *stamp)
{
    for (size_t i = 0; i < line.size && i < SEARCHED_BYTES; i++) {
        char before = (char)(i ? line.data[i - 1] : ' ');
        struct text rest = text_after(line, i);
        if (may_start_stamp(before, line.data[i]) && take_stamp(&rest, stamp) &&
            !is_chance(stamp, before, line.data + i))
            return text_between(line.data + i, rest.data);
    }
    return NO_TEXT;
}

struct text log_stamp_of(struct text line)
{
    return find_stamp(line, &(struct stamp){0});
}

bool log_find_time(struct calendar *calendar, struct text line, struct log_time *found)
{
    bool has_number = parse_leading_number(line, found);
    if (has_number && found->clock == CLOCK_KIND_EPOCH)
        return true;
    struct stamp stamp;
    struct text spelled = find_stamp(line, &stamp);
    if (!spelled.size)
        return has_number;
    struct text before = text_between(line.data, spelled.data);
    if (before.size && !stamp.zone.kind)
        take_leading_zone(before, &stamp.zone);
    *found = time_of(calendar, &stamp);
    found->doubts |= !stamp.month && has_unread_date(before) ? DOUBT_DATE : 0;
    return true;
}
