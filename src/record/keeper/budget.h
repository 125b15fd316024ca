/* Keeps the recording, the database and its scratch files within a bound together. What goes first
 * is the oldest of the timeline, which is folded; then, once only the end of the run is left, the
 * oldest output. */
#pragma once

#include "record/keeper/fold.h"

/* A chunk of the pool, from when it is first stored. */
struct stored {
    struct page page;
    struct stored *next;      /* to be folded */
    struct raw_chunk *pinned; /* in the pool, for as long as it may change */
    struct amendments amendments;
    uint64_t hash; /* of what was last written */
    uint32_t thread, index;
    bool is_queued, is_folded, ends_thread;
};

struct budget {
    struct archive *archive;
    struct fold fold;
    struct stored *oldest, *newest;
    int64_t queued_cost, bound;
    struct buffer totals;
};

/* Works the bound out again, from the room that the disk has now. */
void budget_review(struct budget *budget);

/* Stores a chunk that its thread is still filling, or stores it again, if there is room. */
void budget_store_open(struct budget *budget, struct stored *stored);
/* Stores a chunk that its thread has left. */
void budget_store_closed(struct budget *budget, struct stored *stored);
/* Takes the changes to such a chunk. */
void budget_amend(struct budget *budget, struct stored *stored);
/* The chunk will not change again, and `stored` is the budget's to free. */
void budget_release(struct stored *stored);

void budget_save(struct budget *budget);
