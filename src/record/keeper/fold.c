#include "record/keeper/fold.h"

#include "record/keeper/cost.h"
#include "trace/system.h"

enum {
    ENDED_THREADS_KEPT = 200 /* apart; a server may have one for each request */
};

/* Totals are timed by a clock that stands still in a pause. */
static uint64_t clock_at(const struct fold *fold, uint64_t time)
{
    uint64_t paused = 0;
    for (size_t i = 0; i < fold->pauses.count && fold->pauses.items[i].a < time; i += 2)
        paused += (i + 1 < fold->pauses.count ? MIN(fold->pauses.items[i + 1].a, time) : time) -
                  fold->pauses.items[i].a;
    return time - paused;
}

static struct raw_node *node_at(const struct folded_thread *thread, uint32_t number)
{
    return &thread->nodes.items[number - 1];
}

static uint32_t find_node(struct fold *fold, struct folded_thread *thread, uint32_t parent,
                          uint32_t function)
{
    int64_t *number = map_at(&thread->paths, (uint64_t)parent << 32 | function);
    if (!*number) {
        *number = (int64_t)thread->nodes.count + 1;
        *ARRAY_ADD(thread->nodes) =
            (struct raw_node){.function = function, .parent = parent, .number = (uint32_t)*number};
        fold->path_count++;
    }
    return (uint32_t)*number;
}

/* Between readings of the CPU clock, the thread was running. */
static void read_counters(const struct fold *fold, const struct folded_thread *thread,
                          const struct folded_stack *stack, int64_t readings[RAW_MEASURES])
{
    uint64_t now = stack == thread->stack ? clock_at(fold, thread->time) : stack->parked_at;
    memcpy(readings, thread->counters, sizeof thread->counters);
    readings[MEASURE_WALL] = (int64_t)(now - stack->parked);
    if (thread->counted & 1U << MEASURE_CPU)
        readings[MEASURE_CPU] += (int64_t)((unsigned __int128)(thread->time - thread->cpu_read_at) *
                                               fold->control->scale >>
                                           32);
}

/* Past the most paths that there is room for, a call on a new one is only counted, as outermost. */
static uint32_t count_call(struct fold *fold, struct folded_thread *thread, uint32_t function,
                           bool is_counted)
{
    const struct folded_stack *stack = thread->stack;
    uint32_t parent = ARRAY_LAST(stack->frames)->node;
    bool has_path = parent || stack->frames.count == 1;
    uint32_t node =
        has_path ? (uint32_t)map_get(&thread->paths, (uint64_t)parent << 32 | function) : 0;
    if (!node && has_path && (!parent || fold->path_count < fold->most_paths))
        node = find_node(fold, thread, parent, function);
    uint32_t counted = node ? node : find_node(fold, thread, 0, function);
    node_at(thread, counted)->calls += is_counted;
    fold->control->dropped.pathless += !node && is_counted;
    return node;
}

static void enter(struct fold *fold, struct folded_thread *thread, uint32_t function,
                  bool is_counted)
{
    uint32_t node =
        fold->control->dropped.is_last ? 0 : count_call(fold, thread, function, is_counted);
    struct folded_frame *frame = ARRAY_ADD(thread->stack->frames);
    frame->start = thread->time;
    frame->function = function;
    frame->from = thread->from;
    frame->node = node;
    thread->from = 0;
    frame->line.own = NULL;
    read_counters(fold, thread, thread->stack, frame->readings);
}

static void settle(const struct fold *fold, struct folded_thread *thread,
                   const struct folded_stack *stack, struct folded_frame *frame)
{
    int64_t now[RAW_MEASURES];
    if (!frame->node)
        return;
    struct raw_node *node = node_at(thread, frame->node);
    read_counters(fold, thread, stack, now);
    node->measured |= thread->counted;
    for (int measure = 0; measure < RAW_MEASURES; measure++) {
        node->amounts[measure] += now[measure] - frame->readings[measure];
        frame->readings[measure] = now[measure];
    }
}

