/* A merged tree in memory, on its way to being stored as subtotals. Node 0 is the root. */
#pragma once

#include "base/map.h"
#include "trace/subtotal.h"

struct path {
    uint32_t function, parent, first_child, last_child, next_sibling;
    unsigned measured;
    int64_t calls;
    struct amount amount[];
};

struct paths {
    int measures; /* one more than the last that is in use */
    size_t count, capacity, size;
    char *nodes;
    ARRAY(uint32_t) outermost; /* by function */
    struct map children;
};

void paths_open(struct paths *paths, int measures);
void paths_clear(struct paths *paths);
void paths_close(struct paths *paths);

static inline struct path *path_at(const struct paths *paths, uint32_t id)
{
    return (struct path *)(paths->nodes + id * paths->size);
}

/* Makes it if it is new, and then the nodes may move. */
uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t function);
/* Without `has_total`, only the subtotal's other figures. */
void path_add(struct path *path, const struct subtotal *subtotal, bool has_total);
/* Puts the root's children in order of function. */
void paths_order_outermost(struct paths *paths);
/* Replaces the buffer's contents. */
void paths_encode(const struct paths *paths, int64_t base, struct buffer *out);
