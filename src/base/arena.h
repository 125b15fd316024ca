/* Many small allocations that are freed together. All zero is an empty arena. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

struct arena {
    ARRAY(void *) blocks;
};

/* Zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* These are followed by a NUL. A copy of NO_TEXT is NO_TEXT. */
struct text arena_copy(struct arena *arena, struct text text);
__attribute__((format(printf, 2, 3))) struct text arena_format(struct arena *arena,
                                                               const char *format, ...);
void arena_free(struct arena *arena);
