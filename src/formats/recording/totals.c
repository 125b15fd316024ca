/* Reads one thread's merged tree, from a recording with no timeline. */
#include "formats/recording/reader.h"

#include "base/units.h"
#include "base/varint.h"

struct node {
    uint32_t function, parent, first_child, next;
    int64_t calls, calls_below;
    int64_t amounts[RAW_MEASURES];
    bool is_outline;
};

struct tree {
    ARRAY(struct node) nodes; /* the first is the root */
    struct process *process;
    unsigned measured;
};

static int64_t bounded(int64_t value)
{
    return MIN(MAX(value, 0), MAX_TIME);
}

static bool add_node(struct reader *reader, struct tree *tree, const struct raw_node *raw)
{
    if (raw->number != tree->nodes.count || raw->parent >= raw->number)
        return false;
    struct node *node = ARRAY_ADD(tree->nodes);
    node->function = raw->function;
    node->parent = raw->parent;
    node->calls = bounded((int64_t)raw->calls);
    for (int measure = 0; measure < RAW_MEASURES; measure++)
        node->amounts[measure] = bounded(raw->amounts[measure]);
    node->is_outline = raw->measured & NODE_OUTLINE;
    tree->measured |= raw->measured;
    if (raw->opened) {
        node->amounts[MEASURE_WALL] += (int64_t)open_ticks(reader, tree->process, raw->opened);
        trace_notice(reader->trace, "calls that never ended", NULL, node->calls > 0);
    }
    return true;
}

static bool add_nodes(struct reader *reader, struct tree *tree, struct text bytes)
{
    const struct raw_node *raw = (const struct raw_node *)bytes.data;
    for (size_t left = bytes.size / sizeof *raw; left && raw->function; left--)
        if (!add_node(reader, tree, raw++))
            return false;
    return true;
}

static bool add_paths(struct reader *reader, struct tree *tree, struct text bytes)
{
    const unsigned char *at = (const unsigned char *)bytes.data, *end = at ? at + bytes.size : NULL;
    while (at < end && *at) {
        uint64_t fields[4 + RAW_MEASURES];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (!varint_get(&at, end, &fields[i]))
                return false;
        uint32_t number = (uint32_t)tree->nodes.count;
        struct raw_node raw = {(uint32_t)fields[0], number - (uint32_t)fields[1], number,
                               (uint32_t)fields[3], .calls = fields[2]};
        memcpy(raw.amounts, fields + 4, sizeof raw.amounts);
        if (!add_node(reader, tree, &raw))
            return false;
    }
    return true;
}

static int64_t cost_of(int64_t calls, uint64_t ticks_in_256)
{
    return (int64_t)MIN((double)calls * (double)ticks_in_256 / 256, (double)MAX_TIME / 4);
}

static int64_t amount_below(const struct tree *tree, const struct node *node, int measure)
{
    int64_t sum = 0;
    for (uint32_t at = node->first_child; at; at = tree->nodes.items[at].next)
        sum = add_clamped(sum, tree->nodes.items[at].amounts[measure]);
    return sum;
}

/* From the leaves up, so that no call takes less than those below it. */
static void compensate(struct reader *reader, struct tree *tree)
{
    const struct process *process = tree->process;
    for (size_t i = tree->nodes.count; --i;) {
        struct node *node = &tree->nodes.items[i], *parent = &tree->nodes.items[node->parent];
        int64_t *amounts = node->amounts, measured_cost = amounts[MEASURE_COMPENSATED];
        amounts[MEASURE_COMPENSATED] = bounded(amounts[MEASURE_WALL]) - measured_cost -
                                       cost_of(node->calls, process->inside_cost) -
                                       cost_of(node->calls_below, process->call_cost);
        for (int measure = 0; measure < RAW_MEASURES; measure++)
            amounts[measure] = MAX(amounts[measure], amount_below(tree, node, measure));
        parent->calls_below =
            add_clamped(parent->calls_below, add_clamped(node->calls, node->calls_below));
        node->next = parent->first_child;
        parent->first_child = (uint32_t)i;
        reader->other_overhead += node->parent ? 0 : (uint64_t)measured_cost;
    }
    reader->calls += (uint64_t)tree->nodes.items->calls_below;
    reader->call_overhead += (uint64_t)cost_of(tree->nodes.items->calls_below, process->call_cost);
}

static void store_node(struct reader *reader, const struct tree *tree, const struct node *node,
                       uint32_t depth, struct lane *lane)
{
    struct details details = {0};
    details_measure(&details, MEASURE_WALL,
                    nanoseconds(reader, (uint64_t)node->amounts[MEASURE_WALL]));
    if (!(reader->options & RAW_OPTION_COARSE))
        details_measure(&details, MEASURE_COMPENSATED,
                        nanoseconds(reader, (uint64_t)node->amounts[MEASURE_COMPENSATED]));
    for (int measure = MEASURE_CPU; measure < RAW_MEASURES; measure++)
        if (tree->measured & 1U << measure)
            details_measure(&details, measure, node->amounts[measure]);
    details.covered_elsewhere = node->is_outline ? details.measure[MEASURE_WALL] : 0;
    if (depth >= MAX_DEPTH)
        trace_notice(reader->trace, "calls left out for being too deep", NULL, node->calls);
    else
        trace_total(reader->trace, lane_thread(reader, lane), depth,
                    function_numbered(reader, node->function), node->calls, &details);
}

void replay_totals(struct reader *reader, const struct chunk_entry *chunks, size_t count)
{
    struct tree tree = {.process = process_numbered(reader, chunks->header.process)};
    struct lane lane = {.origin = chunks->header, .process = tree.process};
    bool is_whole = true;
    *ARRAY_ADD(tree.nodes) = (struct node){0};
    for (size_t i = 0; i < count && is_whole; i++) {
        struct text bytes = chunk_load(reader, &chunks[i]);
        is_whole =
            (chunks[i].header.kind == CHUNK_PATHS ? add_paths : add_nodes)(reader, &tree, bytes);
    }
    if (!is_whole)
        trace_notice(reader->trace, "damaged chunks of totals cut short", NULL, 1);
    compensate(reader, &tree);
    const struct node *nodes = tree.nodes.items;
    for (uint32_t at = nodes->first_child, depth = 0; at; depth++) {
        store_node(reader, &tree, &nodes[at], depth, &lane);
        uint32_t next = nodes[at].first_child;
        for (; !next && at; at = nodes[at].parent, depth--)
            next = nodes[at].next;
        at = next;
    }
    free(tree.nodes.items);
}
