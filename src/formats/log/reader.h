/* What the parts of the log reader share. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "formats/log/log.h"
#include "formats/log/time.h"
#include "formats/reading.h"
#include "formats/scan.h"

struct log {
    struct trace *trace;
    struct input *input;
    const struct survey *survey;
    struct calendar calendar;
    struct intern labels; /* ids and names of threads */
    ARRAY(struct labelled) labelled;
    struct map events_by_thread;
    uint32_t main_thread, thread;
    enum clock_kind clock; /* that of its first time; CLOCK_KIND_ORDER before */
    int64_t offset, shift; /* the user's, and all that leads to the trace's clock */
    int64_t own_time, time, latest, earliest, lines, lines_outside;
    int64_t step;        /* the finest of its times, since some loggers drop zeros at the end */
    int64_t most_events; /* of a thread that has lines */
    uint32_t stream;
    bool was_recorded;   /* the trace had a stream for it */
    bool is_known;       /* the line before was in the trace already */
    int64_t known_until; /* the true time of the last such line */
    int64_t known_lines;
    bool is_complaint; /* the line is a warning or an error */
    struct buffer text, scratch;
};

/* threads.c: the thread for lines that lie outside the trace. */
uint32_t log_own_thread(struct log *log);
/* A line that names no thread goes to the busiest main thread, or else the busiest of all. */
void log_list_threads(struct log *log);
/* A process's id gives way to any other thread that the line names. Gives whether it is settled. */
bool log_consider_label(struct log *log, struct text label);
void log_find_thread(struct log *log, struct text line);

/* json.c: adds the line as "LEVEL message key=value". Gives whether it has a time. */
bool log_read_json(struct log *log, struct text line, struct log_time *time);
