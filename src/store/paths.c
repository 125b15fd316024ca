#include "store/paths.h"

#include "base/units.h"

static uint32_t add_node(struct paths *paths, uint32_t parent, uint32_t function)
{
    if (paths->count == paths->capacity) {
        paths->capacity = MAX(paths->capacity * 2, 64);
        paths->nodes = xrealloc(paths->nodes, paths->capacity, paths->size);
    }
    uint32_t id = (uint32_t)paths->count++;
    struct path *path = path_at(paths, id), *above = path_at(paths, parent);
    *path = (struct path){.function = function, .parent = parent, .calls = UNKNOWN};
    for (int measure = 0; measure < paths->measures; measure++)
        path->amount[measure] = (struct amount){0};
    *(above->last_child ? &path_at(paths, above->last_child)->next_sibling : &above->first_child) =
        id;
    return above->last_child = id;
}

void paths_open(struct paths *paths, int measures)
{
    *paths = (struct paths){.measures = measures,
                            .size = sizeof(struct path) + (size_t)measures * sizeof(struct amount)};
    add_node(paths, 0, 0);
}

void paths_clear(struct paths *paths)
{
    for (size_t id = 1; id < paths->count; id++)
        if (!path_at(paths, (uint32_t)id)->parent)
            paths->outermost.items[path_at(paths, (uint32_t)id)->function] = 0;
    paths->count = 0;
    map_clear(&paths->children);
    add_node(paths, 0, 0);
}

void paths_close(struct paths *paths)
{
    free(paths->nodes);
    free(paths->outermost.items);
    map_free(&paths->children);
}

static uint32_t outermost(struct paths *paths, uint32_t function)
{
    ARRAY_RESERVE(paths->outermost, (size_t)function + 1);
    uint32_t *id = &paths->outermost.items[function];
    return *id ? *id : (*id = add_node(paths, 0, function));
}

uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t function)
{
    if (!parent)
        return outermost(paths, function);
    /* Most nodes have few children, which lie beside them in memory; the map is for the rest. */
    enum {
        UNMAPPED = 4
    };
    uint32_t child = path_at(paths, parent)->first_child;
    for (int i = 0; i < UNMAPPED; i++, child = path_at(paths, child)->next_sibling) {
        if (!child)
            return add_node(paths, parent, function);
        if (path_at(paths, child)->function == function)
            return child;
    }
    int64_t *found = map_at(&paths->children, (uint64_t)parent << 32 | function);
    if (!*found)
        *found = add_node(paths, parent, function);
    return (uint32_t)*found;
}

void path_add(struct path *path, const struct subtotal *subtotal, bool has_total)
{
    add_known(&path->calls, subtotal->calls);
    path->measured |= subtotal->measured;
    if (!(subtotal->measured & 1U << MEASURE_WALL))
        keep_greatest(&path->amount->greatest, subtotal->amount->greatest);
    for (unsigned left = subtotal->measured; left; left &= left - 1) {
        struct amount *sum = &path->amount[__builtin_ctz(left)];
        const struct amount *more = &subtotal->amount[__builtin_ctz(left)];
        sum->total = add_clamped(sum->total, has_total ? more->total : 0);
        sum->self = add_clamped(sum->self, more->self);
        keep_greatest(&sum->greatest, more->greatest);
    }
}

void paths_order_outermost(struct paths *paths)
{
    struct path *root = path_at(paths, 0);
    uint32_t *link = &root->first_child;
    for (size_t function = 0; function < paths->outermost.capacity; function++) {
        if (paths->outermost.items[function]) {
            *link = root->last_child = paths->outermost.items[function];
            link = &path_at(paths, *link)->next_sibling;
        }
    }
    *link = 0;
}

void paths_encode(const struct paths *paths, int64_t base, struct buffer *out)
{
    struct subtotal subtotal = {0};
    out->size = 0;
    for (uint32_t id = path_at(paths, 0)->first_child; id;) {
        const struct path *path = path_at(paths, id);
        subtotal.function = path->function;
        subtotal.measured = path->measured;
        subtotal.calls = path->calls;
        for (int measure = 0; measure < paths->measures; measure++)
            subtotal.amount[measure] = path->amount[measure];
        subtotal_encode(out, &subtotal, base);
        if (path->first_child) {
            id = path->first_child;
            subtotal.depth++;
            continue;
        }
        for (; path->parent && !path->next_sibling; subtotal.depth--)
            path = path_at(paths, path->parent);
        id = path->next_sibling;
    }
}
