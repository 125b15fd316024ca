/* One thread's merged tree in every measure that the trace holds. */
#pragma once

#include "export/export.h"
#include "query/tree.h"

/* A path has the same index in each tree. Those of measures that the trace lacks are empty. */
struct profile {
    struct tree trees[MEASURE_COUNT];
    const struct tree *shape; /* one that is never empty */
};

/* `measures` has 1 << measure for each that is wanted; the scope's own always is. */
void profile_of_thread(struct export *export, uint32_t thread, unsigned measures,
                       struct profile *profile);
void profile_free(struct profile *profile);

/* Functions, outermost first. Free `items` when done. */
typedef ARRAY(uint32_t) function_path;

/* Steps through a tree parent first, from node 0, keeping the path to the node that it gives. */
uint32_t next_on_path(const struct tree *tree, uint32_t node, function_path *path);
