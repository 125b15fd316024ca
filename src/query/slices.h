/* Reads the merged trees that the store keeps for stretches of each lane. */
#pragma once

#include "query/internal.h"

struct slice {
    int64_t id, first, end; /* its calls have the ids from `first` up to `end` */
};

/* One of a lane's slices, counted from 0; false past either end. */
bool slice_at(struct db *db, const struct lane *lane, int64_t index, struct slice *slice);
/* The index of the slice that holds that call. */
int64_t slice_holding(struct db *db, const struct lane *lane, int64_t call);

/* What some calls on one path add. Paths come parent first. */
struct share {
    size_t depth;
    uint32_t function;
    int64_t calls;     /* or UNKNOWN */
    unsigned measured; /* which of the amounts are set */
    unsigned taken;    /* which totals are yet to come off the parent's self */
    int64_t total[MEASURE_COUNT], self[MEASURE_COUNT], most[MEASURE_COUNT];
    int64_t longest_call, next_longest; /* see schema/layout.h */
};

/* Only one may be in use at a time. */
struct slice_reader {
    const unsigned char *at, *end;
    size_t deepest_next;
};

struct slice_reader slice_read(struct db *db, const struct slice *slice);
bool slice_next(struct db *db, struct slice_reader *reader, struct share *share);

/* Shares that add up to the scope's calls, cut to its range; its function is not looked at. */
void walk_shares(struct db *db, const struct scope *scope,
                 void (*visit)(void *context, const struct share *share), void *context);
