/* Puts the lines of a log on the trace's clock. */
#include "base/json.h"
#include "formats/log/reader.h"
#include "probes/abi/logs.h"

#include <stdio.h>

enum {
    WAITING_MOST = 1 << 20 /* bytes of lines before the first that has a time */
};

/* The least change to a time of day that makes it another. */
static int64_t nearest_turn(int64_t from, int64_t to)
{
    int64_t turn = (to % DAY - from % DAY) % DAY;
    return turn - (turn > DAY / 2 ? DAY : turn < -DAY / 2 ? -DAY : 0);
}

/* What to add to the log's times, given its first. */
static int64_t find_shift(struct log *log, struct log_time first)
{
    const struct survey *survey = log->survey;
    int64_t start = survey->first_time, wall_start = add_clamped(start, survey->offset);
    /* Seconds are on the trace's own clock, or count from its start: whichever is nearer. */
    if (first.clock == CLOCK_KIND_OWN)
        return first.time >= start / 2 ? 0 : start;
    if (first.clock == survey->clock && first.clock == CLOCK_KIND_EPOCH)
        return -survey->offset;
    if (survey->clock == CLOCK_KIND_OWN) {
        notice_line(log->trace, log->input,
                    "logs moved to start with a trace that has no time of day (--log-offset)");
        return start - first.time;
    }
    int64_t from = survey->clock == CLOCK_KIND_EPOCH ? local_time_of_day(wall_start) : wall_start;
    int64_t to = first.clock == CLOCK_KIND_EPOCH ? local_time_of_day(first.time) : first.time;
    return add_clamped(start + nearest_turn(from, to), -first.time);
}

static void set_time(struct log *log, struct log_time found)
{
    if (log->clock == CLOCK_KIND_ORDER) {
        log->clock = found.clock;
        log->own_time = found.time;
        log->shift = add_clamped(find_shift(log, found), log->offset);
    }
    log->own_time = found.clock == CLOCK_KIND_TIME_OF_DAY
                        ? time_of_day_after(log->own_time, found.time)
                        : found.time;
    log->time = MAX(MIN(add_clamped(log->own_time, log->shift), MAX_TIME), -MAX_TIME);
    log->step = MIN(log->step, found.step);
    /* Loggers round down, so the line may yet be from after the trace began. */
    if (log->time + log->step > log->survey->first_time)
        log->time = MAX(log->time, log->survey->first_time);
    log->earliest = MIN(log->earliest, log->time);
    log->latest = MAX(log->latest, log->time);
}

/* A line with a time is taken for one that the trace has if it reads the same, wherever that was
 * written. One with none might do so by chance. */
static bool is_known(struct log *log, struct text line, bool has_time)
{
    bool is_within = has_time && log->time + log->step > log->survey->first_time &&
                     log->time <= log->survey->last_time;
    log->is_known = ((has_time || log->is_known || log->was_recorded) &&
                     trace_take_line(log->trace, line, false, &log->known_until)) ||
                    (is_within && trace_take_line(log->trace, line, true, &log->known_until));
    log->known_lines += log->is_known;
    return log->is_known;
}

static void write_style(struct log *log, uint32_t thread, int64_t time, struct text escapes)
{
    if (log->is_complaint)
        trace_write(log->trace, thread, time,
                    &(struct written){.stream = log->stream, .bytes = escapes, .unwritten = true});
}

static void write_text(struct log *log, uint32_t thread, int64_t time)
{
    write_style(log, thread, time, TEXT("\033[31m"));
    trace_write(log->trace, thread, time,
                &(struct written){.stream = log->stream, .bytes = buffer_text(&log->text)});
    write_style(log, thread, time, TEXT("\033[m"));
    log->text.size = 0;
}

static void place_text(struct log *log)
{
    /* Its time is rounded down, but it came after the lines before it. */
    bool is_rounded = log->known_until >= log->time && log->known_until < log->time + log->step;
    int64_t time = is_rounded ? log->known_until + 1 : log->time;
    bool is_outside = time < log->survey->first_time || time > log->survey->last_time;
    log->lines++;
    log->lines_outside += is_outside;
    if (!is_outside)
        log->most_events = MAX(log->most_events, map_get(&log->events_by_thread, log->thread));
    write_text(log, is_outside ? log_own_thread(log) : log->thread, time);
}

/* They are still worth having, to read and to search. */
static void put_text_last(struct log *log)
{
    int64_t count = 0;
    for (size_t i = 0; i < log->text.size; i++)
        count += log->text.data[i] == '\n';
    trace_notice(log->trace,
                 log->survey->clock == CLOCK_KIND_ORDER
                     ? "log lines put last and on no call, since the trace has no times"
                     : "log lines put last and on no call, since they have no times",
                 NULL, count);
    log->is_complaint = false;
    write_text(log, log_own_thread(log), log->survey->last_time);
}

