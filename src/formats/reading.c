#include "formats/reading.h"

#include "base/json.h"

#include "base/memory.h"
#include "formats/scan.h"

#include <stdio.h>

static void notice_at(struct trace *trace, const char *kind, const char *unit, int64_t number)
{
    char place[48];
    snprintf(place, sizeof place, "%s %lld", unit, (long long)number);
    trace_notice(trace, kind, place, 1);
}

void notice_line(struct trace *trace, const struct input *input, const char *kind)
{
    notice_at(trace, kind, "line", input->line);
}

void notice_byte(struct trace *trace, int64_t offset, const char *kind)
{
    notice_at(trace, kind, "byte", offset);
}

struct label id_label(int64_t id)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%lld", (long long)id);
    return label;
}

uint32_t numbered_thread(struct trace *trace, int64_t pid, int64_t tid)
{
    return trace_thread(trace, text_of(id_label(pid).text), text_of(id_label(tid).text));
}

bool parse_seconds(struct text text, int64_t *ns)
{
    return parse_decimal(text, 9, ns) && is_time(*ns);
}

int time_unit_scale(struct text unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (int i = 0; i < (int)COUNT_OF(units); i++)
        if (text_equal(unit, text_of(units[i])))
            return 3 * i;
    return -1;
}

int64_t time_of_day_after(int64_t previous, int64_t time_of_day)
{
    int64_t time = previous - previous % DAY + time_of_day;
    /* A smaller step back is lines out of order, or the end of summer time. */
    if (time < previous - DAY / 12 && is_time(time + DAY))
        return time + DAY;
    return time >= DAY && time > previous + DAY - 60 * SECOND ? time - DAY : time;
}

int64_t json_microseconds(struct text json)
{
    int64_t time;
    return json_decimal(json, 3, &time) && is_time(time) ? time : 0;
}

bool is_dotnet_pseudo_frame(struct text name)
{
    return text_equal(name, TEXT("CPU_TIME")) || text_equal(name, TEXT("UNMANAGED_CODE_TIME")) ||
           text_equal(name, TEXT("BLOCKED_TIME")) || text_equal(name, TEXT("(Non-Activities)")) ||
           text_equal(name, TEXT("(Activities)")) || text_equal(name, TEXT("Threads")) ||
           text_starts(name, TEXT("Thread (")) || text_starts(name, TEXT("Process64 ")) ||
           text_starts(name, TEXT("Process32 "));
}
