/* Puts the lines of a log on the trace's clock. */
#include "formats/format.h"
#include "formats/log/reader.h"
#include "probes/abi/logs.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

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

static void report_doubts(struct log *log, struct log_time found)
{
    /* Beside a trace, the date is the trace's. */
    unsigned doubts =
        found.doubts & ~log->doubts & ~(log->calendar.near ? DOUBT_YEAR | DOUBT_DATE : 0U);
    log->doubts |= found.doubts;
    if (doubts & DOUBT_ZONE) {
        char *place =
            xformat("line %lld, %.*s", (long long)log->input->line, TEXT_ARGS(found.zone));
        trace_notice(
            log->trace,
            "logs with an ambiguous or unknown zone, read as local time (set TZ to theirs)", place,
            1);
        free(place);
    }
    if (doubts & DOUBT_ORDER)
        notice_line(log->trace, log->input,
                    "logs whose dates may have the day or the month first (load --log-dates)");
    if (doubts & DOUBT_DATE)
        notice_line(
            log->trace, log->input,
            "logs with two-digit years or dates of no known form, read by time of day alone");
    if (doubts & DOUBT_YEAR)
        notice_line(log->trace, log->input,
                    "logs with no year, taken to be from the latest year that fits");
}

static void set_time(struct log *log, struct log_time found)
{
    if (!log->has_begun) {
        log->has_begun = true;
        log->clock = found.clock;
        log->own_time = found.time;
        log->shift = add_clamped(log->survey ? find_shift(log, found) : 0, log->options->offset);
    }
    if (found.doubts & ~log->doubts)
        report_doubts(log, found);
    log->own_time = found.clock == CLOCK_KIND_TIME_OF_DAY
                        ? time_of_day_after(log->own_time, found.time)
                        : found.time;
    log->time = MAX(MIN(add_clamped(log->own_time, log->shift), MAX_TIME), -MAX_TIME);
    log->step = MIN(log->step, found.step);
    /* Loggers round down, so the line may yet be from after the trace began. */
    if (log->survey && log->time + log->step > log->survey->first_time)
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
    if (log->level >= LEVEL_WARNING)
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
    if (!log->survey) {
        write_text(log, log_level_thread(log), log->time);
        return;
    }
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
    log->level = LEVEL_NONE;
    write_text(log, log_own_thread(log), log->survey->last_time);
}

