/* The Trace Event Format, for Perfetto and chrome://tracing. Calls are begin and end pairs, which
 * keep the nesting of those that take no time. The reader knows their values again. */
#include "base/intern.h"
#include "base/map.h"
#include "export/export.h"
#include "query/contents.h"

/* Viewers want ids that are numbers. Those made up start here, past any that Linux gives. */
enum {
    FIRST_MADE_UP_ID = 1000000000
};

struct cpu_clock {
    int64_t next_child, end;
};

struct chrome {
    struct export *export;
    const struct lane *lane;
    bool is_announced, has_events;
    struct intern pids, places;
    struct map named_processes;
    struct buffer place;         /* the members "pid" and "tid" */
    ARRAY(struct cpu_clock) cpu; /* by depth + 1: a thread clock that gives each call its amount */
};

static void open_event(struct chrome *chrome, char phase)
{
    struct export *export = chrome->export;
    export_flow(export);
    export_add(export, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    buffer_add_char(&export->out, phase);
    export_add(export, "\",");
    buffer_add(&export->out, buffer_text(&chrome->place));
    chrome->has_events = true;
}

static void add_name(struct chrome *chrome, const char *what, struct text name)
{
    open_event(chrome, 'M');
    buffer_printf(&chrome->export->out, ",\"name\":\"%s\",\"args\":{\"name\":", what);
    json_add_string(&chrome->export->out, name);
    export_add(chrome->export, "}}");
}

static long long own_id(const char *id, int64_t otherwise)
{
    int64_t number;
    return parse_integer(text_of(id), &number) && number >= 0 && number < FIRST_MADE_UP_ID
               ? number
               : FIRST_MADE_UP_ID + otherwise;
}

static long long pid_of(struct chrome *chrome, const struct thread *thread)
{
    return own_id(thread->pid, intern_add(&chrome->pids, text_of(thread->pid)));
}

static struct text set_place(struct chrome *chrome, long long pid, long long tid)
{
    chrome->place.size = 0;
    buffer_printf(&chrome->place, "\"pid\":%lld,\"tid\":%lld", pid, tid);
    return buffer_text(&chrome->place);
}

/* A lane becomes a thread once it has an event. One whose ids are taken gets a tid of its own. */
static void announce_lane(struct chrome *chrome)
{
    const struct lane *lane = chrome->lane;
    const struct thread *thread = db_thread(chrome->export->db, lane->thread);
    long long pid = pid_of(chrome, thread);
    struct text place = set_place(chrome, pid, own_id(thread->tid, lane->id));
    if (lane->kind != LANE_MAIN || intern_find(&chrome->places, place))
        place = set_place(chrome, pid, FIRST_MADE_UP_ID + (long long)lane->id);
    intern_add(&chrome->places, place);
    chrome->is_announced = true;
    if (*thread->process && !(*map_at(&chrome->named_processes, (uint64_t)pid))++)
        add_name(chrome, "process_name", text_of(thread->process));
    if (lane->kind == LANE_ASYNC)
        return;
    char *name = xformat("%s%s", thread->name, lane->kind == LANE_MAIN ? "" : " (overlapping)");
    add_name(chrome, "thread_name", text_of(name));
    free(name);
}

static void begin_lane(void *context, const struct lane *lane)
{
    struct chrome *chrome = context;
    chrome->lane = lane;
    chrome->is_announced = false;
    ARRAY_RESERVE(chrome->cpu, 1);
    chrome->cpu.items[0] = (struct cpu_clock){0};
}

/* An epoch time in microseconds would lose its nanoseconds in a viewer, so it is given apart. */
static void open_timed(struct chrome *chrome, char phase, int64_t time)
{
    if (!chrome->is_announced)
        announce_lane(chrome);
    open_event(chrome, phase);
    export_add(chrome->export, ",\"ts\":");
    add_decimal(&chrome->export->out, time, 3);
    export_add(chrome->export, ",\"name\":");
}

static void open_edge(struct chrome *chrome, const struct replayed *call, bool is_end)
{
    struct export *export = chrome->export;
    bool is_async = chrome->lane->kind == LANE_ASYNC;
    const char *phases = call->call.flags & CALL_GAP ? "X" : is_async ? "be" : "BE";
    open_timed(chrome, phases[is_end], is_end ? known_end(call) : call->call.start);
    export_add(export, export_quoted_name(export, call->call.function));
    if (is_async)
        buffer_printf(&export->out, ",\"cat\":\"async\",\"id2\":{\"local\":\"%#llx\"}",
                      (unsigned long long)call->root);
    if (call->call.total[MEASURE_CPU] != UNKNOWN) {
        const struct cpu_clock *cpu = &chrome->cpu.items[call->depth + 1];
        export_add(export, ",\"tts\":");
        add_decimal(&export->out, is_end ? cpu->end : cpu->next_child, 3);
    }
}

static void add_values(struct export *export, unsigned flags, const struct values *values)
{
    static const struct {
        unsigned flag;
        const char *name;
    } marks[] = {{CALL_UNFINISHED, "unfinished"},
                 {CALL_UNTIMED, "untimed"},
                 {CALL_CONTINUED, "continued"},
                 {CALL_GAP, "gap"},
                 {CALL_THREW, "threw"}};
    if (!flags && !values->arguments.size && !values->result.size && !values->exception.size)
        return;
    export_add(export, ",\"args\":{\"arguments\":");
    buffer_add(&export->out, values->arguments.size ? buffer_text(&values->arguments) : TEXT("{}"));
    if (values->result.size) {
        export_add(export, ",\"return\":");
        buffer_add(&export->out, buffer_text(&values->result));
    }
    if (values->exception.size) {
        export_add(export, ",\"exception\":");
        json_add_string(&export->out, buffer_text(&values->exception));
        flags &= ~(unsigned)CALL_THREW;
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (flags & marks[i].flag)
            buffer_printf(&export->out, ",\"%s\":true", marks[i].name);
    export_add(export, "}");
}

static void enter(void *context, const struct replayed *call, const struct values *values)
{
    struct chrome *chrome = context;
    ARRAY_RESERVE(chrome->cpu, call->depth + 2);
    struct cpu_clock *parent = &chrome->cpu.items[call->depth];
    parent[1] = (struct cpu_clock){
        parent->next_child, add_clamped(parent->next_child, MAX(call->call.total[MEASURE_CPU], 0))};
    if (!export_takes(chrome->export, call))
        return;
    open_edge(chrome, call, false);
    if (call->call.flags & CALL_GAP) {
        export_add(chrome->export, ",\"dur\":");
        add_decimal(&chrome->export->out, call->call.end - call->call.start, 3);
    }
    add_values(chrome->export, call->call.flags, values);
    export_add(chrome->export, "}");
}

static void leave(void *context, const struct replayed *call)
{
    struct chrome *chrome = context;
    struct cpu_clock *parent = &chrome->cpu.items[call->depth];
    parent->next_child = MAX(parent[1].end, parent[1].next_child);
    if (!is_traced(&call->call) || call->call.flags & CALL_GAP)
        return;
    open_edge(chrome, call, true);
    export_add(chrome->export, "}");
}

static void add_moment(void *context, const struct moment *moment)
{
    struct chrome *chrome = context;
    struct buffer *out = &chrome->export->out;
    bool is_flow = moment->kind == MOMENT_CAUSE || moment->kind == MOMENT_EFFECT;
    open_timed(chrome,
               !is_flow                       ? 'i'
               : moment->kind == MOMENT_CAUSE ? 's'
                                              : 'f',
               known_time(moment));
    json_add_string(out, moment->text);
    if (is_flow)
        buffer_printf(out, ",\"cat\":\"flow\",\"id\":%lld,\"bp\":\"e\"", (long long)moment->id);
    else
        buffer_add(out, TEXT(",\"s\":\"t\""));
    const char *category = moment->kind == MOMENT_LINE
                               ? db_stream(chrome->export->db, moment->stream)
                               : moment->event_kind;
    if (category) {
        buffer_add(out, TEXT(",\"cat\":"));
        json_add_string(out, text_of(category));
    }
    if (moment->kind == MOMENT_LINE)
        buffer_printf(out, ",\"args\":{\"line\":%lld}", (long long)moment->id);
    if (moment->arguments.size) {
        buffer_add(out, TEXT(",\"args\":"));
        buffer_add(out, moment->arguments);
    }
    buffer_add_char(out, '}');
}

static void add_reading(void *context, const struct reading *reading)
{
    struct chrome *chrome = context;
    set_place(chrome, pid_of(chrome, reading->thread), own_id(reading->thread->tid, 0));
    chrome->is_announced = true;
    open_timed(chrome, 'C', reading->time);
    json_add_string(&chrome->export->out, text_of(reading->counter->name));
    buffer_printf(&chrome->export->out, ",\"args\":{\"value\":%.17g}}", reading->value);
}

static void add_facts(struct export *export)
{
    export_add(export, "\"otherData\":{\"exporter\":\"" PACKAGE_STRING "\"");
    static const char *const keys[] = {"command", "exit"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = db_property(export->db, keys[i]);
        if (value) {
            buffer_printf(&export->out, ",\"%s\":", keys[i]);
            json_add_string(&export->out, text_of(value));
        }
    }
    export_add(export, "}");
    if (export->summary->clock == CLOCK_KIND_EPOCH)
        buffer_printf(&export->out, ",\"baseTimeNanoseconds\":%lld",
                      (long long)export->summary->origin);
}

static void write_chrome(struct export *export)
{
    struct chrome chrome = {.export = export};
    if (!export_needs_timeline(export))
        return;
    export_add(export, "{\"traceEvents\":[");
    query_replay(export->db, export->scope,
                 &(struct player){.context = &chrome,
                                  .moments = 1U << MOMENT_EVENT | 1U << MOMENT_LINE |
                                             1U << MOMENT_CAUSE | 1U << MOMENT_EFFECT,
                                  .wants_values = true,
                                  .begin_lane = begin_lane,
                                  .enter = enter,
                                  .leave = leave,
                                  .moment = add_moment,
                                  .error = &export->error});
    query_readings(export->db, export->scope, add_reading, &chrome);
    export_add(export, "\n],\"displayTimeUnit\":\"ns\",");
    add_facts(export);
    export_add(export, "}\n");
    if (!chrome.has_events)
        export_refuse_empty(export, "events");
    export_tell_omissions(export);
    intern_free(&chrome.pids);
    intern_free(&chrome.places);
    map_free(&chrome.named_processes);
    buffer_free(&chrome.place);
    free(chrome.cpu.items);
}

const struct writer writer_chrome = {.name = "chrome", .write = write_chrome};
