/* Paths are matched by their functions' names, since ids and lines differ between traces. Functions
 * of one name (two lambdas, say) may be siblings; they count as one path, and share its old total
 * in proportion to their own. */
#include "query/tree_change.h"

#include "base/map.h"

#include <stdio.h>

/* Gives each node a hash of the names on its path, and adds up the totals under each hash. */
static uint64_t *hash_paths(struct db *db, const struct tree *tree, struct map *totals)
{
    uint64_t *hashes = xcalloc(tree->nodes.count + 1, sizeof *hashes);
    for (uint32_t id = 0; tree->nodes.count && (id = tree_following(tree, id, true));) {
        const struct tree_node *node = &tree->nodes.items[id];
        uint64_t pair[] = {hashes[node->parent],
                           text_hash(text_of(db_function(db, node->function)->name))};
        hashes[id] = text_hash((struct text){(const char *)pair, sizeof pair});
        if (node->total > 0) {
            int64_t *total = map_at(totals, hashes[id]);
            *total = add_clamped(*total, node->total);
        }
    }
    return hashes;
}

struct tree_change tree_change_since(struct db *db, const struct tree *tree, struct db *old_db,
                                     const struct tree *old_tree)
{
    struct map old = {0}, new = {0};
    free(hash_paths(old_db, old_tree, &old));
    uint64_t *hashes = hash_paths(db, tree, &new);
    int64_t *before = xcalloc(tree->nodes.count + 1, sizeof *before);
    for (size_t id = 1; id < tree->nodes.count; id++) {
        int64_t total = tree->nodes.items[id].total;
        long double share = total > 0 ? (long double)total / map_get(&new, hashes[id]) : 1;
        before[id] = (int64_t)(share * map_get(&old, hashes[id]));
    }
    free(hashes);
    map_free(&old);
    map_free(&new);
    return (struct tree_change){tree, before};
}

int tree_change_strength(const struct tree_change *change, uint32_t node)
{
    double before = (double)change->before[node];
    double after = (double)MAX(change->tree->nodes.items[node].total, 0);
    double least = MIN(before, after), most = MAX(before, after);
    int strength = most <= least * 1.1 ? 0 : most < least * 1.4 ? 1 : most < least * 2 ? 2 : 3;
    return after < before ? -strength : strength;
}

struct label tree_change_label(const struct tree_change *change, uint32_t node)
{
    struct label label = {"new"};
    double before = (double)change->before[node];
    if (before > 0)
        snprintf(label.text, sizeof label.text, "%+.0f%%",
                 ((double)MAX(change->tree->nodes.items[node].total, 0) - before) * 100 / before);
    return label;
}
