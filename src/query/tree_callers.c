/* The bottom-up tree, worked out from the top-down one as its nodes are opened. */

#include "query/internal.h"
#include "query/tree_nodes.h"
#include "trace/subtotal.h"

/* A node of the top-down tree, and the caller of it that a bottom-up node has reached. */
struct member {
    uint32_t origin, reached;
    uint32_t next;
};

struct members {
    uint32_t first;
    bool is_expanded, has_callers;
    int64_t
        covered_until; /* while it is filled: the origins before this are inside a counted one */
};

struct tree_callers {
    const struct tree *top_down;
    uint32_t *rank, *last_rank; /* of top-down nodes, parent first, and of their last descendants */
    ARRAY(struct member) pool;  /* index 0 stands for none */
    ARRAY(struct members) nodes; /* beside the tree's */
};

/* Members must come in the order of their origins' ranks. */
static void add_member(struct tree *tree, struct map *children, uint32_t parent,
                       struct member member)
{
    struct tree_callers *callers = tree->callers;
    const struct tree_node *above = callers->top_down->nodes.items, *origin = &above[member.origin];
    uint32_t id = tree_child(tree, children, parent, above[member.reached].function, true);
    struct tree_node *node = &tree->nodes.items[id];
    if (id == callers->nodes.count) {
        *ARRAY_ADD(callers->nodes) = (struct members){0};
        node->path = member.origin;
    }
    struct members *members = &callers->nodes.items[id];
    add_known(&node->calls, origin->calls);
    node->self = add_clamped(node->self, MAX(origin->self, 0));
    if (callers->rank[member.origin] >= members->covered_until) {
        add_known(&node->total, origin->total);
        members->covered_until = callers->last_rank[member.origin] + 1;
    }
    if (origin->total > above[node->path].total)
        node->path = member.origin;
    members->has_callers |= above[member.reached].parent != 0;
    member.next = members->first;
    members->first = (uint32_t)callers->pool.count;
    *ARRAY_ADD(callers->pool) = member;
}

static void rank_nodes(struct tree_callers *callers)
{
    const struct tree *top_down = callers->top_down;
    callers->rank = xcalloc(top_down->nodes.count, sizeof *callers->rank);
    callers->last_rank = xcalloc(top_down->nodes.count, sizeof *callers->last_rank);
    for (uint32_t id = 0, rank = 0; (id = tree_following(top_down, id, true));)
        callers->rank[id] = callers->last_rank[id] = ++rank;
    /* A node is always made after its parent. */
    for (size_t id = top_down->nodes.count; --id;) {
        uint32_t *last = &callers->last_rank[top_down->nodes.items[id].parent];
        *last = MAX(*last, callers->last_rank[id]);
    }
}

void tree_invert(struct db *db, const struct tree *top_down, const char *glob, struct tree *tree)
{
    tree_start(tree, top_down->measure);
    if (top_down->lacks_paths) {
        refuse_paths(db);
        return;
    }
    tree->nodes.items[0].total = top_down->nodes.items[0].total;
    struct tree_callers *callers = tree->callers = xcalloc(1, sizeof *callers);
    callers->top_down = top_down;
    *ARRAY_ADD(callers->pool) = (struct member){0};
    *ARRAY_ADD(callers->nodes) = (struct members){.is_expanded = true};
    rank_nodes(callers);
    bool *named = functions_named(db, glob);
    struct map children = {0};
    for (uint32_t id = 0; (id = tree_following(top_down, id, true));) {
        const struct tree_node *node = &top_down->nodes.items[id];
        if (!node->is_gap && (!named || named[node->function]))
            add_member(tree, &children, 0, (struct member){id, id, 0});
    }
    tree_settle_children(tree, 0, 1);
    map_free(&children);
    free(named);
}

void tree_expand(struct tree *tree, uint32_t node)
{
    struct tree_callers *callers = tree->callers;
    if (!callers || callers->nodes.items[node].is_expanded)
        return;
    callers->nodes.items[node].is_expanded = true;
    /* The list runs backwards. */
    ARRAY(struct member) members = {0};
    for (uint32_t i = callers->nodes.items[node].first; i; i = callers->pool.items[i].next)
        *ARRAY_ADD(members) = callers->pool.items[i];

    struct map children = {0};
    while (members.count) {
        struct member member = members.items[--members.count];
        member.reached = callers->top_down->nodes.items[member.reached].parent;
        if (member.reached)
            add_member(tree, &children, node, member);
    }
    tree_settle_children(tree, node, (size_t)node + 1);
    map_free(&children);
    free(members.items);
}

bool tree_has_children(const struct tree *tree, uint32_t node)
{
    return tree->nodes.items[node].first_child ||
           (tree->callers && tree->callers->nodes.items[node].has_callers);
}

void tree_free(struct tree *tree)
{
    if (tree->callers) {
        free(tree->callers->rank);
        free(tree->callers->last_rank);
        free(tree->callers->pool.items);
        free(tree->callers->nodes.items);
        free(tree->callers);
    }
    free(tree->nodes.items);
    *tree = (struct tree){0};
}
