/* The part of the event interface that names things: threads, functions, facts and notices. */

#include "store/state.h"
#include "trace/tasks.h"

#include "base/units.h"
#include "store/payload.h"

struct scratch *trace_scratch(struct trace *trace)
{
    return &trace->scratch;
}

bool trace_failed(const struct trace *trace)
{
    return failed(trace->error);
}

static void replace(char **string, struct text text)
{
    free(*string);
    *string = text_copy(text);
}

void trace_clock(struct trace *trace, enum clock_kind kind, int64_t offset)
{
    ARRAY_LAST(trace->files)->clock = kind;
    ARRAY_LAST(trace->files)->offset = MAX(MIN(offset, MAX_TIME), -MAX_TIME);
}

void trace_property(struct trace *trace, const char *key, struct text value)
{
    uint32_t id = intern_add(&trace->property_keys, text_of(key));
    if (id > trace->properties.count)
        *ARRAY_ADD(trace->properties) = NULL;
    replace(&trace->properties.items[id - 1], value);
}

static struct noticed *count_notice(struct trace *trace, const char *kind, int64_t count)
{
    uint32_t id = intern_add(&trace->notice_kinds, text_of(kind));
    if (id > trace->notices.count)
        *ARRAY_ADD(trace->notices) = (struct noticed){0};
    struct noticed *notice = &trace->notices.items[id - 1];
    notice->count = add_clamped(notice->count, count);
    return notice;
}

void trace_notice(struct trace *trace, const char *kind, const char *place, int64_t count)
{
    if (count <= 0)
        return;
    struct noticed *notice = count_notice(trace, kind, count);
    if (place && !notice->file)
        *notice = (struct noticed){notice->count, ARRAY_LAST(trace->files)->name, xstrdup(place)};
}

void notice_at(struct trace *trace, const struct track *track, const char *kind, int64_t time)
{
    struct noticed *notice = count_notice(trace, kind, 1);
    const struct file *file = &trace->files.items[track->file - 1];
    if (!notice->file)
        *notice =
            (struct noticed){notice->count, file->name,
                             xformat("thread %s at %s", track_of(trace, track->thread)->tid,
                                     format_moment(time - file->first_time, MICROSECOND).text)};
}

void notice_in(struct trace *trace, const struct file *file, const char *kind)
{
    struct noticed *notice = count_notice(trace, kind, 1);
    if (!notice->file)
        notice->file = file->name;
}

void refuse_depth(struct trace *trace, const struct track *track)
{
    error_set(trace->error, "%s: thread %s: calls nest deeper than the limit of %d",
              trace->files.items[track->file - 1].name, track_of(trace, track->thread)->tid,
              MAX_DEPTH);
}

void trace_source_file(struct trace *trace, struct text path, struct text content)
{
    if (intern_add(&trace->source_paths, path) > trace->sources.count)
        *ARRAY_ADD(trace->sources) =
            payload_save(&trace->scratch, &(struct payload){.text = {content}});
}

/* A key made of a number and two texts. */
static struct text join(struct trace *trace, int64_t number, struct text first, struct text second)
{
    int64_t header[] = {number, (int64_t)first.size};
    buffer_set(&trace->text, (struct text){(const char *)header, sizeof header});
    buffer_add(&trace->text, first);
    buffer_add(&trace->text, second);
    return buffer_text(&trace->text);
}

static uint32_t process_id(struct trace *trace, struct text pid)
{
    uint32_t id =
        intern_add(&trace->process_keys, join(trace, (int64_t)trace->files.count, pid, NO_TEXT));
    if (id > trace->processes.count)
        *ARRAY_ADD(trace->processes) =
            (struct process){.pid = text_copy(pid), .first_time = INT64_MAX};
    return id;
}

static uint32_t add_track(struct trace *trace, uint32_t process, enum lane_kind kind)
{
    struct track *track = xcalloc(1, sizeof *track);
    *ARRAY_ADD(trace->tracks) = track;
    track->thread = (uint32_t)trace->tracks.count;
    track->file = (uint32_t)trace->files.count;
    track->process = process;
    track->kind = kind;
    track->first_time = INT64_MAX;
    track->last_time = INT64_MIN;
    return track->thread;
}

void trace_identify_thread(struct trace *trace, uint32_t thread, struct text pid, struct text tid)
{
    track_of(trace, thread)->process = process_id(trace, pid);
    replace(&track_of(trace, thread)->tid, tid);
    uint32_t key =
        intern_add(&trace->thread_keys, join(trace, (int64_t)trace->files.count, pid, tid));
    ARRAY_RESERVE(trace->keyed_tracks, key);
    trace->keyed_tracks.items[key - 1] = thread;
}

