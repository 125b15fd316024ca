/* Writes what has been folded as chunks, for the reader. */
#include "record/keeper/fold.h"

#include "base/varint.h"

static size_t begin_chunk(struct buffer *totals, const struct folded_thread *thread,
                          enum raw_chunk_kind kind)
{
    struct raw_chunk header = thread->origin;
    header.kind = kind;
    header.index = 0;
    buffer_add(totals, AS_PAYLOAD(header));
    return totals->size - sizeof header;
}

static void end_chunk(struct buffer *totals, size_t start)
{
    buffer_repeat(totals, '\0', -totals->size % _Alignof(struct raw_chunk));
    ((struct raw_chunk *)(totals->data + start))->size = (uint32_t)(totals->size - start);
}

static void save_paths(const struct folded_thread *thread, struct buffer *totals)
{
    size_t start = begin_chunk(totals, thread, CHUNK_PATHS);
    for (size_t i = 0; i < thread->nodes.count; i++) {
        const struct raw_node *node = &thread->nodes.items[i];
        unsigned char *first =
            (unsigned char *)buffer_room(totals, (size_t)(4 + RAW_MEASURES) * VARINT_MAX);
        unsigned char *at =
            varint_put(varint_put(first, node->function), node->number - node->parent);
        at = varint_put(varint_put(at, node->calls), node->measured);
        for (int measure = 0; measure < RAW_MEASURES; measure++)
            at = varint_put(at, (uint64_t)MAX(node->amounts[measure], 0));
        totals->size += (size_t)(at - first);
    }
    end_chunk(totals, start);
}

static void save_line_counters(const struct folded_thread *thread, struct buffer *totals)
{
    size_t start = begin_chunk(totals, thread, CHUNK_LINE_COUNTERS);
    FOR_EACH_IN(const struct raw_line_counter, line_counter, thread->line_counters)
    {
        struct raw_line_counter closed = {line_counter->statement, 0, line_counter->hits,
                                          line_counter->total, .self = line_counter->self};
        buffer_add(totals, AS_PAYLOAD(closed));
    }
    end_chunk(totals, start);
}

static void save_stack(const struct fold *fold, const struct folded_stack *stack,
                       struct buffer *totals)
{
    record_add(totals, RAW_FIBER, AS_PAYLOAD(stack->fiber));
    for (size_t i = 1; i < stack->frames.count; i++) {
        const struct folded_frame *frame = &stack->frames.items[i];
        struct raw_open open = {frame->start, frame->function, frame->from};
        struct raw_enter enter = {frame->function, 0, CALL_UNCOUNTED | CALL_CONTINUED};
        uint32_t from = frame->from << 2 | WORD_FROM;
        if (fold->control->dropped.is_last) {
            record_add(totals, RAW_OPEN, AS_PAYLOAD(open));
            continue;
        }
        if (frame->from)
            buffer_add(totals, AS_PAYLOAD(from));
        record_add(totals, RAW_ENTER, AS_PAYLOAD(enter));
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct folded_edge *a = *(const struct folded_edge *const *)left,
                             *b = *(const struct folded_edge *const *)right;
    return a->thread != b->thread ? COMPARE(a->thread->origin.thread, b->thread->origin.thread)
                                  : COMPARE(a->raw.time, b->raw.time);
}

/* The running stack is the last, except with --last, which keeps no other. */
static void save_resumption(const struct fold *fold, const struct folded_thread *thread,
                            const struct folded_edge *const *edges, struct buffer *totals)
{
    bool is_last = fold->control->dropped.is_last;
    struct raw_resume resume = {thread->time, thread->next_index, thread->origin.index};
    size_t start = begin_chunk(totals, thread, CHUNK_RESUME);
    ((struct raw_chunk *)(totals->data + start))->fiber = is_last ? thread->stack->fiber : 0;
    record_add(totals, RAW_RESUME, AS_PAYLOAD(resume));
    for (uint32_t measure = 0; measure < RAW_MEASURES; measure++) {
        struct raw_counter counter = {thread->counters[measure], measure};
        if (thread->counted & 1U << measure)
            record_add(totals, RAW_COUNTER, AS_PAYLOAD(counter));
    }
    FOR_EACH_IN(const struct folded_stack, stack, thread->stacks)
    if (stack != thread->stack && stack->frames.count > 1 && !is_last)
        save_stack(fold, stack, totals);
    save_stack(fold, thread->stack, totals);
    for (size_t i = 0; i < thread->open_edges; i++)
        record_add(totals, RAW_ASYNC_EDGE, AS_PAYLOAD(edges[i]->raw));
    buffer_add(totals, buffer_text(&thread->details));
    end_chunk(totals, start);
}

void fold_save(struct fold *fold, struct buffer *totals)
{
    const struct folded_edge **edges = xcalloc(fold->edge_count + 1, sizeof *edges), **end = edges;
    FOR_EACH_IN(const struct folded_edge, first, fold->edges)
    for (const struct folded_edge *edge = first; edge; edge = edge->next)
        *end++ = edge;
    sort_items(edges, fold->edge_count, sizeof *edges, compare_edges);
    totals->size = 0;
    for (const struct folded_edge **at = edges; at < end; at += (*at)->thread->open_edges)
        save_resumption(fold, (*at)->thread, at, totals);
    FOR_EACH_IN(struct folded_thread, thread, fold->threads)
    {
        fold_settle(fold, thread);
        if (!thread->open_edges && thread != fold->ended)
            save_resumption(fold, thread, end, totals);
        if (thread->nodes.count)
            save_paths(thread, totals);
        if (thread->line_counters.count)
            save_line_counters(thread, totals);
    }
    free(edges);
}
