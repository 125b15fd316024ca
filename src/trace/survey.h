/* What has been read so far, for a reader that adds to other files' threads. */
#pragma once

#include "base/memory.h"
#include "trace/trace.h"

/* The texts last until the trace is finished, or the thread is renamed. */
struct surveyed_thread {
    uint32_t thread;
    struct text pid, tid, name;
    int64_t events;
};

/* The clock that says the most, and the threads of the files that share it. */
struct survey {
    enum clock_kind clock; /* CLOCK_KIND_ORDER if nothing has a true time */
    int64_t offset, first_time, last_time;
    ARRAY(struct surveyed_thread) threads; /* for the caller to free */
};

void trace_survey(const struct trace *trace, struct survey *survey);
/* Puts the file being read on that clock, and lets it add moments to those threads. */
void trace_join(struct trace *trace, const struct survey *survey);

/* Has the lines of output remembered, from now until a file joins the others. */
void trace_remember_lines(struct trace *trace);
/* Whether one of those reads so, and has not been taken yet; `is_syslog` looks among syslog's.
 * Moves `time` on to the line's, if that is known. */
bool trace_take_line(struct trace *trace, struct text line, bool is_syslog, int64_t *time);
bool trace_has_stream(const struct trace *trace, struct text name);
