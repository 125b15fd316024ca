/* Spans have parents and no threads. A child is drawn inside its parent where it fits. One that
 * overlaps a sibling or outlasts its parent goes to another lane, under copies of its ancestors. */
#include "base/heap.h"
#include "base/map.h"
#include "formats/spans/pages.h"
#include "formats/spans/spans.h"

enum {
    MAX_COPIED_ANCESTORS = 128
};

/* Spans are numbered from 1 in the order of time, which keeps relatives on pages close together. */
struct span {
    int64_t start, end, values, covered_elsewhere;
    uint32_t function, service;
    uint32_t host; /* the service of its root, whose lanes it uses */
    uint32_t parent, first_child, next_sibling;
    uint32_t first_displaced; /* of its children on other lanes, which are siblings of each other */
    bool is_nested;           /* on its parent's lane */
};

struct service {
    ARRAY(uint32_t) lanes;
    struct heap busy, idle; /* of indexes of lanes: by the end of their span, and by themselves */
};

struct layout {
    struct spans *read;
    struct trace *trace;
    struct pages spans;
    uint32_t count;
    struct service *services;
};

/* Sorted, each span comes just before those that name it as their parent. */
enum {
    MENTION_TRACE_KEY,
    MENTION_KEY,
    MENTION_ROLE,
    MENTION_SPAN,
    MENTION_FIELDS
};

/* In the order of their keys in a record. */
enum role {
    ROLE_NAMED,
    ROLE_CHILD,
    ROLE_NEARER_CHILD
};

static struct span span_at(struct layout *layout, uint32_t number)
{
    return *(const struct span *)pages_read(&layout->spans, number);
}

static struct span *edit(struct layout *layout, uint32_t number)
{
    return pages_edit(&layout->spans, number);
}

/* An exporter that retries may send a span twice. `twins` holds those with the last one's times. */
static bool is_repeat(struct layout *layout, struct map *twins, const int64_t *record)
{
    struct span last = span_at(layout, layout->count);
    if (last.start != record[SPAN_START] || last.end != -record[SPAN_MINUS_END])
        map_free(twins);
    if (!record[SPAN_KEY])
        return false;
    int64_t *function = map_at(twins, record[SPAN_KEY]), before = *function;
    *function = record[SPAN_FUNCTION];
    return before == *function;
}

static void number_spans(struct layout *layout, struct sorter *mentions)
{
    struct map twins = {0};
    for (const int64_t *record; (record = sorter_next(&layout->read->sorted));) {
        if (is_repeat(layout, &twins, record)) {
            trace_notice(layout->trace, "repeated spans skipped", NULL, 1);
            continue;
        }
        *edit(layout, ++layout->count) =
            (struct span){.start = record[SPAN_START],
                          .end = -record[SPAN_MINUS_END],
                          .values = record[SPAN_VALUES],
                          .function = record[SPAN_FUNCTION],
                          .service = layout->read->hosts.items[record[SPAN_HOST]]};
        for (enum role role = ROLE_NAMED; role <= ROLE_NEARER_CHILD; role++) {
            int64_t key = record[SPAN_KEY + role];
            if (key)
                sorter_add(mentions, (int64_t[]){record[SPAN_TRACE_KEY], key, role, layout->count});
        }
    }
    map_free(&twins);
    sorter_close(&layout->read->sorted);
}

static void find_parents(struct layout *layout, struct sorter *mentions)
{
    struct sorter links;
    int64_t named[MENTION_FIELDS] = {0};
    sorter_open(&links, layout->read->disk, 3, 2, SPANS_SORT_MEMORY);
    for (const int64_t *mention; (mention = sorter_next(mentions));) {
        bool is_named = !memcmp(mention, named, MENTION_ROLE * sizeof *named);
        if (mention[MENTION_ROLE] && is_named)
            sorter_add(&links, (int64_t[]){mention[MENTION_SPAN], mention[MENTION_ROLE],
                                           named[MENTION_SPAN]});
        else if (mention[MENTION_ROLE] == ROLE_CHILD)
            trace_notice(layout->trace, "spans whose parent is not in the file", NULL, 1);
        else if (mention[MENTION_ROLE] == ROLE_NAMED && !is_named)
            memcpy(named, mention, sizeof named);
    }
    for (const int64_t *link; (link = sorter_next(&links));)
        edit(layout, link[0])->parent = link[2];
    sorter_close(&links);
}

