/* The output, system events and samples of events that were folded, each with its whole stack. They
 * are packed into pages as small chunks of many threads, and the oldest page is the first to go. */
#pragma once

#include "probes/abi/words.h"
#include "record/keeper/archive.h"

/* A copy of output that still waits in the program's buffer, and so will change. */
struct amendment {
    const void *source; /* in the pool */
    char copy[sizeof(struct raw_output)];
    uint64_t page;
    size_t offset;
};

_Static_assert(sizeof(struct raw_system) == sizeof(struct raw_output), "both are amended");

struct amendments {
    struct amendment *items;
    size_t count, capacity;
};

struct extracts {
    struct archive *archive;
    ARRAY(struct extract_page *) pages; /* by number, less `first`; the last is being filled */
    size_t dropped;                     /* of those */
    uint64_t first;
    struct buffer open;
    size_t chunk_at; /* in `open` */
    bool has_changed;
};

/* `origin` is the header for a new chunk of that thread, whose index is then moved on. `stack` is
 * numbers, outermost first. `amendments` is NULL unless the record is in the pool and may change.
 */
void extracts_add(struct extracts *extracts, struct raw_chunk *origin, uint64_t time,
                  struct text stack, struct record record, struct amendments *amendments);
void extracts_amend(struct extracts *extracts, const struct amendments *amendments);
/* False if there is no full page. */
bool extracts_drop_oldest(struct extracts *extracts);
void extracts_save(struct extracts *extracts);
