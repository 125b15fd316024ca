#include "formats/spans/pages.h"

enum {
    PAGE_ITEMS = 64,
    CACHED_PAGES = 4096
};

struct page {
    size_t number;
    bool is_changed;
    _Alignas(max_align_t) char bytes[];
};

static void turn(struct pages *pages, struct page *page, size_t number)
{
    size_t size = PAGE_ITEMS * pages->item_size;
    ARRAY_RESERVE(pages->places, MAX(number, page->number) + 1);
    int64_t *old = &pages->places.items[page->number], new = pages->places.items[number];
    if (page->is_changed && *old)
        scratch_overwrite(pages->scratch, *old - 1, page->bytes, size);
    else if (page->is_changed)
        *old = 1 + scratch_append(pages->scratch, page->bytes, size);
    if (new)
        scratch_read(pages->scratch, new - 1, page->bytes, size);
    else
        memset(page->bytes, 0, size);
    page->number = number;
    page->is_changed = false;
}

static void *find(struct pages *pages, size_t index, bool changes)
{
    size_t number = index / PAGE_ITEMS, slot = number % CACHED_PAGES;
    ARRAY_RESERVE(pages->cache, slot + 1);
    struct page *page = pages->cache.items[slot];
    if (!page) {
        page = pages->cache.items[slot] = xcalloc(1, sizeof *page + PAGE_ITEMS * pages->item_size);
        page->number = number;
    }
    if (page->number != number)
        turn(pages, page, number);
    page->is_changed |= changes;
    return page->bytes + index % PAGE_ITEMS * pages->item_size;
}

const void *pages_read(struct pages *pages, size_t index)
{
    return find(pages, index, false);
}

void *pages_edit(struct pages *pages, size_t index)
{
    return find(pages, index, true);
}

void pages_free(struct pages *pages)
{
    for (size_t i = 0; i < pages->cache.capacity; i++)
        free(pages->cache.items[i]);
    free(pages->cache.items);
    free(pages->places.items);
}
