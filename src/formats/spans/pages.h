/* An array of any length, of which only the pages in use are in memory. */
#pragma once

#include "base/memory.h"
#include "spill/scratch.h"

struct pages {
    struct scratch *scratch;
    size_t item_size;
    ARRAY(struct page *) cache;
    ARRAY(int64_t) places; /* by page: 1 + where it is on disk, or 0 */
};

/* Both give an item, which starts out as zeros, and is valid until the next call of either. */
const void *pages_read(struct pages *pages, size_t index);
void *pages_edit(struct pages *pages, size_t index);
void pages_free(struct pages *pages);