/* A line with no time, such as one of a traceback, goes with the line before. */
static void read_line(struct log *log, struct text line)
{
    struct log_time found;
    struct json json = json_over(line);
    uint32_t last_thread = log->thread;
    size_t waiting = log->text.size;
    bool has_time;
    log->thread = log->main_thread;
    if (json_is(line, '{') && json_take(&json).size) {
        has_time = log_read_json(log, line, &found);
    } else {
        buffer_add(&log->text, line);
        has_time = !is_blank(first_character(line)) && log_find_time(&log->calendar, line, &found);
        log->is_complaint &= !has_time;
        if (has_time)
            log_find_thread(log, line);
    }
    buffer_add_char(&log->text, '\n');
    if (has_time && log->survey->clock != CLOCK_KIND_ORDER &&
        (log->clock == CLOCK_KIND_ORDER || log->clock == found.clock))
        set_time(log, found);
    else
        log->thread = last_thread;
    if (is_known(log, line, has_time))
        log->text.size = waiting;
    if (log->clock != CLOCK_KIND_ORDER && log->text.size)
        place_text(log);
    else if (log->text.size > WAITING_MOST)
        put_text_last(log);
}

static void report_overlap(const struct log *log)
{
    const struct survey *survey = log->survey;
    bool is_early = log->latest < survey->first_time;
    if (is_early || log->earliest > survey->last_time) {
        char place[128];
        int64_t distance =
            is_early ? survey->first_time - log->earliest : log->earliest - survey->first_time;
        snprintf(place, sizeof place, "its first line, %s %s the trace starts",
                 format_duration(distance).text, is_early ? "before" : "after");
        trace_notice(log->trace, "logs whose times do not overlap the trace (--log-offset)", place,
                     1);
    } else if (log->lines_outside) {
        trace_notice(log->trace, "log lines before or after the trace", NULL, log->lines_outside);
    }
}

/* From when a quarter of the log's steps, or so, see a call begin. */
static void report_coarseness(const struct log *log)
{
    if (log->most_events < 2)
        return;
    char place[160];
    int64_t pace = (log->survey->last_time - log->survey->first_time) / log->most_events;
    snprintf(place, sizeof place, "which counts in steps of %s, with a call every %s",
             format_duration(log->step).text, format_duration(pace).text);
    trace_notice(log->trace, "logs with times so coarse that lines may be on the wrong call", place,
                 log->step > pace / 4);
}

static void name_stream(struct log *log, const char *path)
{
    char *real = strcmp(path, "-") ? realpath(path, NULL) : NULL;
    struct text name = text_of(real ? real : strcmp(path, "-") ? path : "/dev/stdin");
    log->was_recorded = trace_has_stream(log->trace, name);
    log->stream = trace_stream(log->trace, name);
    free(real);
}

static void read_lines(struct log *log)
{
    struct text line;
    bool has_line = input_line(log->input, &line);
    if (has_line && !log_may_be_text(line.data, line.size)) {
        error_set(log->input->error, "is not text, so it cannot be a log");
        return;
    }
    trace_notice(log->trace, "logs that are empty", NULL, !has_line);
    trace_join(log->trace, log->survey);
    log_list_threads(log);
    for (; has_line; has_line = input_line(log->input, &line))
        read_line(log, line);
    if (log->text.size)
        put_text_last(log);
    if (log->input->damaged)
        notice_line(log->trace, log->input, "compressed streams cut or damaged");
    trace_notice(log->trace, "log lines left out, since the trace has them already", NULL,
                 log->known_lines);
    report_coarseness(log);
    if (log->lines)
        report_overlap(log);
}

void log_read(const char *path, int64_t offset, const struct survey *survey, struct trace *trace,
              struct error *error)
{
    struct input input;
    struct error cause = {0};
    struct log log = {.trace = trace,
                      .input = &input,
                      .survey = survey,
                      .clock = CLOCK_KIND_ORDER,
                      .offset = offset,
                      .step = SECOND,
                      .earliest = MAX_TIME,
                      .latest = -MAX_TIME,
                      .known_until = -MAX_TIME};
    name_stream(&log, path);
    if (input_open(&input, path, &cause))
        read_lines(&log);
    if (failed(&cause))
        error_set(error, "%s: %s", input.name, cause.message);
    input_close(&input);
    map_free(&log.events_by_thread);
    intern_free(&log.labels);
    free(log.labelled.items);
    buffer_free(&log.text);
    buffer_free(&log.scratch);
}
