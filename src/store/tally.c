#include "store/tally.h"

#include "base/units.h"
#include "base/varint.h"
#include "schema/layout.h"

/* A range query reads up to two slices' calls a lane, so they stay short. */
enum {
    SLICE_CALLS = 12288
};

struct tally_frame {
    uint32_t function, node;
    unsigned measured;
};

struct tally_node {
    uint32_t function, parent, first_child, next_sibling, recent_child;
    unsigned mask;
    int64_t calls, longest_call, next_longest;
};

struct tally_amount {
    int64_t total, self, most;
};

static uint32_t add_node(struct tally *tally, uint32_t parent, uint32_t function)
{
    uint32_t id = (uint32_t)tally->nodes.count;
    *ARRAY_ADD(tally->nodes) = (struct tally_node){.function = function, .parent = parent};
    if (id) {
        tally->nodes.items[id].next_sibling = tally->nodes.items[parent].first_child;
        tally->nodes.items[parent].first_child = id;
    }
    for (int measure = 0; measure < tally->measures; measure++)
        *ARRAY_ADD(tally->amounts) = (struct tally_amount){0};
    return id;
}

static uint32_t child_node(struct tally *tally, uint32_t parent, uint32_t function)
{
    uint32_t child = tally->nodes.items[parent].recent_child;
    if (child && tally->nodes.items[child].function == function)
        return child;
    int64_t *found = map_at(&tally->children, (uint64_t)parent << 32 | function);
    if (!*found)
        *found = add_node(tally, parent, function);
    return tally->nodes.items[parent].recent_child = (uint32_t)*found;
}

static struct tally_amount *amounts_of(const struct tally *tally, uint32_t node)
{
    return &tally->amounts.items[(size_t)node * (size_t)tally->measures];
}

void tally_open(struct tally *tally, size_t function_count, int measures)
{
    tally->functions = xcalloc(function_count + 1, sizeof *tally->functions);
    for (size_t i = 0; i <= function_count; i++)
        tally->functions[i] =
            (struct function_tally){UNKNOWN, UNKNOWN, 0, UNKNOWN, 0, false, false};
    tally->measures = measures;
    tally->first_call = 1;
    add_node(tally, 0, 0);
}

static void pop_to(struct tally *tally, size_t depth)
{
    while (tally->stack.count > depth)
        tally->functions[tally->stack.items[--tally->stack.count].function].open--;
}

static void add_to_function(struct tally *tally, const struct tallied *call,
                            const struct tally_frame *parent)
{
    struct function_tally *function = &tally->functions[call->function];
    int64_t wall = call->total[MEASURE_WALL];
    function->used = true;
    function->has_totals |= call->start == UNKNOWN && call->calls > 0;
    if (call->calls != UNKNOWN)
        function->calls = add_clamped(MAX(function->calls, 0), call->calls);
    if ((uint64_t)call->start < (uint64_t)function->first_start)
        function->first_start = call->start;
    if (wall != UNKNOWN) {
        function->total = add_clamped(MAX(function->total, 0), function->open ? 0 : wall);
        function->self = add_clamped(function->self, wall - call->covered_elsewhere);
        if (parent->measured & 1U << MEASURE_WALL) {
            int64_t *self = &tally->functions[parent->function].self;
            *self = add_clamped(*self, -wall);
        }
    }
    function->open++;
}

