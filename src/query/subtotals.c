/* A range is the calls that start in it, plus those running when it begins, less what lies past its
 * end. Whole time buckets and slices stand in for most of the first. */

#include "query/frames.h"
#include "query/hiding.h"
#include "query/slices.h"

/* The call that stands for one on the path: itself, unless it is hidden. */
struct stand_in {
    uint32_t function;
    size_t depth;
};

struct walk {
    struct db *db;
    const struct scope *scope;
    struct subtotal_visitor *visitor;
    struct selections parts;
    size_t root_depth;
    struct call_list stack;
    ARRAY(unsigned) owed; /* by depth: the measures whose self still includes the children */
    bool folds;
    ARRAY(struct stand_in) stand_ins; /* by depth */
};

enum portion {
    PORTION_NONE,   /* only a place for its descendants */
    PORTION_INSIDE, /* what lies in the range */
    PORTION_EXCESS, /* minus what lies past it */
    PORTION_ALL,
    PORTION_SETTLED, /* all, with its stored self */
};

/* A hidden call's subtotal becomes one of its stand-in, with nothing but the self that it adds.
 * Gives what is then left of `taken`. */
static unsigned fold_subtotal(struct walk *walk, struct subtotal *subtotal, unsigned taken)
{
    walk->stand_ins.count = MIN(walk->stand_ins.count, subtotal->depth);
    struct stand_in caller = subtotal->depth && walk->stand_ins.count ? *ARRAY_LAST(walk->stand_ins)
                                                                      : (struct stand_in){0};
    enum fold fold = fold_of(walk->db, subtotal->function);
    if (!is_folded(fold, subtotal->function, caller.function)) {
        subtotal->depth = caller.function ? caller.depth + 1 : 0;
        *ARRAY_ADD(walk->stand_ins) = (struct stand_in){subtotal->function, subtotal->depth};
        return taken;
    }
    *ARRAY_ADD(walk->stand_ins) = caller;
    /* A recursion's calls all count. */
    subtotal->calls = fold == FOLD_IF_RECURSIVE ? subtotal->calls : UNKNOWN;
    subtotal->function = caller.function;
    subtotal->depth = caller.depth;
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct amount *amount = &subtotal->amount[measure];
        int64_t self = subtotal->measured >> measure & 1 ? amount->self : 0;
        *amount = (struct amount){.self = taken >> measure & 1 ? add_clamped(self, -amount->total)
                                                               : self};
    }
    return 0;
}

/* A run's roots are given as outermost calls. */
static void hand_over(struct walk *walk, struct subtotal *subtotal, unsigned taken)
{
    if (subtotal->depth < walk->root_depth)
        return;
    subtotal->depth -= walk->root_depth;
    if (walk->folds)
        taken = fold_subtotal(walk, subtotal, taken);
    walk->visitor->visit(walk->visitor, subtotal, subtotal->depth ? taken : 0);
}

static int64_t portion_of(const struct walk *walk, const struct call *call, enum portion portion,
                          int64_t amount)
{
    if (portion == PORTION_INSIDE || portion == PORTION_EXCESS)
        return part_inside(walk->scope, call, amount) - (portion == PORTION_EXCESS ? amount : 0);
    return portion == PORTION_NONE ? 0 : amount;
}

static void visit_call(struct walk *walk, const struct call *call, enum portion portion)
{
    size_t depth = (size_t)call->depth;
    if (depth > walk->owed.count) {
        db_damaged(walk->db, "a call is at the wrong depth");
        return;
    }
    struct subtotal subtotal;
    subtotal.depth = depth;
    subtotal.function = call->function;
    bool counts = portion != PORTION_NONE && portion != PORTION_EXCESS;
    subtotal.calls = is_counted(call) ? counts : UNKNOWN;
    subtotal.measured = 0;
    for (int measure = 0; measure < walk->db->measures; measure++) {
        int64_t total = call->total[measure];
        subtotal.amount[measure].greatest = (struct greatest){total, counts ? call->id : 0};
        if (total == UNKNOWN)
            continue;
        subtotal.measured |= 1U << measure;
        int64_t parked = measure == MEASURE_WALL && call->flags & CALL_PARKED
                             ? query_frame(walk->db, call->id).parked
                             : 0;
        subtotal.amount[measure].total = portion_of(walk, call, portion, total);
        subtotal.amount[measure].self =
            portion == PORTION_SETTLED ? call->self[measure]
                                       : subtotal.amount[measure].total -
                                             (parked ? portion_of(walk, call, portion, parked) : 0);
    }
    unsigned taken = depth ? walk->owed.items[depth - 1] & subtotal.measured : 0;
    walk->owed.count = depth;
    *ARRAY_ADD(walk->owed) = portion == PORTION_SETTLED ? 0 : subtotal.measured;
    hand_over(walk, &subtotal, taken);
}

