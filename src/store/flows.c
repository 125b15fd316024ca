/* Flows between calls, from their steps. */
#include "base/unicode.h"
#include "store/build.h"
#include "store/payload.h"

enum {
    ENDS = 2 /* the cause and the effect */
};

struct flow_writer {
    struct build *build;
    struct sorter by_end[ENDS];
    struct buffer name;
    int64_t largest;
};

static void add_flow(struct flow_writer *writer, const int64_t *from, const int64_t *to)
{
    struct build *build = writer->build;
    int64_t id = build->flows.last_key + 1, calls[ENDS] = {from[STEP_CALL], to[STEP_CALL]};
    writer->name.size = 0;
    utf8_add_valid(&writer->name,
                   payload_load(&build->trace->scratch, to[STEP_PAYLOAD], &build->payload).text[0]);
    struct text name = writer->name.size ? buffer_text(&writer->name) : NO_TEXT;
    bulk_add(&build->flows, id, calls, ENDS, &name, 1, 0);
    for (int end = 0; end < ENDS; end++) {
        sorter_add(&writer->by_end[end], (int64_t[]){calls[end], id});
        writer->largest = MAX(writer->largest, MAX(calls[end], id));
    }
}

/* Each step is linked to the one before it in its chain. */
static void link_steps(struct flow_writer *writer)
{
    struct trace *trace = writer->build->trace;
    int64_t last[STEP_FIELDS] = {[STEP_KIND] = FLOW_END};
    bool last_is_linked = true;
    for (bool more = true; more;) {
        const int64_t *step = sorter_next(&writer->build->steps);
        more = step;
        bool linked = more && step[STEP_KEY] == last[STEP_KEY] && step[STEP_KIND] != FLOW_START &&
                      last[STEP_KIND] != FLOW_END && step[STEP_CALL] && last[STEP_CALL];
        if (linked)
            add_flow(writer, last, step);
        else if (!last_is_linked)
            notice_at(trace, track_of(trace, (uint32_t)last[STEP_TRACK]),
                      "flow steps that join no two calls", last[STEP_TIME]);
        last_is_linked = linked;
        if (more)
            memcpy(last, step, sizeof last);
    }
}

void write_flows(struct build *build)
{
    struct flow_writer writer = {.build = build};
    for (int end = 0; end < ENDS; end++)
        sorter_open(&writer.by_end[end], &build->trace->scratch, 2, 1, SMALL_SORT_MEMORY);
    link_steps(&writer);
    for (int end = 0; end < ENDS; end++) {
        bulk_fill_index(&build->flow_indexes[end], &writer.by_end[end], build->flows.last_key,
                        writer.largest);
        sorter_close(&writer.by_end[end]);
    }
    buffer_free(&writer.name);
}
