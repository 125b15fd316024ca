#include "formats/chrome/reader.h"

#include "base/units.h"
#include "formats/prints.h"
#include "formats/reading.h"

static struct text get_string(const struct chrome_event *event, enum chrome_key key,
                              struct buffer *scratch)
{
    return json_unquote(chrome_get(event, key), scratch);
}

/* A number that went through floating point is written as 7.0 in one event and 7 in the next. */
static struct text id_of(struct text value, struct buffer *scratch)
{
    size_t size = json_is(value, '"') ? 0 : value.size;
    while (size && value.data[size - 1] == '0')
        size--;
    return size && value.data[size - 1] == '.' ? (struct text){value.data, size - 1}
                                               : json_unquote(value, scratch);
}

static bool get_time(struct chrome *chrome, const struct chrome_event *event, enum chrome_key key,
                     int scale, int64_t *time)
{
    return parse_decimal(get_string(event, key, &chrome->scratch), scale, time) &&
           llabs(*time) < MAX_TIME;
}

/* uftrace leaves the tid off a process's main thread. */
static uint32_t thread_of(struct chrome *chrome, const struct chrome_event *event, uint32_t number)
{
    ARRAY_RESERVE(chrome->known_threads, (size_t)number + 1);
    if (chrome->known_threads.items[number])
        return chrome->known_threads.items[number];
    struct text pid = chrome_get(event, CHROME_PID), tid = chrome_get(event, CHROME_TID);
    tid = id_of(tid.size ? tid : pid, &chrome->key);
    uint32_t thread = trace_thread(chrome->trace, id_of(pid, &chrome->scratch), tid);
    if (thread > chrome->newest_thread && chrome_get(event, CHROME_TID).size)
        *ARRAY_ADD(chrome->threads) =
            (struct chrome_thread){thread, intern_add(&chrome->tids, tid)};
    chrome->newest_thread = MAX(chrome->newest_thread, thread);
    chrome->known_threads.items[number] = number ? thread : 0;
    return thread;
}

/* uftrace files each thread's name as "[tid] name", under a process with the thread's id. */
static struct text without_id(struct text name, struct text id)
{
    struct text rest = text_after(name, 1 + id.size);
    bool has_id =
        json_is(name, '[') && text_starts(text_after(name, 1), id) && text_starts(rest, TEXT("] "));
    return has_id ? text_after(rest, 2) : name;
}

static void keep_thread_name(struct chrome *chrome, struct text tid, struct text name)
{
    uint32_t id = intern_add(&chrome->tids, tid);
    ARRAY_RESERVE(chrome->names, (size_t)id + 1);
    free(chrome->names.items[id]);
    chrome->names.items[id] = text_copy(name);
}

void chrome_name_threads(struct chrome *chrome)
{
    for (size_t i = 0; i < chrome->threads.count; i++) {
        struct chrome_thread thread = chrome->threads.items[i];
        if (thread.tid < chrome->names.capacity && chrome->names.items[thread.tid])
            trace_name_thread(chrome->trace, thread.id, text_of(chrome->names.items[thread.tid]));
    }
    for (size_t i = 0; i < chrome->names.capacity; i++)
        free(chrome->names.items[i]);
    free(chrome->names.items);
    free(chrome->threads.items);
    intern_free(&chrome->tids);
}

static void add_metadata(struct chrome *chrome, const struct chrome_event *event, struct text name)
{
    uint32_t thread = thread_of(chrome, event, 0);
    struct text args = chrome_get(event, CHROME_ARGS),
                pid = id_of(chrome_get(event, CHROME_PID), &chrome->key);
    struct text given =
        mask_name(chrome->masks, json_unquote(json_member(args, TEXT("name")), &chrome->arguments));
    int64_t rank = 0;
    parse_decimal(json_unquote(json_member(args, TEXT("sort_index")), &chrome->scratch), 0, &rank);
    if (text_equal(name, TEXT("thread_name"))) {
        trace_name_thread(chrome->trace, thread, without_id(given, pid));
        if (without_id(given, pid).size < given.size)
            keep_thread_name(chrome, pid, without_id(given, pid));
    } else if (text_equal(name, TEXT("process_name"))) {
        trace_name_process(chrome->trace, pid, without_id(given, pid));
    } else if (text_equal(name, TEXT("thread_sort_index"))) {
        trace_rank_thread(chrome->trace, thread, rank);
    } else if (text_equal(name, TEXT("process_sort_index"))) {
        trace_rank_process(chrome->trace, pid, rank);
    }
}

