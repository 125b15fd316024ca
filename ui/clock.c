#include "ui/clock.h"

#include "query/streams.h"

#include <time.h>

bool is_only_logs(const struct summary *summary)
{
    return has_logs(summary) && !summary->functions && !summary->instants &&
           !summary->system_events;
}

bool tells_time_of_day(const struct summary *summary)
{
    return is_only_logs(summary) &&
           (summary->clock == CLOCK_KIND_EPOCH || summary->clock == CLOCK_KIND_TIME_OF_DAY);
}

static struct tm read_clock(const struct summary *summary, int64_t time)
{
    time_t seconds = add_clamped(summary->origin, time) / SECOND;
    struct tm parts = {0};
    (summary->clock == CLOCK_KIND_EPOCH ? localtime_r : gmtime_r)(&seconds, &parts);
    return parts;
}

struct label clock_label(const struct summary *summary, int64_t time, int64_t step)
{
    struct label label = {""};
    struct tm parts = read_clock(summary, time);
    if (summary->clock != CLOCK_KIND_EPOCH || summary->duration < DAY)
        strftime(label.text, sizeof label.text, "%H:%M:%S", &parts);
    else if (step < DAY)
        strftime(label.text, sizeof label.text, "%b %d %H:%M:%S", &parts);
    else
        strftime(label.text, sizeof label.text, "%Y-%m-%d", &parts);
    return label;
}

int64_t round_clock_step(double least)
{
    static const int seconds[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                  600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if ((double)(seconds[i] * SECOND) >= least)
            return seconds[i] * SECOND;
    return DAY * (int64_t)MIN(least / DAY + 1, (double)(INT64_MAX / DAY / 2));
}

int64_t clock_floor(const struct summary *summary, int64_t time, int64_t step)
{
    int64_t local = add_clamped(add_clamped(summary->origin, time),
                                read_clock(summary, time).tm_gmtoff * SECOND);
    return time - (local % step + step) % step;
}
