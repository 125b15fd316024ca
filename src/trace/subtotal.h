/* What some calls on one path add to a merged tree. Subtotals come parent first, and simply add up:
 * a call takes its total off its parent's self wherever it is counted, so a self may be negative
 * until all have been added. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "base/units.h"
#include "trace/model.h"

/* The call with the most of a measure, among those that have a row; its id is 0 if none has. */
struct greatest {
    int64_t amount, call;
};

struct amount {
    int64_t total, self;
    struct greatest greatest;
};

struct subtotal {
    size_t depth;
    uint32_t function;
    unsigned measured; /* which amounts are set. Wall time's `greatest` always is */
    int64_t calls;     /* or UNKNOWN */
    struct amount amount[MEASURE_COUNT];
};

/* A sum is UNKNOWN until something known is added to it. */
static inline void add_known(int64_t *sum, int64_t amount)
{
    if (amount != UNKNOWN)
        *sum = add_clamped(MAX(*sum, 0), amount);
}

/* Of equals, the first is kept. */
static inline void keep_greatest(struct greatest *kept, struct greatest other)
{
    if (other.call && (!kept->call || other.amount > kept->amount ||
                       (other.amount == kept->amount && other.call < kept->call)))
        *kept = other;
}

/* If the subtotal lacks that measure, one of its calls with an amount that is UNKNOWN. */
static inline struct greatest subtotal_greatest(const struct subtotal *subtotal,
                                                enum measure measure)
{
    return subtotal->measured >> measure & 1
               ? subtotal->amount[measure].greatest
               : (struct greatest){UNKNOWN, subtotal->amount[MEASURE_WALL].greatest.call};
}

/* Call ids are stored as their distance from `base`, which is less than any of them. */
void subtotal_encode(struct buffer *out, const struct subtotal *subtotal, int64_t base);

struct subtotal_reader {
    const unsigned char *at, *end;
    int64_t base, functions;
    size_t deepest_next;
    bool is_damaged;
};

/* `functions` is the greatest id that one may have. */
struct subtotal_reader subtotals_in(struct text encoded, int64_t base, int64_t functions);
/* False at the end, or at bytes that make no sense. */
bool subtotal_next(struct subtotal_reader *reader, struct subtotal *subtotal);

/* Follows paths that come parent first, since a function's total counts only its outermost call. */
struct recursion {
    uint32_t *open; /* by function: how often it is on the stack */
    ARRAY(uint32_t) stack;
};

void recursion_open(struct recursion *recursion, size_t functions);
void recursion_close(struct recursion *recursion);

static inline bool is_outermost(struct recursion *recursion, const struct subtotal *subtotal)
{
    while (recursion->stack.count > subtotal->depth)
        recursion->open[recursion->stack.items[--recursion->stack.count]]--;
    *ARRAY_ADD(recursion->stack) = subtotal->function;
    return !recursion->open[subtotal->function]++;
}