void fold_settle(struct fold *fold, struct folded_thread *thread)
{
    FOR_EACH_IN(struct folded_stack, stack, thread->stacks)
    for (size_t i = 1; i < stack->frames.count; i++)
        settle(fold, thread, stack, &stack->frames.items[i]);
    uint64_t now = clock_at(fold, thread->time);
    raw_line_counter_run(&thread->running, thread->running, now);
    FOR_EACH_IN(struct raw_line_counter, line_counter, thread->line_counters)
    {
        line_counter->total += line_counter->open ? (int64_t)(now - line_counter->open_since) : 0;
        line_counter->open_since = now;
    }
}

/* Gives how many calls it left. */
static size_t leave_down_to(struct fold *fold, struct folded_thread *thread, size_t depth)
{
    struct folded_stack *stack = thread->stack;
    size_t count = 0;
    for (; stack->frames.count > depth + 1; stack->frames.count--, count++) {
        struct folded_frame *frame = ARRAY_LAST(stack->frames);
        if (frame->line.own)
            raw_line_counter_leave(&thread->running, &frame->line, clock_at(fold, thread->time));
        settle(fold, thread, stack, frame);
    }
    return count;
}

static void switch_stack(const struct fold *fold, struct folded_thread *thread, uint32_t fiber)
{
    uint64_t now = clock_at(fold, thread->time);
    if (thread->stack)
        thread->stack->parked_at = now;
    int64_t *entry = map_at(&thread->stacks, fiber);
    if (!*entry) {
        struct folded_stack *stack = xcalloc(1, sizeof *stack);
        stack->fiber = fiber;
        *ARRAY_ADD(stack->frames) = (struct folded_frame){0};
        *entry = (int64_t)(intptr_t)stack;
    }
    thread->stack = (struct folded_stack *)(intptr_t)*entry;
    thread->stack->parked += now - thread->stack->parked_at;
}

static void free_stack(struct folded_stack *stack)
{
    free(stack->frames.items);
    free(stack);
}

static struct raw_line_counter *line_counter_of(struct fold *fold, struct folded_thread *thread,
                                                uint32_t statement)
{
    int64_t *entry = map_at(&thread->line_counters, statement);
    if (!*entry) {
        struct raw_line_counter *line_counter = xcalloc(1, sizeof *line_counter);
        line_counter->statement = statement;
        *entry = (int64_t)(intptr_t)line_counter;
        fold->path_count++;
    }
    return (struct raw_line_counter *)(intptr_t)*entry;
}

/* The two ends may be on different threads, and be folded in either order. */
static void take_edge(struct fold *fold, struct folded_thread *thread, struct record record)
{
    struct raw_async_edge edge = {PAYLOAD_AS(struct raw_async, record.payload), thread->time,
                                  record.type == RAW_ASYNC_ENTER, thread->is_outline};
    uint64_t key =
        (edge.async.key * 0x9e3779b97f4a7c15U + thread->origin.process) * 0x9e3779b97f4a7c15U +
        edge.async.function;
    struct folded_edge *other = (struct folded_edge *)(intptr_t)map_get(&fold->edges, key);
    thread->is_outline = false;
    if (!other || other->raw.enters == edge.enters) {
        struct folded_edge *waiting = xmalloc(sizeof *waiting);
        *waiting = (struct folded_edge){other, thread, edge};
        *map_at(&fold->edges, key) = (int64_t)(intptr_t)waiting;
        thread->open_edges++;
        fold->edge_count++;
        return;
    }
    fold->control->dropped.calls++;
    if (!fold->control->dropped.is_last) {
        const struct raw_async_edge *first = edge.enters ? &edge : &other->raw;
        const struct raw_async_edge *last = edge.enters ? &other->raw : &edge;
        uint32_t number = find_node(fold, thread, 0, edge.async.function);
        struct raw_node *node = node_at(thread, number);
        node->calls++;
        node->measured |= first->is_outline ? NODE_OUTLINE : 0;
        node->amounts[MEASURE_WALL] += (int64_t)(last->time - MIN(first->time, last->time));
    }
    if (other->next)
        *map_at(&fold->edges, key) = (int64_t)(intptr_t)other->next;
    else
        map_remove(&fold->edges, key);
    other->thread->open_edges--;
    fold->edge_count--;
    free(other);
}

