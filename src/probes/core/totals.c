/* With no timeline, each thread adds its calls to a merged tree that lives in the recording. */
#include "probes/core/internal.h"

enum {
    MOST_CHUNKS = 1 << 16
};

struct probe_tree {
    struct raw_node root;
    struct raw_node overflow; /* takes the calls for which there was no room */
    struct raw_node *at, *end;
    struct raw_node **slots; /* by parent and function */
    uint32_t slot_count, node_count, chunk_count;
    struct raw_chunk *chunks[MOST_CHUNKS];
};

static struct raw_node **find_slot(const struct probe_tree *tree, uint32_t parent,
                                   uint32_t function)
{
    for (size_t i = probe_table_home((uintptr_t)parent << 24 ^ function);; i++) {
        struct raw_node **slot = &tree->slots[i & (tree->slot_count - 1)];
        if (!*slot || ((*slot)->parent == parent && (*slot)->function == function))
            return slot;
    }
}

static bool grow_slots(struct probe_thread *thread)
{
    struct probe_tree *tree = thread->tree;
    struct raw_node **old = tree->slots;
    uint32_t old_count = tree->slot_count, count = old ? old_count * 2 : 512;
    struct raw_node **slots = probe_map(count * sizeof *slots);
    if (!slots)
        return false;
    tree->slots = slots;
    tree->slot_count = count;
    for (uint32_t i = 0; old && i < old_count; i++)
        if (old[i])
            *find_slot(tree, old[i]->parent, old[i]->function) = old[i];
    probe_unmap(old, old_count * sizeof *old);
    return true;
}

static bool add_chunk(struct probe_thread *thread)
{
    struct probe_tree *tree = thread->tree;
    uint64_t began = probe_fine_time();
    struct raw_chunk *chunk =
        tree->chunk_count < MOST_CHUNKS ? chunk_take(thread, CHUNK_NODES, tree->chunk_count) : NULL;
    if (!chunk)
        return false;
    tree->chunks[tree->chunk_count++] = chunk;
    tree->at = (struct raw_node *)(chunk + 1);
    tree->end = tree->at + (RAW_CHUNK_SIZE - sizeof *chunk) / sizeof *tree->at;
    probe_spent(thread, probe_fine_time() - began);
    return true;
}

/* A signal handler that jumped out of these would leave the tree broken. */
static bool sheltered(bool (*change)(struct probe_thread *), struct probe_thread *thread)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    bool is_changed = change(thread);
    probe_unshelter(&shelter);
    return is_changed;
}

static struct raw_node *find_child(struct probe_thread *thread, struct raw_node *parent,
                                   uint32_t function)
{
    struct probe_tree *tree = thread->tree;
    if (parent == &tree->overflow || thread->is_rehearsal) {
        tree->overflow.function = function;
        return &tree->overflow;
    }
    if (tree->node_count >= tree->slot_count / 2 && !sheltered(grow_slots, thread))
        return &tree->overflow;
    struct raw_node **slot = find_slot(tree, parent->number, function);
    if (*slot)
        return *slot;
    if (tree->at == tree->end && !sheltered(add_chunk, thread))
        return &tree->overflow;
    struct raw_node *node = tree->at++;
    node->parent = parent->number;
    node->number = ++tree->node_count;
    atomic_thread_fence(memory_order_release);
    node->function = function;
    return *slot = node;
}

uint64_t totals_clock(const struct probe_thread *thread, uint64_t now)
{
    const struct raw_control *control = probe.control;
    return (UNLIKELY(probe_state(thread) & RAW_PAUSED) ? control->paused_at : now) -
           control->paused_ticks;
}

static struct raw_node *node_from(const struct probe_thread *thread,
                                  const struct probe_frame *frame)
{
    while (frame > thread->stack.frames && !(frame->state & FRAME_RECORDED))
        frame--;
    return frame > thread->stack.frames ? frame->node : &thread->tree->root;
}

void totals_recover(struct probe_thread *thread)
{
    struct raw_node *latest = thread->tree ? node_from(thread, thread->stack.top)->recent : NULL;
    if (latest)
        latest->opened = 0;
}

void totals_enter(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    if (UNLIKELY(!thread->tree) && !(thread->tree = probe_map(sizeof *thread->tree)))
        return;
    struct raw_node *parent = node_from(thread, frame - 1);
    struct raw_node *node = parent->recent;
    uint32_t function = frame->function >> FUNCTION_SHIFT;
    if (!node || node->function != function)
        parent->recent = node = find_child(thread, parent, function);
    atomic_signal_fence(memory_order_seq_cst);
    node->calls += !(frame->state & FRAME_INHERITED);
    node->opened = totals_clock(thread, now);
    frame->node = node;
    frame->line.own = NULL;
    frame->state |= FRAME_RECORDED;
    for (int measure = MEASURE_COMPENSATED; measure < RAW_MEASURES; measure++)
        frame->readings[measure] = thread->counters[measure];
    frame->readings[MEASURE_WALL] = (int64_t)node->opened;
}

void totals_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    if (UNLIKELY(!(frame->state & FRAME_RECORDED)))
        return;
    if (UNLIKELY(frame->line.own))
        line_counters_leave(thread, frame, now);
    struct raw_node *node = frame->node;
    node->opened = 0;
    atomic_signal_fence(memory_order_seq_cst);
    node->amounts[MEASURE_WALL] +=
        (int64_t)totals_clock(thread, now) - frame->readings[MEASURE_WALL];
    node->amounts[MEASURE_COMPENSATED] +=
        thread->counters[MEASURE_COMPENSATED] - frame->readings[MEASURE_COMPENSATED];
    if (LIKELY(!thread->counted))
        return;
    node->measured = thread->counted;
    for (int measure = MEASURE_CPU; measure < RAW_MEASURES; measure++)
        node->amounts[measure] += thread->counters[measure] - frame->readings[measure];
}

void totals_park(struct probe_thread *thread, bool parks)
{
    uint64_t now = totals_clock(thread, probe_time());
    for (struct probe_frame *frame = thread->stack.top; frame > thread->stack.frames; frame--) {
        if (!(frame->state & FRAME_RECORDED))
            continue;
        frame->node->opened = parks ? 0 : now;
        if (parks)
            frame->node->amounts[MEASURE_WALL] += (int64_t)now - frame->readings[MEASURE_WALL];
        frame->readings[MEASURE_WALL] = (int64_t)now;
    }
}

void totals_close(struct probe_thread *thread)
{
    struct probe_tree *tree = thread->tree;
    if (!tree)
        return;
    for (uint32_t i = 0; i < tree->chunk_count; i++)
        chunk_finish(tree->chunks[i]);
    probe_unmap(tree->slots, tree->slot_count * sizeof *tree->slots);
    probe_unmap(tree, sizeof *tree);
    thread->tree = NULL;
}
