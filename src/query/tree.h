/* The calls of a scope, merged by path. */
#pragma once

#include "query/call.h"

/* Nodes are named by their index. Node 0 is the root, which stands for everything and has no
 * function; as a link, 0 means none. Children are in order of total, the greatest first. */
struct tree_node {
    uint32_t function, parent, first_child, next_sibling;
    int depth;                  /* -1 for the root */
    int64_t calls, total, self; /* each may be UNKNOWN */
    int64_t slowest;            /* top-down: the call with the most; 0 if none has a row */
    /* Top-down: itself. Bottom-up: the costliest node of the top-down tree that it stands for. */
    uint32_t path;
    bool is_gap;
};

struct tree {
    ARRAY(struct tree_node) nodes;
    enum measure measure;
    bool lacks_paths;
    struct tree_callers *callers;
};

/* They take about 250 MB. */
enum {
    MOST_PATHS = 2000000
};

/* Top-down. With a function in the scope, the roots are its outermost calls. Fails past MOST_PATHS.
 */
void query_tree(struct db *db, const struct scope *scope, struct tree *tree);
/* The same, but with more paths than that it leaves out the least, and sets `lacks_paths`. The
 * figures of the rest are exact. */
void query_greatest_paths(struct db *db, const struct scope *scope, size_t most_paths,
                          struct tree *tree);

/* Bottom-up: the root's children are all functions (or those that the glob names), and a node's
 * children are its callers, with the subtotal of the outermost function's figures that came through
 * them. Callers are worked out by tree_expand, so `top_down` must outlive the result. Fails if that
 * lacks paths. */
void tree_invert(struct db *db, const struct tree *top_down, const char *glob, struct tree *tree);
/* Call before reading `first_child` in a bottom-up tree; the nodes may move. Harmless otherwise. */
void tree_expand(struct tree *tree, uint32_t node);
/* Whether it has children, without working them out. */
bool tree_has_children(const struct tree *tree, uint32_t node);

/* The node after this one, parent first, passing over its children unless told to descend; 0 after
 * the last. */
uint32_t tree_following(const struct tree *tree, uint32_t node, bool descend);

void tree_free(struct tree *tree);
