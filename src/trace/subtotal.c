/* A subtotal is varints: its depth, its function, a mask, and its calls if the mask's lowest bit is
 * set. The next bits are the measures, each with its total and what that exceeds its self by
 * (zigzag). After each, and for wall time even without them, comes the greatest call: its id, and
 * unless that is 0, one more than its amount. */

#include "trace/subtotal.h"

#include "base/varint.h"

void subtotal_encode(struct buffer *out, const struct subtotal *subtotal, int64_t base)
{
    unsigned char *start =
        (unsigned char *)buffer_room(out, (size_t)(4 + 4 * MEASURE_COUNT) * VARINT_MAX);
    unsigned char *at = varint_put(varint_put(start, subtotal->depth), subtotal->function);
    at = varint_put(at, subtotal->measured << 1 | (subtotal->calls != UNKNOWN));
    if (subtotal->calls != UNKNOWN)
        at = varint_put(at, (uint64_t)subtotal->calls);
    for (unsigned left = subtotal->measured | 1U << MEASURE_WALL; left; left &= left - 1) {
        const struct amount *amount = &subtotal->amount[__builtin_ctz(left)];
        if (subtotal->measured & left & -left) {
            at = varint_put(at, (uint64_t)amount->total);
            at = varint_put(at, zigzag((uint64_t)amount->total - (uint64_t)amount->self));
        }
        at = varint_put(at, amount->greatest.call ? (uint64_t)(amount->greatest.call - base) : 0);
        if (amount->greatest.call)
            at = varint_put(at, (uint64_t)amount->greatest.amount + 1);
    }
    out->size += (size_t)(at - start);
}

struct subtotal_reader subtotals_in(struct text encoded, int64_t base, int64_t functions)
{
    const unsigned char *bytes = (const unsigned char *)encoded.data;
    return (struct subtotal_reader){
        bytes, encoded.size ? bytes + encoded.size : bytes, base, functions, 0, false};
}

static inline uint64_t take(struct subtotal_reader *reader)
{
    uint64_t value;
    reader->is_damaged |= !varint_get(&reader->at, reader->end, &value);
    return value;
}

static inline struct greatest take_greatest(struct subtotal_reader *reader)
{
    uint64_t distance = take(reader);
    if (!distance)
        return (struct greatest){UNKNOWN, 0};
    int64_t amount = (int64_t)(take(reader) - 1);
    return (struct greatest){MAX(amount, UNKNOWN),
                             (int64_t)((distance + (uint64_t)reader->base) & INT64_MAX)};
}

bool subtotal_next(struct subtotal_reader *reader, struct subtotal *subtotal)
{
    /* A copy stays in registers. */
    struct subtotal_reader from = *reader;
    if (from.at == from.end)
        return false;
    uint64_t depth = take(&from), function = take(&from), mask = take(&from);
    from.is_damaged |=
        depth > from.deepest_next || depth >= MAX_DEPTH || function - 1 >= (uint64_t)from.functions;
    from.deepest_next = depth + 1;
    subtotal->depth = depth;
    subtotal->function = (uint32_t)function;
    subtotal->measured = mask >> 1 & ((1U << MEASURE_COUNT) - 1);
    subtotal->calls = mask & 1 ? (int64_t)(take(&from) & INT64_MAX) : UNKNOWN;
    for (unsigned left = subtotal->measured | 1U << MEASURE_WALL; left; left &= left - 1) {
        struct amount *amount = &subtotal->amount[__builtin_ctz(left)];
        if (subtotal->measured & left & -left) {
            amount->total = (int64_t)(take(&from) & INT64_MAX);
            amount->self = (int64_t)((uint64_t)amount->total - unzigzag(take(&from)));
        }
        amount->greatest = take_greatest(&from);
    }
    *reader = from;
    return !from.is_damaged;
}

void recursion_open(struct recursion *recursion, size_t functions)
{
    *recursion = (struct recursion){.open = xcalloc(functions + 1, sizeof *recursion->open)};
}

void recursion_close(struct recursion *recursion)
{
    free(recursion->open);
    free(recursion->stack.items);
}