/* Also cuts any circle of parents. */
static void find_host(struct layout *layout, uint32_t first)
{
    const uint32_t on_the_way = UINT32_MAX;
    uint32_t number = first, last = 0;
    for (; number && !span_at(layout, number).host; number = span_at(layout, number).parent) {
        edit(layout, number)->host = on_the_way;
        last = number;
    }
    uint32_t host = number ? span_at(layout, number).host : 0;
    if (host == on_the_way) {
        trace_notice(layout->trace, "spans that are their own ancestor", NULL, 1);
        edit(layout, last)->parent = host = 0;
    }
    host = host ? host : span_at(layout, last).service;
    for (number = first; span_at(layout, number).host == on_the_way;
         number = span_at(layout, number).parent)
        edit(layout, number)->host = host;
}

static void link_to_parent(struct layout *layout, uint32_t number)
{
    uint32_t parent = span_at(layout, number).parent;
    if (parent) {
        uint32_t next = span_at(layout, parent).first_child;
        edit(layout, number)->next_sibling = next;
        edit(layout, parent)->first_child = number;
    }
}

/* Moves the children that do not nest to a list of their own. */
static void nest_children(struct layout *layout, uint32_t number)
{
    struct span parent = span_at(layout, number), child;
    int64_t lane_end = parent.start, covered_end = parent.start, covered_elsewhere = 0;
    uint32_t last_nested = 0, displaced = 0;
    for (uint32_t at = parent.first_child; at; at = child.next_sibling) {
        child = span_at(layout, at);
        int64_t end = MIN(child.end, parent.end);
        covered_elsewhere += MAX(end - MAX(child.start, covered_end), 0);
        covered_end = MAX(covered_end, end);
        if (child.start >= lane_end && child.end <= parent.end) {
            covered_elsewhere -= child.end - child.start;
            lane_end = child.end;
            last_nested = at;
            edit(layout, at)->is_nested = true;
            continue;
        }
        if (last_nested)
            edit(layout, last_nested)->next_sibling = child.next_sibling;
        else
            edit(layout, number)->first_child = child.next_sibling;
        edit(layout, at)->next_sibling = displaced;
        displaced = at;
    }
    if (displaced) {
        edit(layout, number)->covered_elsewhere = covered_elsewhere;
        edit(layout, number)->first_displaced = displaced;
    }
}

static uint32_t take_lane(struct layout *layout, const struct span *span)
{
    struct service *service = &layout->services[span->host];
    while (service->busy.count && service->busy.items[0].key <= span->start) {
        int64_t index = heap_pop(&service->busy).value;
        heap_push(&service->idle, index, index);
    }
    if (!service->idle.count) {
        struct text name = intern_text(&layout->read->services, span->host);
        uint32_t lane = service->lanes.count
                            ? trace_side_lane(layout->trace, service->lanes.items[0])
                            : trace_thread(layout->trace, name, name);
        if (!service->lanes.count)
            trace_name_thread(layout->trace, lane, name);
        heap_push(&service->idle, 0, (int64_t)service->lanes.count);
        *ARRAY_ADD(service->lanes) = lane;
    }
    int64_t index = heap_pop(&service->idle).value;
    heap_push(&service->busy, span->end, index);
    return service->lanes.items[index];
}

/* Copies of ancestors do not say which call of that name is the parent, so a flow does. Like any
 * flow it cannot go back in time, as it would between clocks that disagree. */
