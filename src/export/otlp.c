/* OTLP JSON: one export request, on one line so that it is also a file of JSON lines. A lane is a
 * resource and each root begins a trace. A span is written as it ends, and holds its events until
 * then. */
#include "export/attributes.h"
#include "export/parents.h"

struct span {
    int64_t id, parent; /* of calls; a frame that is left out has those of its caller */
    int64_t root;       /* of its trace */
    bool has_distant_parent;
    struct buffer attributes, events, links, exception;
};

struct otlp {
    struct export *export;
    int64_t origin;
    uint64_t seed;
    const struct lane *lane;
    bool is_lane_open, has_lanes;
    ARRAY(struct span) spans; /* by depth */
    struct map distant_roots;
    int64_t moments_left_out;
};

/* One to one, and so free of collisions within an export. The seed keeps apart those of different
 * recordings, while exporting one again gives the same ids. */
static void add_id(struct buffer *out, uint64_t seed, int64_t call)
{
    uint64_t bits = ((seed >> 2) + (uint64_t)call) * 0x9e3779b97f4a7c15U;
    bits ^= bits >> 32;
    char digits[16];
    for (size_t i = sizeof digits; i--; bits >>= 4)
        digits[i] = "0123456789abcdef"[bits & 15];
    buffer_add(out, (struct text){digits, sizeof digits});
}

static void add_ids(const struct otlp *otlp, struct buffer *out, int64_t root, int64_t call)
{
    buffer_add(out, TEXT("{\"traceId\":\""));
    add_id(out, ~otlp->seed, root);
    add_id(out, otlp->seed, root);
    buffer_add(out, TEXT("\",\"spanId\":\""));
    add_id(out, otlp->seed, call);
    buffer_add_char(out, '"');
}

static void add_time(const struct otlp *otlp, struct buffer *out, const char *opening, int64_t time)
{
    buffer_add(out, text_of(opening));
    buffer_add(out, TEXT("\""));
    add_decimal(out, add_clamped(otlp->origin, time), 0);
    buffer_add(out, TEXT("\""));
}

/* Nothing is added for an id that is not a number. */
static void add_numeric_id(struct buffer *list, struct text key, const char *id)
{
    if (json_is_number(text_of(id)))
        attribute_add(list, key, text_of(id));
}

static void open_lane(struct otlp *otlp)
{
    struct export *export = otlp->export;
    const struct thread *thread = db_thread(export->db, otlp->lane->thread);
    struct text service = *thread->process ? text_of(thread->process) : export_program(export);
    export_add(export, otlp->has_lanes ? "," : "");
    export_add(export, "{\"resource\":{\"attributes\":[");
    attribute_add_text(&export->out, "service.name",
                       service.size ? service : text_of(thread->name));
    add_numeric_id(&export->out, TEXT("process.pid"), thread->pid);
    add_numeric_id(&export->out, TEXT("thread.id"), thread->tid);
    attribute_add_text(&export->out, "thread.name", text_of(thread->name));
    export_add(export, "]},\"scopeSpans\":[{\"scope\":{\"name\":\"" PACKAGE_NAME
                       "\",\"version\":\"" PACKAGE_VERSION "\"},\"spans\":[");
    otlp->is_lane_open = otlp->has_lanes = true;
}

static void begin_lane(void *context, const struct lane *lane)
{
    struct otlp *otlp = context;
    if (otlp->is_lane_open)
        export_add(otlp->export, "]}]}");
    otlp->is_lane_open = false;
    otlp->lane = lane;
}

/* Keys must be unique, and the call's arguments have the first claim. */
static void add_fact(struct span *span, const struct values *values, const char *key,
                     struct text json)
{
    if (json.size && !json_member(buffer_text(&values->arguments), text_of(key)).size)
        attribute_add(&span->attributes, text_of(key), json);
}

static void add_attributes(struct export *export, struct span *span, const struct call *call,
                           const struct values *values)
{
    const struct function *function = db_function(export->db, call->function);
    struct buffer *json = &export->scratch;
    attributes_add(&span->attributes, buffer_text(&values->arguments));
    add_fact(span, values, "return", buffer_text(&values->result));
    if (function->file) {
        json->size = 0;
        json_add_string(json, text_of(function->file));
        add_fact(span, values, "code.file.path", buffer_text(json));
    }
    if (function->file && function->line) {
        json->size = 0;
        add_decimal(json, function->line, 0);
        add_fact(span, values, "code.line.number", buffer_text(json));
    }
    if (call->flags & CALL_UNFINISHED)
        add_fact(span, values, "tracetui.unfinished", TEXT("true"));
    if (call->flags & CALL_UNTIMED)
        add_fact(span, values, "tracetui.untimed", TEXT("true"));
    if (call->flags & CALL_CONTINUED)
        add_fact(span, values, "tracetui.continued", TEXT("true"));
}

static void enter(void *context, const struct replayed *call, const struct values *values)
{
    struct otlp *otlp = context;
    ARRAY_RESERVE(otlp->spans, call->depth + 1);
    struct span *span = &otlp->spans.items[call->depth];
    span->id = span->parent = call->depth ? span[-1].id : 0;
    span->root = span->parent ? span[-1].root : call->root;
    span->attributes.size = span->events.size = span->links.size = 0;
    if (!export_takes(otlp->export, call))
        return;
    span->id = call->call.id;
    span->has_distant_parent =
        !span->parent && (span->parent = distant_parent(otlp->export, &call->call));
    if (span->has_distant_parent)
        span->root = distant_root(otlp->export, &otlp->distant_roots, span->id);
    add_attributes(otlp->export, span, &call->call, values);
    buffer_set(&span->exception, buffer_text(&values->exception));
}