/* What ties async events or flow steps together. Only a local id2 is bound to its process. */
static uint64_t key_of(struct chrome *chrome, const struct chrome_event *event, bool has_name)
{
    struct text id = chrome_get(event, CHROME_ID), id2 = chrome_get(event, CHROME_ID2);
    bool is_local = false;
    if (id2.size) {
        id = json_member(id2, TEXT("local"));
        is_local = id.size;
        id = is_local ? id : json_member(id2, TEXT("global"));
    }
    const struct text pieces[] = {id, chrome_get(event, CHROME_CAT),
                                  chrome_get(event, CHROME_SCOPE),
                                  is_local ? chrome_get(event, CHROME_PID) : NO_TEXT,
                                  has_name ? chrome_get(event, CHROME_NAME) : NO_TEXT};
    uint64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        key = key * 31 + text_hash(id_of(pieces[i], &chrome->scratch));
    return key;
}

/* The parts of an event that every phase with a time has. */
struct timed {
    const struct chrome_event *event;
    char phase;
    uint32_t thread, name_number;
    int64_t time;
    struct text name;
};

static bool is_finer_than_nanoseconds(struct text microseconds)
{
    const char *point =
        microseconds.size ? memchr(microseconds.data, '.', microseconds.size) : NULL;
    return point && microseconds.data + microseconds.size - point > 4;
}

static int64_t duration_of(struct chrome *chrome, const struct timed *at)
{
    int64_t duration = at->event->duration, fine_start, fine_duration;
    if (duration != UNKNOWN)
        return duration;
    if (!get_time(chrome, at->event, CHROME_DUR, 3, &duration) || duration < 0)
        return UNKNOWN;
    /* Rounding the end, not the duration, keeps a child from outlasting its parent by 1 ns. */
    if (is_finer_than_nanoseconds(chrome_get(at->event, CHROME_DUR)) && at->time >= 0 &&
        get_time(chrome, at->event, CHROME_TS, 6, &fine_start) &&
        get_time(chrome, at->event, CHROME_DUR, 6, &fine_duration))
        return MAX((fine_start + fine_duration + 500) / 1000 - at->time, 0);
    return duration;
}

static void add_bound_flow(struct chrome *chrome, const struct timed *at)
{
    bool in = json_is(chrome_get(at->event, CHROME_FLOW_IN), 't');
    bool out = json_is(chrome_get(at->event, CHROME_FLOW_OUT), 't');
    if (in || out)
        trace_flow(chrome->trace, at->thread, at->time,
                   text_hash(id_of(chrome_get(at->event, CHROME_BIND_ID), &chrome->scratch)),
                   !in   ? FLOW_START
                   : out ? FLOW_STEP
                         : FLOW_END,
                   false, mask_name(chrome->masks, at->name));
}

static uint32_t function_of(struct chrome *chrome, const struct timed *at, bool is_end)
{
    if (!at->name.size)
        return is_end ? 0 : trace_located_function(chrome->trace, TEXT("(no name)"));
    ARRAY_RESERVE(chrome->known_functions, (size_t)at->name_number + 1);
    uint32_t *known = &chrome->known_functions.items[at->name_number], function = *known;
    if (!function)
        function = trace_located_function(chrome->trace, mask_name(chrome->masks, at->name));
    *known = at->name_number ? function : 0;
    return function;
}