static void extract(struct fold *fold, struct folded_thread *thread, struct record record,
                    struct amendments *amendments)
{
    struct buffer *numbers = &fold->stack;
    numbers->size = 0;
    if (record.type == RAW_OUTPUT &&
        ((const struct raw_output *)record.payload.data)->state == OUTPUT_WITHDRAWN)
        return;
    if (record.type != RAW_SAMPLE) {
        for (size_t i = 1; i < thread->stack->frames.count; i++) {
            const struct folded_frame *frame = &thread->stack->frames.items[i];
            uint32_t from = frame->from | RAW_STANDS;
            if (frame->from)
                buffer_add(numbers, AS_PAYLOAD(from));
            buffer_add(numbers, AS_PAYLOAD(frame->function));
        }
        const uint32_t *at = (const uint32_t *)buffer_text(&thread->details).data,
                       *end = at + thread->details.size / 4;
        for (struct record detail; at && at < end && (at = record_at(at, end, &detail));)
            if (detail.type == RAW_SEEN || detail.type == RAW_AT)
                buffer_add(numbers,
                           (struct text){detail.payload.data, detail.payload.size / 4 * 4});
    }
    extracts_add(&fold->extracts, &thread->origin, thread->time, buffer_text(numbers), record,
                 amendments);
}

/* A flood of them must not push the output out. The earliest are kept, since they show how the
 * program began, and files that were found may take only half of the room. */
static bool keeps_system_event(struct fold *fold, const struct folded_thread *thread,
                               struct text payload)
{
    struct raw_system head = PAYLOAD_AS(struct raw_system, payload);
    bool is_routine = head.kind == SYSTEM_FILE && !head.error;
    if (head.is_withdrawn)
        return false;
    if (head.kind != SYSTEM_SIGNAL && fold->system_cost > fold->most_system_cost >> is_routine) {
        fold->control->dropped.system_events++;
        return false;
    }
    size_t stack_size = thread->details.size + thread->stack->frames.count * sizeof(uint32_t);
    fold->system_cost += (int64_t)(system_event_cost(payload.size) + payload.size + stack_size);
    return true;
}

static void count_on(struct folded_thread *thread, struct raw_counter counter)
{
    if (counter.measure < MEASURE_CPU || counter.measure >= RAW_MEASURES)
        return;
    thread->counters[counter.measure] = counter.value;
    thread->counted |= 1U << counter.measure;
    if (counter.measure == MEASURE_CPU)
        thread->cpu_read_at = thread->time;
}

