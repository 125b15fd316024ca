/* Turns line hits into time. A line lasts until the next hit in its call, or that call's end. Its
 * self time is when no other line was running below it; its total counts a recursion once. */
#pragma once

#include "base/memory.h"

struct line_time {
    int64_t hits, total, self;
    int64_t open;
};

/* All zero to begin with. */
struct line_times {
    ARRAY(struct line_time) lines; /* by the line's id; `capacity` says how many there are */
    ARRAY(struct running_line) stack;
    int64_t now;
};

/* Takes one lane's hits in order. */
void line_times_hit(struct line_times *times, uint32_t line, int64_t time, int64_t call,
                    int64_t call_end);
/* Ends the lines that are running, no later than `time`. */
void line_times_stop(struct line_times *times, int64_t time);
void line_times_free(struct line_times *times);
