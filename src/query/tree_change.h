/* How the cost of each path of a tree changed since another trace. */
#pragma once

#include "query/tree.h"

enum {
    STRONGEST_CHANGE = 3
};

/* All zero if there is nothing to compare with. */
struct tree_change {
    const struct tree *tree;
    int64_t *before; /* by node: the total of the other trace's path with the same names, or 0 */
};

/* Both trees are top-down. */
struct tree_change tree_change_since(struct db *db, const struct tree *tree, struct db *old_db,
                                     const struct tree *old_tree);
/* From -STRONGEST_CHANGE for a path that has shrunk to half or less, to STRONGEST_CHANGE for one
 * that has doubled. 0 within a tenth. */
int tree_change_strength(const struct tree_change *change, uint32_t node);
/* "+35%" or "new" */
struct label tree_change_label(const struct tree_change *change, uint32_t node);