/* False for a record that says nothing by itself, but of the next. */
static bool take_record(struct fold *fold, struct folded_thread *thread, struct record record,
                        struct amendments *amendments)
{
    struct raw_dropped *dropped = &fold->control->dropped;
    switch (record.type) {
    case RAW_ENTER: {
        struct raw_enter call = PAYLOAD_AS(struct raw_enter, record.payload);
        thread->time += call.delta;
        enter(fold, thread, call.function, !(call.flags & CALL_UNCOUNTED));
        return true;
    }
    case RAW_CUT_BACK:
        thread->from = 0;
        dropped->calls +=
            leave_down_to(fold, thread, PAYLOAD_AS(struct raw_cut_back, record.payload).depth);
        return true;
    case RAW_END:
        dropped->calls += leave_down_to(fold, thread, 0);
        if (thread->stack->fiber) {
            map_remove(&thread->stacks, thread->stack->fiber);
            free_stack(thread->stack);
            thread->stack = NULL;
            switch_stack(fold, thread, 0);
        }
        return true;
    case RAW_HIT: {
        struct raw_hit hit = PAYLOAD_AS(struct raw_hit, record.payload);
        thread->time += hit.delta;
        if (!dropped->is_last && hit.statement)
            raw_line_counter_hit(&thread->running, &ARRAY_LAST(thread->stack->frames)->line,
                                 line_counter_of(fold, thread, hit.statement),
                                 clock_at(fold, thread->time));
        return true;
    }
    case RAW_CHANGE:
        thread->time += record_delta(record);
        return true;
    case RAW_ASYNC_ENTER:
    case RAW_ASYNC_LEAVE:
        take_edge(fold, thread, record);
        return true;
    case RAW_OUTPUT:
    case RAW_SAMPLE:
        if (!dropped->is_last)
            extract(fold, thread, record, amendments);
        return true;
    case RAW_SYSTEM:
        if (!dropped->is_last && keeps_system_event(fold, thread, record.payload))
            extract(fold, thread, record, amendments);
        return true;
    case RAW_TIME:
        thread->time = MAX(thread->time, PAYLOAD_AS(uint64_t, record.payload));
        return false;
    case RAW_COST:
        thread->counters[MEASURE_COMPENSATED] +=
            (int64_t)(PAYLOAD_AS(uint64_t, record.payload) & (UINT64_MAX >> 16));
        return false;
    case RAW_COUNTER:
        count_on(thread, PAYLOAD_AS(struct raw_counter, record.payload));
        return false;
    case RAW_FIBER:
        switch_stack(fold, thread, PAYLOAD_AS(uint32_t, record.payload));
        return false;
    case RAW_OPEN:
        return false;
    case RAW_INSTANT:
    case RAW_RUN:
    case RAW_OUTCOME:
    case RAW_REPORT:
    case RAW_UNCAUGHT:
        return true;
    default:
        thread->is_outline |= record.type == RAW_OUTLINE;
        record_add(&thread->details, record.type, record.payload);
        return false;
    }
}

/* After lost chunks, the calls that are open are those that the next one restates. */
static void restate(struct fold *fold, struct folded_thread *thread, const uint32_t *at,
                    const uint32_t *end, uint64_t time)
{
    size_t depth = 0;
    for (struct record record;
         at < end && (at = record_at(at, end, &record)) && record.type == RAW_OPEN; depth++) {
        struct raw_open open = open_in(record.payload);
        const struct folded_stack *stack = thread->stack;
        if (depth + 1 < stack->frames.count && stack->frames.items[depth + 1].start == open.start)
            continue;
        leave_down_to(fold, thread, depth);
        thread->time = MAX(thread->time, MIN(open.start, time));
        thread->from = open.from;
        enter(fold, thread, open.function, true);
    }
    leave_down_to(fold, thread, depth);
}

static struct folded_thread *new_thread(struct fold *fold, const struct raw_chunk *chunk,
                                        uint32_t number)
{
    struct folded_thread *thread = xcalloc(1, sizeof *thread);
    thread->origin =
        (struct raw_chunk){RAW_CHUNK_MAGIC,  .kind = CHUNK_OUTPUT, .process = chunk->process,
                           .thread = number, .pid = chunk->pid,    .tid = chunk->tid,
                           .closing = 1,     .time = chunk->time};
    thread->time = chunk->time;
    switch_stack(fold, thread, 0);
    *map_at(&fold->threads, number) = (int64_t)(intptr_t)thread;
    return thread;
}

static void merge(struct fold *fold, struct folded_thread *into, const struct folded_thread *thread)
{
    for (size_t i = 0; i < thread->nodes.count; i++) {
        struct raw_node *node = &thread->nodes.items[i];
        uint32_t parent = node->parent ? node_at(thread, node->parent)->number : 0;
        node->number = find_node(fold, into, parent, node->function);
        struct raw_node *sum = node_at(into, node->number);
        sum->calls += node->calls;
        sum->measured |= node->measured;
        for (int measure = 0; measure < RAW_MEASURES; measure++)
            sum->amounts[measure] += node->amounts[measure];
    }
    FOR_EACH_IN(struct raw_line_counter, line_counter, thread->line_counters)
    {
        struct raw_line_counter *sum = line_counter_of(fold, into, line_counter->statement);
        sum->hits += line_counter->hits;
        sum->total += line_counter->total;
        sum->self += line_counter->self;
    }
}