uint32_t trace_new_thread(struct trace *trace, struct text pid, struct text tid)
{
    uint32_t thread = add_track(trace, 0, LANE_MAIN);
    trace_identify_thread(trace, thread, pid, tid);
    return thread;
}

uint32_t trace_thread(struct trace *trace, struct text pid, struct text tid)
{
    uint32_t key =
        intern_find(&trace->thread_keys, join(trace, (int64_t)trace->files.count, pid, tid));
    return key ? trace->keyed_tracks.items[key - 1] : trace_new_thread(trace, pid, tid);
}

uint32_t trace_side_lane(struct trace *trace, uint32_t thread)
{
    uint32_t lane = add_track(trace, track_of(trace, thread)->process, LANE_OVERLAP);
    track_of(trace, lane)->thread = track_of(trace, thread)->thread;
    return lane;
}

struct track *async_track(struct trace *trace, uint32_t process)
{
    uint32_t *id = &trace->processes.items[process - 1].async_track;
    if (!*id) {
        *id = add_track(trace, process, LANE_ASYNC);
        track_of(trace, *id)->tid = xstrdup("async");
        track_of(trace, *id)->rank = INT64_MAX;
    }
    return track_of(trace, *id);
}

uint32_t trace_task(struct trace *trace, uint32_t thread, struct text name)
{
    enum {
        MOST_TRACKS = 500
    };
    uint32_t process = track_of(trace, thread)->process;
    struct text joined = join(trace, -(int64_t)process, name, NO_TEXT);
    uint32_t key = intern_find(&trace->thread_keys, joined);
    if (key || trace->tracks.count >= MOST_TRACKS)
        return key ? trace->keyed_tracks.items[key - 1] : thread;
    key = intern_add(&trace->thread_keys, joined);
    uint32_t task = add_track(trace, process, LANE_ASYNC);
    track_of(trace, task)->tid = xstrdup("async");
    track_of(trace, task)->rank = INT64_MAX;
    trace_name_thread(trace, task, name);
    ARRAY_RESERVE(trace->keyed_tracks, key);
    return trace->keyed_tracks.items[key - 1] = task;
}

void trace_name_thread(struct trace *trace, uint32_t thread, struct text name)
{
    replace(&track_of(trace, thread)->name, name);
}

void trace_name_process(struct trace *trace, struct text pid, struct text name)
{
    uint32_t id = process_id(trace, pid);
    replace(&trace->processes.items[id - 1].name, name);
}

void trace_rank_thread(struct trace *trace, uint32_t thread, int64_t rank)
{
    track_of(trace, thread)->rank = rank;
}

void trace_rank_process(struct trace *trace, struct text pid, int64_t rank)
{
    uint32_t id = process_id(trace, pid);
    trace->processes.items[id - 1].rank = rank;
}

uint32_t trace_function(struct trace *trace, struct text name, struct text file, int64_t line)
{
    return intern_add(&trace->functions, join(trace, MAX(line, 0), name, file));
}

static struct function_key split_key(struct text key)
{
    int64_t header[2];
    memcpy(header, key.data, sizeof header);
    key = text_after(key, sizeof header);
    return (struct function_key){
        {key.data, (size_t)header[1]}, text_after(key, (size_t)header[1]), header[0]};
}

struct function_key function_key(const struct trace *trace, uint32_t function)
{
    return split_key(intern_text(&trace->functions, function));
}

struct function_key source_line_key(const struct trace *trace, uint32_t line)
{
    return split_key(intern_text(&trace->source_lines, line));
}

uint32_t trace_position(struct trace *trace, struct text file, int64_t line)
{
    return file.size && line > 0 ? intern_add(&trace->positions, join(trace, line, NO_TEXT, file))
                                 : 0;
}

struct function_key position_key(const struct trace *trace, uint32_t position)
{
    return split_key(intern_text(&trace->positions, position));
}

uint32_t trace_stream(struct trace *trace, struct text name)
{
    return intern_add(&trace->streams, name);
}

uint32_t trace_statement(struct trace *trace, struct text file, int64_t line, int64_t column)
{
    struct statement_key key = {intern_add(&trace->source_lines, join(trace, line, NO_TEXT, file)),
                                column};
    return intern_add(&trace->statements, (struct text){(const char *)&key, sizeof key});
}

uint32_t trace_statement_at(struct trace *trace, uint32_t position)
{
    struct function_key key = position_key(trace, position);
    return trace_statement(trace, key.file, key.line, 0);
}