/* A line with no time, such as one of a traceback, goes with the line before. */
static void read_line(struct log *log, struct text line)
{
    uint32_t last_thread = log->thread;
    size_t waiting = log->text.size;
    log->thread = log->main_thread;
    struct log_entry entry = log_parse_line(log, line);
    if (entry.is_json) {
        log_add_json(log, &entry);
        log->level = entry.level;
    } else {
        buffer_add(&log->text, line);
        log->level = entry.has_time ? log_find_level(line) : log->level;
        if (entry.has_time && log->survey)
            log_find_thread(log, line);
    }
    buffer_add_char(&log->text, '\n');
    if (entry.has_time && (!log->survey || log->survey->clock != CLOCK_KIND_ORDER) &&
        (log->clock == CLOCK_KIND_ORDER || log->clock == entry.time.clock))
        set_time(log, entry.time);
    else
        log->thread = last_thread;
    if (log->survey && is_known(log, line, entry.has_time))
        log->text.size = waiting;
    if (log->has_begun && log->text.size)
        place_text(log);
    else if (log->survey && log->text.size > WAITING_MOST)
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

/* A file from an archive has a name that is no path. */
static void name_stream(struct log *log)
{
    const char *path = log->input->name;
    char *real = realpath(path, NULL);
    struct text name = text_of(real ? real : strcmp(path, "standard input") ? path : "/dev/stdin");
    log->was_recorded = trace_has_stream(log->trace, name);
    log->stream = trace_stream(log->trace, name);
    free(real);
}

static struct calendar calendar_for(const struct log *log)
{
    struct calendar calendar = {.order = log->options->date_order};
    struct stat status;
    tzset();
    if (log->survey && log->survey->clock == CLOCK_KIND_EPOCH) {
        calendar.near = add_clamped(log->survey->first_time, log->survey->offset) / SECOND;
        calendar.latest = calendar.near + 180 * DAY / SECOND;
    } else {
        bool is_file = log->input && !stat(log->input->name, &status);
        /* A day more allows for any zone. */
        calendar.latest = (is_file ? status.st_mtime : time(NULL)) + DAY / SECOND;
    }
    return calendar;
}

static struct log new_log(struct input *input, const struct log_options *options,
                          const struct survey *survey, struct trace *trace)
{
    static const struct log_options defaults;
    struct log log = {.trace = trace,
                      .input = input,
                      .options = options ? options : &defaults,
                      .survey = survey,
                      .step = SECOND,
                      .earliest = MAX_TIME,
                      .latest = -MAX_TIME,
                      .known_until = -MAX_TIME};
    log.calendar = calendar_for(&log);
    return log;
}

static void free_log(struct log *log)
{
    map_free(&log->events_by_thread);
    map_free(&log->roles);
    intern_free(&log->labels);
    free(log->labelled.items);
    free(log->members.items);
    buffer_free(&log->text);
    buffer_free(&log->scratch);
}

static void read_beside(struct log *log)
{
    trace_join(log->trace, log->survey);
    log_list_threads(log);
    for (struct text line; input_line(log->input, &line);)
        read_line(log, line);
    if (log->text.size)
        put_text_last(log);
    trace_notice(log->trace, "log lines left out, since the trace has them already", NULL,
                 log->known_lines);
    report_coarseness(log);
    if (log->lines)
        report_overlap(log);
}

/* With no time at its start, its lines have only their order. */
static void read_alone(struct log *log)
{
    bool has_times = log->clock != CLOCK_KIND_ORDER;
    trace_clock(log->trace, log->clock, 0);
    trace_notice(log->trace, "logs with no times in their first lines, kept in order", NULL,
                 !has_times && input_window(log->input).size);
    for (struct text line; input_line(log->input, &line) && !trace_failed(log->trace);) {
        if (has_times) {
            read_line(log, line);
        } else {
            buffer_add(&log->text, line);
            buffer_add_char(&log->text, '\n');
            log->level = is_blank(first_character(line)) ? log->level : log_find_level(line);
            place_text(log);
        }
    }
}

static void read_input(struct input *input, const struct survey *survey, struct trace *trace)
{
    struct log log = new_log(input, input->log_options, survey, trace);
    struct text head = input_window(input), rest = head, first = take_until(&rest, '\n');
    const char *member = log.options->time_member;
    name_stream(&log);
    log_judge_head(&log, head);
    trace_notice(trace, "logs that are empty", NULL, !head.size);
    if (!log_may_be_text(first.data, first.size))
        error_set(input->error, "is not text, so it cannot be a log");
    else if (member && log.clock == CLOCK_KIND_ORDER && first_character(first) == '{')
        error_set(input->error, "line 1: has no time in a member \"%s\" (--log-time)", member);
    else if (survey)
        read_beside(&log);
    else
        read_alone(&log);
    free_log(&log);
}

void log_read(const char *path, const struct log_options *options, const struct survey *survey,
              struct trace *trace, struct error *error)
{
    struct input input;
    struct error cause = {0};
    if (input_open(&input, path, &cause)) {
        input.log_options = options;
        read_input(&input, survey, trace);
        if (input.damaged)
            notice_line(trace, &input, "compressed streams cut or damaged");
    }
    if (failed(&cause))
        error_set(error, "%s: %s", input.name, cause.message);
    input_close(&input);
}

static bool recognise(struct text head)
{
    struct log log = new_log(NULL, NULL, NULL, NULL);
    bool is_log = log_judge_head(&log, head);
    free_log(&log);
    return is_log;
}

static void read_log(struct input *input, struct trace *trace)
{
    read_input(input, NULL, trace);
}

const struct format format_log = {.name = "log", .recognise = recognise, .read = read_log};