static void add_moment(void *context, const struct moment *moment)
{
    struct otlp *otlp = context;
    if (!moment->in || !is_traced(&moment->in->call)) {
        otlp->moments_left_out++;
        return;
    }
    struct span *span = &otlp->spans.items[moment->in->depth];
    /* That flow is written as the parent, and needs no link. */
    if (moment->kind == MOMENT_EFFECT && span->has_distant_parent && moment->other == span->parent)
        return;
    struct buffer *list = moment->kind == MOMENT_EFFECT ? &span->links : &span->events;
    list_separate(list);
    if (moment->kind == MOMENT_EFFECT) {
        int64_t root = distant_root(otlp->export, &otlp->distant_roots, moment->other);
        add_ids(otlp, list, root, moment->other);
        buffer_add_char(list, '}');
        return;
    }
    add_time(otlp, list, "{\"timeUnixNano\":", known_time(moment));
    buffer_add(list, TEXT(",\"name\":"));
    /* An event must have a name. */
    json_add_string(list, moment->text.size ? moment->text : TEXT(" "));
    buffer_add(list, TEXT(",\"attributes\":["));
    attributes_add(list, moment->arguments);
    if (moment->stream > STREAM_STDOUT)
        attribute_add_text(list, moment->stream == STREAM_STDERR ? "log.iostream" : "log.file.path",
                           text_of(db_stream(otlp->export->db, moment->stream)));
    if (moment->event_kind)
        attribute_add_text(list, "event.kind", text_of(moment->event_kind));
    buffer_add(list, TEXT("]}"));
}

static void add_exception(const struct otlp *otlp, struct span *span, int64_t time)
{
    struct text text = buffer_text(&span->exception);
    const char *colon = text_find(text, TEXT(": "));
    list_separate(&span->events);
    add_time(otlp, &span->events, "{\"timeUnixNano\":", time);
    buffer_add(&span->events, TEXT(",\"name\":\"exception\",\"attributes\":["));
    attribute_add_text(&span->events, "exception.type",
                       colon ? text_between(text.data, colon) : text);
    if (colon)
        attribute_add_text(&span->events, "exception.message",
                           text_between(colon + 2, text.data + text.size));
    buffer_add(&span->events, TEXT("]}"));
}

static void add_list(struct export *export, const char *name, const struct buffer *elements)
{
    if (!elements->size)
        return;
    buffer_printf(&export->out, ",\"%s\":[", name);
    buffer_add(&export->out, buffer_text(elements));
    export_add(export, "]");
}

static void leave(void *context, const struct replayed *call)
{
    struct otlp *otlp = context;
    struct export *export = otlp->export;
    struct span *span = &otlp->spans.items[call->depth];
    if (!is_traced(&call->call))
        return;
    export_flow(export);
    if (otlp->is_lane_open)
        export_add(export, ",");
    else
        open_lane(otlp);
    add_ids(otlp, &export->out, span->root, span->id);
    if (span->parent) {
        export_add(export, ",\"parentSpanId\":\"");
        add_id(&export->out, otlp->seed, span->parent);
        export_add(export, "\"");
    }
    export_add(export, ",\"kind\":1,\"name\":");
    json_add_string(&export->out, text_of(db_function(export->db, call->call.function)->name));
    add_time(otlp, &export->out, ",\"startTimeUnixNano\":", call->call.start);
    add_time(otlp, &export->out, ",\"endTimeUnixNano\":", known_end(call));
    if (span->exception.size)
        add_exception(otlp, span, known_end(call));
    add_list(export, "attributes", &span->attributes);
    add_list(export, "events", &span->events);
    add_list(export, "links", &span->links);
    if (call->call.flags & CALL_THREW) {
        export_add(export, ",\"status\":{\"code\":2,\"message\":");
        json_add_string(&export->out, buffer_text(&span->exception));
        export_add(export, "}");
    }
    export_add(export, "}");
}

static uint64_t seed_of(const struct summary *summary)
{
    int64_t facts[] = {summary->origin, summary->duration, summary->calls, summary->functions};
    return text_hash((struct text){(const char *)facts, sizeof facts});
}

static void write_otlp(struct export *export)
{
    const struct summary *summary = export->summary;
    bool has_date = summary->clock == CLOCK_KIND_EPOCH && summary->origin > 0;
    /* A time of 0 would mean none. */
    struct otlp otlp = {
        .export = export, .origin = has_date ? summary->origin : SECOND, .seed = seed_of(summary)};
    if (!export_needs_timeline(export))
        return;
    export_add(export, "{\"resourceSpans\":[");
    query_replay(
        export->db, export->scope,
        &(struct player){.context = &otlp,
                         .moments = 1U << MOMENT_EVENT | 1U << MOMENT_LINE | 1U << MOMENT_EFFECT,
                         .wants_values = true,
                         .begin_lane = begin_lane,
                         .enter = enter,
                         .leave = leave,
                         .moment = add_moment,
                         .error = &export->error});
    begin_lane(&otlp, NULL);
    export_add(export, "]}\n");
    if (!otlp.has_lanes)
        export_refuse_empty(export, "calls");
    export_tell_omissions(export);
    if (otlp.moments_left_out && export_is_going(export))
        tell("lines and instants left out, as they lie in no call: %s",
             format_count(otlp.moments_left_out).text);
    if (!has_date && export_is_going(export))
        tell("the trace holds no date, so its times count from 1970-01-01 00:00:01");
    for (struct span *span = otlp.spans.items; otlp.spans.capacity--; span++) {
        buffer_free(&span->attributes);
        buffer_free(&span->events);
        buffer_free(&span->links);
        buffer_free(&span->exception);
    }
    free(otlp.spans.items);
    map_free(&otlp.distant_roots);
}

const struct writer writer_otlp = {.name = "otlp", .write = write_otlp};
