#include "base/heap.h"

#include <stdbool.h>

static bool before(struct heap_item a, struct heap_item b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

void heap_push(struct heap *heap, int64_t key, int64_t value)
{
    struct heap_item item = {key, value};
    ARRAY_RESERVE(*heap, heap->count + 1);
    size_t at = heap->count++;
    for (; at && before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

struct heap_item heap_pop(struct heap *heap)
{
    struct heap_item least = heap->items[0], moved = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = at * 2 + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && before(heap->items[child + 1], heap->items[child]);
        if (!before(heap->items[child], moved))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moved;
    return least;
}