static void free_thread(struct fold *fold, struct folded_thread *thread)
{
    fold->path_count -= (int64_t)(thread->nodes.count + thread->line_counters.count);
    map_remove(&fold->threads, thread->origin.thread);
    FOR_EACH_IN(struct folded_stack, stack, thread->stacks)
    free_stack(stack);
    FOR_EACH_IN(struct raw_line_counter, line_counter, thread->line_counters)
    free(line_counter);
    map_free(&thread->stacks);
    map_free(&thread->paths);
    map_free(&thread->line_counters);
    buffer_free(&thread->details);
    free(thread->nodes.items);
    free(thread);
}

static struct folded_thread *ended_threads(struct fold *fold, const struct folded_thread *first)
{
    static const char name[] = "earlier threads";
    if (!fold->ended) {
        fold->ended = new_thread(fold, &first->origin, ++fold->control->threads);
        fold->ended->origin.tid = 0;
        struct raw_note note = {NOTE_THREAD_NAME, sizeof name, .id = fold->ended->origin.thread};
        buffer_set(&fold->stack, AS_PAYLOAD(note));
        buffer_add(&fold->stack, AS_PAYLOAD(name));
        archive_add_note(fold->extracts.archive, buffer_text(&fold->stack));
    }
    return fold->ended;
}

static void end_thread(struct fold *fold, struct folded_thread *thread)
{
    bool is_last = fold->control->dropped.is_last;
    FOR_EACH_IN(struct folded_stack, stack, thread->stacks)
    {
        thread->stack = stack;
        fold->control->dropped.calls += leave_down_to(fold, thread, 0);
    }
    if (thread->open_edges || (!is_last && ++fold->ended_count <= ENDED_THREADS_KEPT))
        return;
    fold_settle(fold, thread);
    if (thread->nodes.count || thread->line_counters.count)
        merge(fold, ended_threads(fold, thread), thread);
    free_thread(fold, thread);
}

void fold_chunk(struct fold *fold, const struct raw_chunk *chunk, bool ends_thread,
                struct amendments *amendments)
{
    const uint32_t *at = (const uint32_t *)(chunk + 1),
                   *end = (const uint32_t *)chunk + RAW_CHUNK_SIZE / 4;
    struct folded_thread *thread =
        (struct folded_thread *)(intptr_t)map_get(&fold->threads, chunk->thread);
    thread = thread ? thread : new_thread(fold, chunk, chunk->thread);
    switch_stack(fold, thread, chunk->fiber);
    if (chunk->index != thread->next_index)
        restate(fold, thread, at, end, chunk->time);
    thread->next_index = chunk->index + 1;
    thread->time = MAX(thread->time, chunk->time);
    uint64_t calls = 0;
    for (uint32_t word; at && at < end && (word = *at);) {
        struct record record;
        bool is_event = true;
        if (word_tag(word) == WORD_ENTER) {
            thread->time += enter_delta(word);
            enter(fold, thread, enter_function(word), true);
            at++;
        } else if (word_tag(word) == WORD_LEAVE) {
            thread->time += leave_delta(word);
            calls += leave_down_to(fold, thread, MAX(thread->stack->frames.count, 2) - 2);
            at++;
        } else if (word_tag(word) == WORD_FROM) {
            thread->from = from_position(word);
            is_event = false;
            at++;
        } else if ((at = record_at(at, end, &record))) {
            ends_thread |= record.type == RAW_END && !thread->stack->fiber;
            is_event = take_record(fold, thread, record, amendments);
        }
        if (is_event)
            thread->details.size = 0;
    }
    struct raw_dropped *dropped = &fold->control->dropped;
    dropped->calls += calls;
    dropped->until = MAX(dropped->until, thread->time);
    fold->has_changed = true;
    if (ends_thread)
        end_thread(fold, thread);
}
