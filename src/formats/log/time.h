/* The times that logs are stamped with. */
#pragma once

#include "base/text.h"
#include "formats/log/options.h"
#include "trace/model.h"

/* What a stamp left open. */
enum doubt {
    DOUBT_ZONE = 1,
    DOUBT_ORDER = 2, /* of its day and month */
    DOUBT_YEAR = 4,
    DOUBT_DATE = 8, /* it has one such as 26/03/10, which could mean three days */
};

struct log_time {
    enum clock_kind clock;
    int64_t time;
    int64_t step; /* what its last digit is worth */
    unsigned doubts;
    struct text zone; /* the name in doubt */
};

struct calendar {
    /* In seconds since 1970. A date with no year is in the twelve months up to `latest`. `near`, if
     * it is not 0, is close to the log's times. */
    int64_t latest, near;
    enum date_order order; /* is learnt from the first date that shows it */
    int minute[7];         /* the last that was converted, and what it gave */
    int64_t seconds;
};

/* Finds a date and time, a time of day or a leading number near the start of a line. */
bool log_find_time(struct calendar *calendar, struct text line, struct log_time *found);
/* The part of the line that spells such a date or time of day; empty if there is none. */
struct text log_stamp_of(struct text line);
/* A bare number: since 1970 in any unit from seconds to nanoseconds, or else seconds. */
bool log_number_time(struct text number, struct log_time *found);