static void add_flows(struct layout *layout, uint32_t lane, const struct span *span)
{
    struct span child;
    if (span->parent && !span->is_nested && span_at(layout, span->parent).start <= span->start)
        trace_flow(layout->trace, lane, span->start, span->values, FLOW_END, false, TEXT("child"));
    for (uint32_t at = span->first_displaced; at; at = child.next_sibling) {
        child = span_at(layout, at);
        if (span->start <= child.start)
            trace_flow(layout->trace, lane, span->start, child.values, FLOW_START, false,
                       TEXT("child"));
    }
}

static void enter(struct layout *layout, uint32_t lane, uint32_t depth, const struct span *span)
{
    struct placed_span placed = {.start = span->start,
                                 .end = span->end,
                                 .values = span->values,
                                 .covered_elsewhere = span->covered_elsewhere,
                                 .lane = lane,
                                 .depth = depth,
                                 .function = span->function,
                                 .is_root = !span->parent};
    if (span->parent && span_at(layout, span->parent).service != span->service && span->service)
        placed.other_service = intern_text(&layout->read->services, span->service);
    spans_enter(layout->read, &placed);
    add_flows(layout, lane, span);
}

static void send_tree(struct layout *layout, uint32_t lane, uint32_t top_depth, struct span span)
{
    for (uint32_t depth = top_depth; !trace_failed(layout->trace);) {
        enter(layout, lane, depth, &span);
        if (span.first_child) {
            span = span_at(layout, span.first_child);
            depth++;
            continue;
        }
        for (; !trace_failed(layout->trace); span = span_at(layout, span.parent), depth--) {
            trace_leave(layout->trace, lane, span.end, span.function, NULL);
            if (depth == top_depth)
                return;
            if (span.next_sibling)
                break;
        }
        span = span_at(layout, span.next_sibling);
    }
}

static void send_under_ancestors(struct layout *layout, const struct span *top)
{
    uint32_t functions[MAX_COPIED_ANCESTORS], lane = take_lane(layout, top), count = 0;
    for (struct span span = *top; span.parent && count < COUNT_OF(functions);) {
        span = span_at(layout, span.parent);
        functions[count++] = span.function;
    }
    for (size_t i = count; i--;)
        trace_enter(layout->trace, lane, top->start, functions[i],
                    &(struct details){.flags = CALL_UNCOUNTED});
    send_tree(layout, lane, count + 1, *top);
    for (size_t i = 0; i < count; i++)
        trace_leave(layout->trace, lane, top->end, functions[i], NULL);
}

static void build_trees(struct layout *layout)
{
    struct sorter mentions;
    sorter_open(&mentions, layout->read->disk, MENTION_FIELDS, MENTION_SPAN, SPANS_SORT_MEMORY);
    number_spans(layout, &mentions);
    find_parents(layout, &mentions);
    sorter_close(&mentions);
    for (uint32_t i = 0; i < layout->count && !trace_failed(layout->trace); i++)
        find_host(layout, i + 1);
    for (uint32_t number = layout->count; number && !trace_failed(layout->trace); number--)
        link_to_parent(layout, number);
    for (uint32_t i = 0; i < layout->count && !trace_failed(layout->trace); i++)
        nest_children(layout, i + 1);
}

void spans_lay_out(struct spans *read)
{
    size_t services = read->services.ends.count + 1;
    struct layout layout = {.read = read,
                            .trace = read->trace,
                            .spans = {.scratch = read->disk, .item_size = sizeof(struct span)},
                            .services = xcalloc(services, sizeof *layout.services)};
    build_trees(&layout);
    for (uint32_t i = 0; i < layout.count; i++) {
        struct span span = span_at(&layout, i + 1);
        if (trace_failed(read->trace))
            break;
        if (!span.is_nested)
            send_under_ancestors(&layout, &span);
    }
    for (size_t i = 0; i < services; i++) {
        free(layout.services[i].lanes.items);
        free(layout.services[i].busy.items);
        free(layout.services[i].idle.items);
    }
    free(layout.services);
    pages_free(&layout.spans);
}
