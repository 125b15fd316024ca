/* What one read of a live recording tells the next: which chunks it left out altogether, and what
 * each did to the stack. Their memory is shared with child processes, where the reads are done. */
#pragma once

#include <stdint.h>

struct shortcut {
    uint32_t thread;
    uint16_t pops, pushes, calls;
    _Atomic uint32_t index; /* set last, since a read may be ended at any point; 0 if it is free */
};

/* NULL if there is no memory for them. The other two take that. */
struct shortcuts *shortcuts_new(void);
/* The place for the chunk at that offset in the file of events, or NULL. */
struct shortcut *shortcut_at(struct shortcuts *shortcuts, int64_t offset);
void shortcuts_free(struct shortcuts *shortcuts);