/* Calls with ids before `first` only give the rest their place. */
static void visit_stack(struct walk *walk, int64_t id, int64_t first, enum portion portion)
{
    query_stack(walk->db, id, &walk->stack);
    walk->owed.count = 0;
    for (size_t i = 0; i < walk->stack.count; i++)
        visit_call(walk, &walk->stack.items[i],
                   walk->stack.items[i].id < first ? PORTION_NONE : portion);
}

static void visit_rows(struct walk *walk, int64_t first, int64_t end)
{
    struct call call;
    if (first >= end || !query_call(walk->db, first, &call))
        return;
    visit_stack(walk, call.parent, 0, PORTION_NONE);
    for (int64_t id = first; id < end && query_call(walk->db, id, &call); id++) {
        bool is_whole = call.id + call.descendants < end && call.end <= walk->scope->until;
        visit_call(walk, &call, is_whole ? PORTION_SETTLED : PORTION_ALL);
    }
}

static void visit_subtotals(struct walk *walk, struct subtotal_reader reader)
{
    for (struct subtotal subtotal; subtotals_next(walk->db, &reader, &subtotal);)
        hand_over(walk, &subtotal, 0);
}

/* The calls that start from one time up to another, lane by lane. */
static void visit_lanes(struct walk *walk, int64_t from, int64_t until)
{
    struct db *db = walk->db;
    for (size_t i = 0; from < until && i < walk->parts.count; i++) {
        const struct selection *part = &walk->parts.items[i];
        int64_t first = from == walk->scope->from ? part->first
                                                  : query_first_call_from(db, part->lane->id, from);
        int64_t end = until == walk->scope->until
                          ? part->end
                          : query_first_call_from(db, part->lane->id, until);
        walk->root_depth = part->depth;
        for (struct slice slice; first < end && slice_holding(db, part->lane, first, &slice);
             first = slice.end) {
            if (slice.id && slice.first == first && slice.end <= end)
                visit_subtotals(walk, slice_subtotals(db, &slice));
            else
                visit_rows(walk, first, MIN(slice.end, end));
        }
    }
}

static bool may_sum_by_function(const struct walk *walk, const struct time_bucket *bucket)
{
    return bucket->has_functions && !walk->visitor->needs_paths && !walk->folds;
}

static bool bucket_serves(const struct walk *walk, const struct time_bucket *bucket)
{
    const struct scope *scope = walk->scope;
    return !scope->threads && !scope->only_thread && !scope->run && bucket->start >= scope->from &&
           bucket->end <= scope->until && (bucket->has_paths || may_sum_by_function(walk, bucket));
}

static void visit_bucket(struct walk *walk, const struct time_bucket *bucket)
{
    visit_subtotals(walk, bucket_subtotals(walk->db, bucket, may_sum_by_function(walk, bucket)));
}

/* What a lane has from before the range, or from no time at all. */
static void visit_beginning(struct walk *walk, const struct selection *part)
{
    walk->root_depth = part->depth;
    visit_stack(walk, part->around, 0, PORTION_INSIDE);
    struct slice slice;
    for (int64_t index = 0;
         is_whole_time(walk->db, walk->scope) && slice_at(walk->db, part->lane, index, &slice) &&
         slice.first == slice.end;
         index++)
        visit_subtotals(walk, slice_subtotals(walk->db, &slice));
}

/* It comes last, so that no total is ever less than nothing. */
static void visit_excess(struct walk *walk, const struct selection *part)
{
    walk->root_depth = part->depth;
    if (part->first < part->end && part->lane->end > walk->scope->until)
        visit_stack(walk, part->end - 1, part->first, PORTION_EXCESS);
}

static void visit_range(struct walk *walk, const struct time_bucket *buckets, size_t count)
{
    walk->parts = select_calls(walk->db, walk->scope);
    for (size_t i = 0; i < walk->parts.count; i++)
        visit_beginning(walk, &walk->parts.items[i]);
    int64_t from = walk->scope->from;
    for (size_t i = 0; i < count; i++) {
        if (bucket_serves(walk, &buckets[i])) {
            visit_lanes(walk, from, buckets[i].start);
            visit_bucket(walk, &buckets[i]);
            from = buckets[i].end;
        }
    }
    visit_lanes(walk, from, walk->scope->until);
    for (size_t i = 0; i < walk->parts.count; i++)
        visit_excess(walk, &walk->parts.items[i]);
}

void walk_subtotals(struct db *db, const struct scope *scope, struct subtotal_visitor *visitor)
{
    struct walk walk = {.db = db, .scope = scope, .visitor = visitor, .folds = is_hiding(db)};
    db_suspend_hiding(db);
    size_t count;
    const struct time_bucket *buckets = query_buckets(db, &count);
    if (count && bucket_serves(&walk, &buckets[count - 1]))
        visit_bucket(&walk, &buckets[count - 1]);
    else
        visit_range(&walk, buckets, count ? count - 1 : 0);
    db_resume_hiding(db);
    free(walk.stand_ins.items);
    free(walk.parts.items);
    free(walk.stack.items);
    free(walk.owed.items);
}