struct statement_key statement_key(const struct trace *trace, uint32_t statement)
{
    struct statement_key key;
    memcpy(&key, intern_text(&trace->statements, statement).data, sizeof key);
    return key;
}

void trace_hit_totals(struct trace *trace, uint32_t statement, int64_t hits, int64_t total,
                      int64_t self)
{
    int64_t id = statement_key(trace, statement).source_line;
    ARRAY_RESERVE(trace->untimed_lines, (size_t)id + 1);
    struct line_time *line = &trace->untimed_lines.items[id];
    line->hits = add_clamped(line->hits, MAX(hits, 0));
    line->total = add_clamped(line->total, MAX(total, 0));
    line->self = add_clamped(line->self, MAX(self, 0));
    line->open += hits > 0 && total == UNKNOWN;
}

/* Where the parenthesis that the text ends with was opened. */
static const char *opening_parenthesis(struct text text)
{
    for (size_t at = text.size, depth = 0; at--;) {
        depth += text.data[at] == ')';
        if (text.data[at] == '(' && !--depth)
            return text.data + at;
    }
    return NULL;
}

/* Tells "a.py:3" from "localhost:8080", "12:30" and "http://host.example:80". */
static bool looks_like_file(struct text file)
{
    if (text_starts(file, TEXT("<")))
        return true;
    const char *scheme = text_find(file, TEXT("://"));
    if (scheme)
        return text_find(text_after(file, (size_t)(scheme - file.data) + 3), TEXT("/"));
    const char *dot = file.size ? memrchr(file.data, '.', file.size) : NULL;
    return text_find(file, TEXT("/")) || (dot && !is_digit(dot[1]));
}

static struct function_key split_location(struct text name)
{
    struct function_key whole = {.name = name}, split = {0};
    const char *start;
    struct text place;
    if (text_ends(name, TEXT(")")) && (start = opening_parenthesis(name)) && start > name.data &&
        start[-1] == ' ') {
        place = text_between(start + 1, name.data + name.size - 1);
        split.name = text_between(name.data, start - 1);
    } else if ((start = text_find(name, TEXT(" - ")))) {
        place = text_between(start + 3, name.data + name.size);
        split.name = text_between(name.data, start);
    } else {
        return whole;
    }
    const char *colon = memrchr(place.data, ':', place.size);
    if (!colon || !split.name.size ||
        !parse_integer(text_between(colon + 1, place.data + place.size), &split.line))
        return whole;
    split.file = text_between(place.data, colon);
    return split.line >= 0 && looks_like_file(split.file) ? split : whole;
}

uint32_t trace_located_function(struct trace *trace, struct text name)
{
    uint32_t id = intern_add(&trace->located_names, name);
    if (id > trace->located_functions.count) {
        struct function_key key = split_location(name);
        *ARRAY_ADD(trace->located_functions) = trace_function(trace, key.name, key.file, key.line);
    }
    return trace->located_functions.items[id - 1];
}

static void track_free(struct trace *trace, struct track *track)
{
    struct spool *spools[] = {&track->ordered, &track->unordered, &track->spans, &track->stragglers,
                              &track->totals};
    for (size_t i = 0; i < COUNT_OF(spools); i++)
        spool_free(spools[i], &trace->scratch);
    free(track->tid);
    free(track->name);
    free(track->ring);
    free(track->open.items);
    free(track);
}

void catalog_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->tracks.count; i++) {
        if (trace->tracks.items[i]->held)
            track_free(trace, trace->tracks.items[i]->held);
        track_free(trace, trace->tracks.items[i]);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        free(trace->processes.items[i].pid);
        free(trace->processes.items[i].name);
    }
    for (size_t i = 0; i < trace->files.count; i++) {
        free(trace->files.items[i].name);
        free(trace->files.items[i].starts.items);
    }
    for (size_t i = 0; i < trace->properties.count; i++)
        free(trace->properties.items[i]);
    for (size_t i = 0; i < trace->notices.count; i++)
        free(trace->notices.items[i].place);
    struct intern *tables[] = {&trace->process_keys,  &trace->thread_keys,   &trace->functions,
                               &trace->located_names, &trace->property_keys, &trace->notice_kinds,
                               &trace->source_paths,  &trace->series,        &trace->source_lines,
                               &trace->statements,    &trace->positions,     &trace->streams,
                               &trace->event_kinds};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_free(tables[i]);
    void *arrays[] = {trace->files.items,
                      trace->tracks.items,
                      trace->processes.items,
                      trace->keyed_tracks.items,
                      trace->located_functions.items,
                      trace->properties.items,
                      trace->notices.items,
                      trace->sources.items,
                      trace->untimed_lines.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    buffer_free(&trace->text);
}
