/* What the parts of the log reader share. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "formats/log/log.h"
#include "formats/log/time.h"
#include "formats/reading.h"
#include "formats/scan.h"

enum level {
    LEVEL_NONE,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_COUNT
};

static inline struct text level_name(enum level level)
{
    return text_of((const char *[]){"other", "debug", "info", "warning", "error"}[level]);
}

/* What a line says of itself. */
struct log_entry {
    bool has_time, is_json;
    struct log_time time;
    enum level level;
    struct text time_value, level_value, message; /* as JSON */
};

struct log {
    struct trace *trace;
    struct input *input;
    const struct log_options *options;
    const struct survey *survey; /* NULL for a log alone */
    struct calendar calendar;
    struct intern labels; /* ids and names of threads */
    ARRAY(struct labelled) labelled;
    struct map events_by_thread;
    uint32_t main_thread, thread;
    uint32_t level_threads[LEVEL_COUNT];
    enum clock_kind clock; /* that of most of its first times; CLOCK_KIND_ORDER if it has none */
    bool has_begun;        /* it has had a time */
    unsigned doubts;       /* those that were reported */
    int64_t shift;         /* all that leads to the trace's clock */
    int64_t own_time, time, latest, earliest, lines, lines_outside;
    int64_t step;        /* the finest of its times, since some loggers drop zeros at the end */
    int64_t most_events; /* of a thread that has lines */
    uint32_t stream;
    bool was_recorded;   /* the trace had a stream for it */
    bool is_known;       /* the line before was in the trace already */
    int64_t known_until; /* the true time of the last such line */
    int64_t known_lines;
    enum level level;
    struct map roles;             /* by the hash of a JSON key */
    ARRAY(struct member) members; /* of the last JSON line */
    struct buffer text, scratch;
};

/* threads.c: the thread for lines that lie outside the trace. */
uint32_t log_own_thread(struct log *log);
/* A line that names no thread goes to the busiest main thread, or else the busiest of all. */
void log_list_threads(struct log *log);
/* A process's id gives way to any other thread that the line names. Gives whether it is settled. */
bool log_consider_label(struct log *log, struct text label);
void log_find_thread(struct log *log, struct text line);

/* A log alone has a thread for each level. */
uint32_t log_level_thread(struct log *log);

/* levels.c: of a line of text, and of a JSON member. */
enum level log_find_level(struct text line);
enum level log_level_named(struct text key, struct text value);

/* json.c: false if the line is not one JSON object. */
bool log_parse_json(struct log *log, struct text line, struct log_entry *entry);
/* Adds the line that was parsed last, as "LEVEL message key=value". */
void log_add_json(struct log *log, const struct log_entry *entry);

/* judge.c */
struct log_entry log_parse_line(struct log *log, struct text line);
/* Learns the clock and the order of dates from the first lines. Gives whether they look like a log.
 */
bool log_judge_head(struct log *log, struct text head);