void tally_add(struct tally *tally, const struct tallied *call)
{
    pop_to(tally, call->depth);
    struct tally_frame parent =
        tally->stack.count ? *ARRAY_LAST(tally->stack) : (struct tally_frame){0};
    struct tally_frame frame = {call->function, child_node(tally, parent.node, call->function), 0};
    struct tally_node *node = &tally->nodes.items[frame.node];
    struct tally_amount *own = amounts_of(tally, frame.node),
                        *above = amounts_of(tally, parent.node);
    int64_t wall = call->total[MEASURE_WALL];
    node->next_longest = MAX(node->next_longest, MIN(wall, own->most));
    if (wall > own->most)
        node->longest_call = call->id ? call->id - tally->first_call + 1 : 0;
    for (int measure = 0; measure < tally->measures; measure++) {
        int64_t total = call->total[measure];
        if (total == UNKNOWN)
            continue;
        frame.measured |= 1U << measure;
        own[measure].total = add_clamped(own[measure].total, total);
        own[measure].self =
            add_clamped(own[measure].self, total - (measure ? 0 : call->covered_elsewhere));
        own[measure].most = MAX(own[measure].most, total);
        if (parent.measured >> measure & 1)
            above[measure].self = add_clamped(above[measure].self, -total);
    }
    if (call->calls != UNKNOWN) {
        node->calls = add_clamped(node->calls, call->calls);
        node->mask |= SLICE_HAS_CALLS;
    }
    node->mask |= frame.measured;
    tally->measured |= frame.measured;
    tally->added++;
    add_to_function(tally, call, &parent);
    *ARRAY_ADD(tally->stack) = frame;
}

bool tally_is_ripe(const struct tally *tally)
{
    /* The next slice starts with a copy of the stack, which it should outweigh. */
    return tally->added >= SLICE_CALLS + (int64_t)tally->stack.count;
}

static void encode_node(struct tally *tally, uint32_t id, size_t depth)
{
    const struct tally_node *node = &tally->nodes.items[id];
    const struct tally_amount *amounts = amounts_of(tally, id);
    unsigned char *start =
        (unsigned char *)buffer_room(&tally->encoded, (6 + 3 * MEASURE_COUNT) * VARINT_MAX);
    unsigned char *at =
        varint_put(varint_put(varint_put(start, depth), node->function), node->mask);
    if (node->mask & SLICE_HAS_CALLS)
        at = varint_put(at, (uint64_t)node->calls);
    for (int measure = 0; measure < tally->measures; measure++) {
        if (node->mask >> measure & 1) {
            at = varint_put(at, (uint64_t)amounts[measure].total);
            at = varint_put(at, zigzag((uint64_t)amounts[measure].self));
            at = varint_put(at, (uint64_t)amounts[measure].most);
            if (measure == MEASURE_WALL)
                at = varint_put(varint_put(at, (uint64_t)node->longest_call),
                                (uint64_t)node->next_longest);
        }
    }
    tally->encoded.size += (size_t)(at - start);
}

static void write_slice(struct tally *tally, int64_t next_call)
{
    const struct tally_node *nodes = tally->nodes.items;
    tally->encoded.size = 0;
    size_t depth = 0;
    for (uint32_t id = nodes[0].first_child; id;) {
        encode_node(tally, id, depth);
        if (nodes[id].first_child) {
            id = nodes[id].first_child;
            depth++;
            continue;
        }
        for (; id && !nodes[id].next_sibling; depth--)
            id = nodes[id].parent;
        id = nodes[id].next_sibling;
    }
    struct text blob = buffer_text(&tally->encoded);
    bulk_add(&tally->table, ++tally->slices,
             (int64_t[]){tally->first_call, next_call - tally->first_call}, 2, &blob, 1, 1);
}

void tally_cut(struct tally *tally, int64_t next_call, size_t depth)
{
    if (tally->added)
        write_slice(tally, next_call);
    tally->first_call = next_call;
    tally->added = 0;
    tally->nodes.count = tally->amounts.count = 0;
    map_clear(&tally->children);
    pop_to(tally, depth);
    uint32_t node = add_node(tally, 0, 0);
    for (size_t i = 0; i < tally->stack.count; i++) {
        struct tally_frame *frame = &tally->stack.items[i];
        node = frame->node = child_node(tally, node, frame->function);
        tally->nodes.items[node].mask = frame->measured;
    }
}

void tally_free(struct tally *tally)
{
    free(tally->functions);
    free(tally->stack.items);
    free(tally->nodes.items);
    free(tally->amounts.items);
    map_free(&tally->children);
    buffer_free(&tally->encoded);
}
