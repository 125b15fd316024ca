/* The top-down tree. Where its paths are too many for memory, one pass finds the greatest, dropping
 * the least whenever it is full, and a second gives those that are left their exact figures. */

#include "query/slices.h"
#include "query/tree_nodes.h"

#define LEFT_OUT UINT32_MAX

struct growing {
    struct subtotal_visitor visitor;
    struct db *db;
    struct tree *tree;
    size_t most_paths;
    bool may_prune, is_closed;
    ARRAY(struct greatest) slowest; /* by node */
    struct map children;
    bool *roots;
    ARRAY(uint32_t) stack; /* 0 above the roots */
};

void refuse_paths(struct db *db)
{
    error_set(&db->error,
              "%s: these calls take over %s different paths, which is the limit for this; "
              "narrow them by time or thread",
              db->name, format_count(MOST_PATHS).text);
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

/* By node, and no less than its children's. Those on the stack must stay. */
static int64_t *weigh_nodes(const struct growing *growing)
{
    const struct tree *tree = growing->tree;
    int64_t *weights = xcalloc(tree->nodes.count, sizeof *weights);
    for (size_t i = 0; i < growing->stack.count; i++)
        weights[growing->stack.items[i]] = INT64_MAX;
    for (size_t id = tree->nodes.count; --id;) {
        const struct tree_node *node = &tree->nodes.items[id];
        weights[id] = MAX(weights[id], node->total == UNKNOWN ? node->calls : node->total);
        weights[node->parent] = MAX(weights[node->parent], weights[id]);
    }
    return weights;
}

/* What about a quarter of them exceed. */
static int64_t weight_to_keep(const int64_t *weights, size_t count)
{
    int64_t sample[1024];
    for (size_t i = 0; i < COUNT_OF(sample); i++)
        sample[i] = weights[i * count / COUNT_OF(sample)];
    sort_items(sample, COUNT_OF(sample), sizeof *sample, compare_weights);
    return MIN(sample[COUNT_OF(sample) / 4], INT64_MAX - 1);
}

static void prune(struct growing *growing, bool keeps_figures)
{
    struct tree *tree = growing->tree, old = *tree;
    int64_t *weights = weigh_nodes(growing), bar = weight_to_keep(weights, old.nodes.count);
    uint32_t *moved_to = xcalloc(old.nodes.count, sizeof *moved_to);
    tree_start(tree, old.measure);
    tree->lacks_paths = true;
    map_clear(&growing->children);
    for (size_t id = 1; id < old.nodes.count; id++) {
        const struct tree_node *node = &old.nodes.items[id];
        if (weights[id] <= bar)
            continue;
        moved_to[id] =
            tree_child(tree, &growing->children, moved_to[node->parent], node->function, true);
        if (keeps_figures) {
            tree->nodes.items[moved_to[id]].total = node->total;
            tree->nodes.items[moved_to[id]].calls = node->calls;
        }
    }
    for (size_t i = 0; i < growing->stack.count; i++)
        growing->stack.items[i] = moved_to[growing->stack.items[i]];
    memset(growing->slowest.items, 0, growing->slowest.capacity * sizeof *growing->slowest.items);
    free(moved_to);
    free(weights);
    tree_free(&old);
}

/* Gives its node, 0 above the roots, or LEFT_OUT. */
static uint32_t enter_path(struct growing *growing, const struct subtotal *subtotal)
{
    growing->stack.count = subtotal->depth;
    if (growing->tree->nodes.count > growing->most_paths + subtotal->depth && !growing->is_closed) {
        if (growing->may_prune)
            prune(growing, true);
        else
            refuse_paths(growing->db);
    }
    uint32_t id = subtotal->depth ? *ARRAY_LAST(growing->stack) : 0;
    if (id != LEFT_OUT && (id || !growing->roots || growing->roots[subtotal->function])) {
        id = tree_child(growing->tree, &growing->children, id, subtotal->function,
                        !growing->is_closed);
        id = id ? id : LEFT_OUT;
    }
    return *ARRAY_ADD(growing->stack) = id;
}

static void add_subtotal(struct subtotal_visitor *visitor, const struct subtotal *subtotal,
                         unsigned taken)
{
    struct growing *growing = (struct growing *)visitor;
    uint32_t id = enter_path(growing, subtotal);
    uint32_t parent = subtotal->depth ? growing->stack.items[subtotal->depth - 1] : 0;
    if (!id || parent == LEFT_OUT)
        return;
    enum measure measure = growing->tree->measure;
    struct tree_node *nodes = growing->tree->nodes.items;
    bool is_measured = subtotal->measured >> measure & 1;
    if (parent && taken >> measure & 1)
        nodes[parent].self = add_clamped(nodes[parent].self, -subtotal->amount[measure].total);
    if (id == LEFT_OUT && parent)
        return;
    /* What is left out at the top still counts in the whole. */
    id = id == LEFT_OUT ? 0 : id;
    add_known(&nodes[id].calls, subtotal->calls);
    if (is_measured)
        nodes[id].total = add_clamped(MAX(nodes[id].total, 0), subtotal->amount[measure].total);
    if (!id)
        return;
    if (is_measured)
        nodes[id].self = add_clamped(nodes[id].self, subtotal->amount[measure].self);
    ARRAY_RESERVE(growing->slowest, (size_t)id + 1);
    keep_greatest(&growing->slowest.items[id], subtotal_greatest(subtotal, measure));
    nodes[id].slowest = growing->slowest.items[id].call;
}

static void grow_tree(struct db *db, const struct scope *scope, size_t most_paths, bool may_prune,
                      struct tree *tree)
{
    struct growing growing = {.visitor = {add_subtotal, true},
                              .db = db,
                              .tree = tree,
                              .most_paths = most_paths,
                              .may_prune = may_prune,
                              .roots = functions_named(db, scope->function)};
    tree_start(tree, scope->measure);
    walk_subtotals(db, scope, &growing.visitor);
    if (tree->lacks_paths) {
        growing.stack.count = 0;
        prune(&growing, false);
        growing.is_closed = true;
        walk_subtotals(db, scope, &growing.visitor);
    }
    free(growing.slowest.items);
    map_free(&growing.children);
    free(growing.roots);
    free(growing.stack.items);
    tree_settle_children(tree, 0, tree->nodes.count);
    struct tree_node *nodes = tree->nodes.items;
    for (size_t id = 1; id < tree->nodes.count; id++) {
        nodes[id].is_gap = nodes[id].function == db->gap_function;
        if (!nodes[id].parent) {
            add_known(&nodes[0].calls, nodes[id].calls);
            add_known(&nodes[0].total, nodes[id].total);
        }
    }
}

void query_tree(struct db *db, const struct scope *scope, struct tree *tree)
{
    grow_tree(db, scope, MOST_PATHS, false, tree);
}

void query_greatest_paths(struct db *db, const struct scope *scope, size_t most_paths,
                          struct tree *tree)
{
    grow_tree(db, scope, most_paths, true, tree);
}