static void add_call(struct chrome *chrome, const struct timed *at)
{
    struct details details, *given = NULL;
    struct text spelled = NO_TEXT;
    if (text_equal(chrome_get(at->event, CHROME_CAT), TEXT("\"sampleEvent\"")) &&
        is_dotnet_pseudo_frame(at->name))
        return;
    if (at->event->present & (1U << CHROME_ARGS | 1U << CHROME_TTS | 1U << CHROME_TDUR)) {
        details = (struct details){0};
        given = &details;
        spelled = chrome_values(chrome, at->event, at->thread, at->name, given);
    }
    if (given && given->flags & CALL_GAP) {
        trace_gap(chrome->trace, at->thread, at->time, at->time + duration_of(chrome, at));
        return;
    }
    uint32_t function = function_of(chrome, at, at->phase == 'E');
    enum chrome_key cpu_key = at->phase == 'X' ? CHROME_TDUR : CHROME_TTS;
    int64_t cpu;
    if (given && get_time(chrome, at->event, cpu_key, 3, &cpu) && cpu >= 0)
        details_measure(&details, MEASURE_CPU, cpu);
    if (at->phase == 'B')
        trace_enter(chrome->trace, at->thread, at->time, function, given);
    else if (at->phase == 'X')
        trace_span(chrome->trace, at->thread, at->time, duration_of(chrome, at), function, given);
    if (spelled.size)
        add_libc_print(chrome->trace, at->thread, at->time, at->name, spelled);
    if (at->event->present >> CHROME_BIND_ID & 1)
        add_bound_flow(chrome, at);
    if (at->phase == 'E')
        trace_leave(chrome->trace, at->thread, at->time, function, given);
}

bool chrome_add_plain_call(struct chrome *chrome, const struct chrome_brief *call)
{
    if (call->thread >= chrome->known_threads.capacity ||
        call->name >= chrome->known_functions.capacity)
        return false;
    uint32_t thread = chrome->known_threads.items[call->thread];
    uint32_t function = chrome->known_functions.items[call->name];
    if (!thread || (!function && (call->name || call->phase != 'E')))
        return false;
    chrome->latest = MAX(chrome->latest, call->time);
    chrome->events++;
    if (call->phase == 'X')
        trace_span(chrome->trace, thread, call->time, call->duration, function, NULL);
    else
        (call->phase == 'B' ? trace_enter : trace_leave)(chrome->trace, thread, call->time,
                                                         function, NULL);
    return true;
}

static void add_async(struct chrome *chrome, const struct timed *at)
{
    struct details details = {0};
    if (!chrome_exported_values(chrome, chrome_get(at->event, CHROME_ARGS), &details))
        details.arguments = chrome_plain_arguments(chrome, at->event);
    details.flags &= ~(unsigned)CALL_GAP;
    bool is_end = at->phase == 'e' || at->phase == 'F',
         is_old = at->phase == 'S' || at->phase == 'F';
    uint64_t key = key_of(chrome, at->event, is_old);
    (is_end ? trace_async_leave : trace_async_enter)(chrome->trace, at->thread, key, at->time,
                                                     function_of(chrome, at, is_end), &details);
}

/* `tracetui export` names an instant after each line of output. */
static bool add_exported_line(struct chrome *chrome, const struct timed *at)
{
    struct text category = chrome_get(at->event, CHROME_CAT);
    bool is_stream = text_starts(category, TEXT("\"/")) || text_starts(category, TEXT("\"std")) ||
                     text_equal(category, TEXT("\"" STREAM_NAME_SYSLOG "\""));
    if (!is_stream || !text_starts(chrome_get(at->event, CHROME_ARGS), TEXT("{\"line\":")))
        return false;
    uint32_t stream = trace_stream(chrome->trace, json_unquote(category, &chrome->result));
    buffer_set(&chrome->result, at->name);
    buffer_add_char(&chrome->result, '\n');
    trace_write(chrome->trace, at->thread, at->time,
                &(struct written){.stream = stream, .bytes = buffer_text(&chrome->result)});
    return true;
}

