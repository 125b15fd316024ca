#include "trace/line_times.h"

#include "base/units.h"

struct running_line {
    int64_t call, call_end, since;
    uint32_t line;
};

static void advance(struct line_times *times, int64_t time)
{
    if (times->stack.count) {
        int64_t *self = &times->lines.items[ARRAY_LAST(times->stack)->line].self;
        time = MAX(time, times->now);
        *self = add_clamped(*self, time - times->now);
    }
    times->now = time;
}

static void end_line(struct line_times *times, int64_t time)
{
    struct running_line running = *ARRAY_LAST(times->stack);
    struct line_time *line = &times->lines.items[running.line];
    advance(times, MIN(time, running.call_end));
    times->stack.count--;
    if (!--line->open)
        line->total = add_clamped(line->total, times->now - running.since);
}

void line_times_hit(struct line_times *times, uint32_t line, int64_t time, int64_t call,
                    int64_t call_end)
{
    while (times->stack.count &&
           (ARRAY_LAST(times->stack)->call == call || ARRAY_LAST(times->stack)->call_end <= time))
        end_line(times, time);
    advance(times, time);
    ARRAY_RESERVE(times->lines, (size_t)line + 1);
    times->lines.items[line].hits++;
    times->lines.items[line].open++;
    *ARRAY_ADD(times->stack) = (struct running_line){call, call_end, times->now, line};
}

void line_times_stop(struct line_times *times, int64_t time)
{
    while (times->stack.count)
        end_line(times, time);
}

void line_times_free(struct line_times *times)
{
    free(times->lines.items);
    free(times->stack.items);
}
