/* Spans have parents and no threads. A child is drawn inside its parent where it fits. One that
 * overlaps a sibling or outlasts its parent goes to another lane, under copies of its ancestors. */
#include "base/heap.h"
#include "formats/otlp/reader.h"

enum {
    MAX_COPIED_ANCESTORS = 128
};

struct service {
    ARRAY(uint32_t) lanes;
    struct heap busy, idle; /* of indexes of lanes: by the end of their span, and by themselves */
};

static struct span *span_at(const struct otlp *otlp, uint32_t number)
{
    return &otlp->spans.items[number - 1];
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start)
           : a->end != b->end   ? COMPARE(b->end, a->end)
                                : COMPARE(a->key, b->key);
}

/* An exporter that retries may send a span twice. */
static void drop_repeats(struct otlp *otlp)
{
    size_t kept = 0;
    for (size_t i = 0; i < otlp->spans.count; i++) {
        const struct span *span = &otlp->spans.items[i];
        if (kept && span->key && !compare_spans(span, span_at(otlp, kept)) &&
            span->function == span_at(otlp, kept)->function)
            trace_notice(otlp->trace, "repeated spans skipped", NULL, 1);
        else
            otlp->spans.items[kept++] = *span;
    }
    otlp->spans.count = kept;
}

static void find_parents(struct otlp *otlp)
{
    uint32_t count = (uint32_t)otlp->spans.count;
    uint32_t *by_key = xcalloc(otlp->keys.ends.count + 1, sizeof *by_key);
    for (uint32_t number = count; number; number--)
        by_key[span_at(otlp, number)->key] = number;
    for (uint32_t number = 1; number <= count; number++) {
        struct span *span = span_at(otlp, number);
        span->parent = span->parent_key ? by_key[span->parent_key] : 0;
        if (span->parent_key && !span->parent)
            trace_notice(otlp->trace, "spans whose parent is not in the file", NULL, 1);
    }
    free(by_key);
}

/* Cuts any circle of parents, and gives each span the service of its root, whose lanes it uses. */
static uint32_t *find_hosts(struct otlp *otlp)
{
    const uint32_t on_the_way = UINT32_MAX;
    uint32_t *hosts = xcalloc(otlp->spans.count + 1, sizeof *hosts);
    for (uint32_t first = 1; first <= otlp->spans.count; first++) {
        uint32_t number = first, last = 0;
        for (; number && !hosts[number]; number = span_at(otlp, number)->parent) {
            hosts[number] = on_the_way;
            last = number;
        }
        bool is_circle = hosts[number] == on_the_way;
        if (is_circle) {
            trace_notice(otlp->trace, "spans that are their own ancestor", NULL, 1);
            span_at(otlp, last)->parent = 0;
        }
        uint32_t host = number && !is_circle ? hosts[number] : span_at(otlp, last)->service;
        for (number = first; hosts[number] == on_the_way; number = span_at(otlp, number)->parent)
            hosts[number] = host;
    }
    return hosts;
}

static void link_children(struct otlp *otlp)
{
    for (uint32_t number = (uint32_t)otlp->spans.count; number; number--) {
        struct span *span = span_at(otlp, number);
        if (span->parent) {
            span->next_sibling = span_at(otlp, span->parent)->first_child;
            span_at(otlp, span->parent)->first_child = number;
        }
    }
}

/* Leaves in the list only the children that nest. */
static void nest_children(struct otlp *otlp, struct span *parent)
{
    int64_t lane_end = parent->start, covered_end = parent->start;
    for (uint32_t *link = &parent->first_child; *link;) {
        struct span *child = span_at(otlp, *link);
        int64_t end = MIN(child->end, parent->end);
        parent->covered_elsewhere += MAX(end - MAX(child->start, covered_end), 0);
        covered_end = MAX(covered_end, end);
        child->is_nested = child->start >= lane_end && child->end <= parent->end;
        if (child->is_nested) {
            parent->covered_elsewhere -= child->end - child->start;
            lane_end = child->end;
            link = &child->next_sibling;
        } else {
            *link = child->next_sibling;
        }
    }
}

static uint32_t take_lane(struct otlp *otlp, struct service *service, struct text name,
                          const struct span *span)
{
    while (service->busy.count && service->busy.items[0].key <= span->start) {
        int64_t index = heap_pop(&service->busy).value;
        heap_push(&service->idle, index, index);
    }
    if (!service->idle.count) {
        uint32_t lane = service->lanes.count ? trace_side_lane(otlp->trace, service->lanes.items[0])
                                             : trace_thread(otlp->trace, name, name);
        if (!service->lanes.count)
            trace_name_thread(otlp->trace, lane, name);
        heap_push(&service->idle, 0, (int64_t)service->lanes.count);
        *ARRAY_ADD(service->lanes) = lane;
    }
    int64_t index = heap_pop(&service->idle).value;
    heap_push(&service->busy, span->end, index);
    return service->lanes.items[index];
}

static void send_tree(struct otlp *otlp, uint32_t lane, uint32_t depth, const struct span *top)
{
    for (const struct span *span = top;;) {
        otlp_enter(otlp, lane, depth, span);
        if (span->first_child) {
            span = span_at(otlp, span->first_child);
            depth++;
            continue;
        }
        for (;; span = span_at(otlp, span->parent), depth--) {
            trace_leave(otlp->trace, lane, span->end, span->function, NULL);
            if (span == top)
                return;
            if (span->next_sibling)
                break;
        }
        span = span_at(otlp, span->next_sibling);
    }
}

static void send_under_ancestors(struct otlp *otlp, uint32_t lane, const struct span *top)
{
    uint32_t functions[MAX_COPIED_ANCESTORS];
    size_t count = 0;
    for (uint32_t number = top->parent; number && count < COUNT_OF(functions);
         number = span_at(otlp, number)->parent)
        functions[count++] = span_at(otlp, number)->function;
    for (size_t i = count; i--;)
        trace_enter(otlp->trace, lane, top->start, functions[i],
                    &(struct details){.flags = CALL_UNCOUNTED});
    send_tree(otlp, lane, (uint32_t)count + 1, top);
    for (size_t i = 0; i < count; i++)
        trace_leave(otlp->trace, lane, top->end, functions[i], NULL);
}

void otlp_send(struct otlp *otlp)
{
    sort_items(otlp->spans.items, otlp->spans.count, sizeof *otlp->spans.items, compare_spans);
    drop_repeats(otlp);
    find_parents(otlp);
    uint32_t *hosts = find_hosts(otlp);
    link_children(otlp);
    for (size_t i = 0; i < otlp->spans.count; i++)
        nest_children(otlp, &otlp->spans.items[i]);
    struct service *services = xcalloc(otlp->services.ends.count + 1, sizeof *services);
    for (uint32_t number = 1; number <= otlp->spans.count && !trace_failed(otlp->trace); number++) {
        const struct span *span = span_at(otlp, number);
        uint32_t host = hosts[number];
        if (!span->is_nested)
            send_under_ancestors(
                otlp, take_lane(otlp, &services[host], intern_text(&otlp->services, host), span),
                span);
    }
    for (size_t i = 0; i <= otlp->services.ends.count; i++) {
        free(services[i].lanes.items);
        free(services[i].busy.items);
        free(services[i].idle.items);
    }
    free(services);
    free(hosts);
}
