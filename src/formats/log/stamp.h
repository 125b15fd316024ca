/* The parts of a time stamp, as they are spelled. */
#pragma once

#include "base/memory.h"
#include "formats/scan.h"

enum zone_kind {
    ZONE_NONE,
    ZONE_FIXED,
    ZONE_LOCAL_STANDARD,
    ZONE_LOCAL_SUMMER,
    ZONE_UNKNOWN
};

struct zone {
    enum zone_kind kind;
    int minutes_ahead;
    struct text name;
};

struct stamp {
    int year, month, day, hour, minute; /* the first three are 0 if it has none */
    int64_t ns, step;
    bool may_swap; /* it is 03/10/2026 or the like, and `day` is whichever came first */
    bool is_month_named;
    bool has_half; /* AM or PM */
    struct zone zone;
};

/* Both leave `rest` anywhere if they fail. */
bool take_stamp(struct text *rest, struct stamp *stamp);
bool take_zone(struct text *rest, struct zone *zone);

static inline bool take_character(struct text *rest, char c)
{
    return first_character(*rest) == c && take_bytes(rest, 1).size;
}

static inline bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* Java, .NET and JavaScript put no-break spaces in their times. */
static inline bool take_spaces(struct text *rest)
{
    size_t size = rest->size;
    do
        take_while(rest, is_blank);
    while (first_character(*rest) & 0x80 &&
           (take_prefix(rest, TEXT("\u00a0")) || take_prefix(rest, TEXT("\u202f"))));
    return rest->size < size;
}

static inline char take_date_separator(struct text *rest)
{
    char c = first_character(*rest);
    return (char)(c == '-' || c == '/' || c == '.' ? *take_bytes(rest, 1).data : 0);
}

/* A number of `fewest` to `most` digits, or -1. */
static inline int take_digits(struct text *rest, size_t fewest, size_t most)
{
    size_t size = 0;
    int value = 0;
    for (; size < MIN(most, rest->size) && is_digit(rest->data[size]); size++)
        value = value * 10 + (rest->data[size] - '0');
    take_bytes(rest, size);
    return size < fewest ? -1 : value;
}