static void add_instant(struct chrome *chrome, const struct timed *at)
{
    /* viztracer's log_print; its two ways of saving spell the category differently. */
    const struct text print = TEXT("print - ");
    if (text_starts(at->name, print) &&
        (text_equal(chrome_get(at->event, CHROME_CAT), TEXT("\"INSTANT\"")) ||
         text_equal(chrome_get(at->event, CHROME_CAT), TEXT("\"instant\""))))
        trace_write(
            chrome->trace, at->thread, at->time,
            &(struct written){.stream = STREAM_STDOUT, .bytes = text_after(at->name, print.size)});
    else if (!add_exported_line(chrome, at))
        trace_instant(chrome->trace, at->thread, at->time, mask_text(chrome->masks, at->name),
                      chrome_plain_arguments(chrome, at->event));
}

static void add_counters(struct chrome *chrome, const struct timed *at)
{
    struct json json = json_over(chrome_get(at->event, CHROME_ARGS));
    struct buffer *series = &chrome->arguments;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        buffer_set(series, at->name);
        struct text id = get_string(at->event, CHROME_ID, &chrome->scratch);
        if (id.size)
            buffer_printf(series, "[%.*s]", TEXT_ARGS(id));
        key = json_unescape(key, &chrome->scratch);
        if (!text_equal(key, TEXT("value")) && !text_equal(key, at->name)) {
            buffer_add_char(series, ' ');
            buffer_add(series, key);
        }
        buffer_set(&chrome->result, json_unquote(json_take(&json), &chrome->scratch));
        char *number = buffer_string(&chrome->result), *past;
        double value = strtod(number, &past);
        trace_counter(chrome->trace, at->thread, at->time,
                      mask_name(chrome->masks, buffer_text(series)),
                      past == number || *past ? __builtin_nan("") : value);
    }
}

static void add_flow(struct chrome *chrome, const struct timed *at)
{
    enum flow_step step = at->phase == 's' ? FLOW_START : at->phase == 't' ? FLOW_STEP : FLOW_END;
    bool binds_next =
        step == FLOW_END && !text_equal(chrome_get(at->event, CHROME_BP), TEXT("\"e\""));
    trace_flow(chrome->trace, at->thread, at->time, key_of(chrome, at->event, true), step,
               binds_next, mask_name(chrome->masks, at->name));
}

typedef void phase_handler(struct chrome *chrome, const struct timed *at);

static phase_handler *const handlers[128] = {
    ['B'] = add_call,    ['E'] = add_call,    ['X'] = add_call,     ['b'] = add_async,
    ['e'] = add_async,   ['S'] = add_async,   ['F'] = add_async,    ['s'] = add_flow,
    ['t'] = add_flow,    ['f'] = add_flow,    ['C'] = add_counters, ['i'] = add_instant,
    ['I'] = add_instant, ['R'] = add_instant, ['n'] = add_instant,  ['T'] = add_instant,
    ['p'] = add_instant, ['N'] = add_instant, ['O'] = add_instant,  ['D'] = add_instant,
    ['c'] = add_instant, ['v'] = add_instant, ['V'] = add_instant,
};

void chrome_add_event(struct chrome *chrome, const struct chrome_event *event,
                      const struct chrome_brief *brief)
{
    struct timed at = {.event = event,
                       .phase = brief->phase,
                       .name_number = brief->name,
                       .time = event->time,
                       .name = get_string(event, CHROME_NAME, &chrome->name)};
    phase_handler *handler = handlers[(unsigned char)at.phase];
    if (at.phase == 'M') {
        add_metadata(chrome, event, at.name);
    } else if ((at.phase == 'P' || at.phase == 'I') && chrome_add_samples(chrome, event, at.name)) {
        chrome->events++;
    } else if (!handler) {
        chrome_notice(chrome, at.phase == 'P' ? "sample events skipped"
                                              : "events of no known phase skipped");
    } else if (at.time == UNKNOWN && !get_time(chrome, event, CHROME_TS, 3, &at.time)) {
        chrome_notice(chrome, "events without a usable time skipped");
    } else {
        at.thread = thread_of(chrome, event, brief->thread);
        chrome->latest = MAX(chrome->latest, at.time);
        chrome->events++;
        handler(chrome, &at);
    }
}
