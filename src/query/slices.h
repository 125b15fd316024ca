/* Reads the merged trees that the store keeps for stretches of each lane, and of time. */
#pragma once

#include "query/internal.h"
#include "trace/subtotal.h"

struct slice {
    int64_t id;         /* 0 for a stretch between slices, which has only its rows */
    int64_t first, end; /* its calls have the ids from `first` up to `end` */
};

/* One of a lane's slices, counted from 0; false past either end. */
bool slice_at(struct db *db, const struct lane *lane, int64_t index, struct slice *slice);
/* The stretch that holds one of the lane's calls. */
bool slice_holding(struct db *db, const struct lane *lane, int64_t call, struct slice *slice);

/* Only one reader may be in use at a time. */
struct subtotal_reader slice_subtotals(struct db *db, const struct slice *slice);
bool subtotals_next(struct db *db, struct subtotal_reader *reader, struct subtotal *subtotal);

struct time_bucket {
    int64_t id, start, end;
    bool has_functions, has_paths;
};

/* In order of time, and then the one of the whole trace. */
const struct time_bucket *query_buckets(struct db *db, size_t *count);
struct subtotal_reader bucket_subtotals(struct db *db, const struct time_bucket *bucket,
                                        bool by_function);

struct subtotal_visitor {
    /* `taken` has a bit for each total that is yet to come off the parent's self. */
    void (*visit)(struct subtotal_visitor *visitor, const struct subtotal *subtotal,
                  unsigned taken);
    bool needs_paths; /* else a function's subtotals may come added up, as if outermost */
};

/* subtotals.c: subtotals that add up to the scope's calls, cut to its range; its function is not
 * looked at. */
void walk_subtotals(struct db *db, const struct scope *scope, struct subtotal_visitor *visitor);
