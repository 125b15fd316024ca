/* A range is the calls that start in it, plus those running when it begins, less what lies past its
 * end. Whole slices stand in for most of the first. */

#include "query/slices.h"

struct walk {
    struct db *db;
    const struct scope *scope;
    void (*visit)(void *context, const struct share *share);
    void *context;
    size_t root_depth;
    struct call_list stack;
    ARRAY(unsigned) owed; /* by depth: the measures whose self still includes the children */
};

enum portion {
    PORTION_NONE,   /* only a place for its descendants */
    PORTION_INSIDE, /* what lies in the range */
    PORTION_EXCESS, /* minus what lies past it */
    PORTION_ALL,
    PORTION_SETTLED, /* all, with its stored self */
};

/* A run's roots are given as outermost calls. */
static void hand_over(const struct walk *walk, struct share *share)
{
    if (share->depth < walk->root_depth)
        return;
    share->depth -= walk->root_depth;
    share->taken = share->depth ? share->taken : 0;
    walk->visit(walk->context, share);
}

static void visit_call(struct walk *walk, const struct call *call, enum portion portion)
{
    size_t depth = (size_t)call->depth;
    if (depth > walk->owed.count) {
        db_damaged(walk->db, "a call is at the wrong depth");
        return;
    }
    struct share share;
    share.depth = depth;
    share.function = call->function;
    share.calls = is_counted(call) ? portion != PORTION_NONE && portion != PORTION_EXCESS : UNKNOWN;
    share.measured = 0;
    for (int measure = 0; measure < walk->db->measures; measure++) {
        int64_t total = call->total[measure];
        if (total == UNKNOWN)
            continue;
        share.measured |= 1U << measure;
        if (portion == PORTION_NONE)
            total = 0;
        else if (portion == PORTION_INSIDE || portion == PORTION_EXCESS)
            total = part_inside(walk->scope, call, total) - (portion == PORTION_EXCESS ? total : 0);
        share.total[measure] = total;
        share.self[measure] = portion == PORTION_SETTLED ? call->self[measure] : total;
    }
    share.taken = depth ? walk->owed.items[depth - 1] & share.measured : 0;
    walk->owed.count = depth;
    *ARRAY_ADD(walk->owed) = portion == PORTION_SETTLED ? 0 : share.measured;
    hand_over(walk, &share);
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
    for (struct call_reader reader = calls_between(walk->db, first, end);
         calls_next(walk->db, &reader, &call);) {
        bool is_whole = call.id + call.descendants < end && call.end <= walk->scope->until;
        visit_call(walk, &call, is_whole ? PORTION_SETTLED : PORTION_ALL);
    }
}

static void visit_slice(struct walk *walk, const struct slice *slice)
{
    struct share share;
    for (struct slice_reader reader = slice_read(walk->db, slice);
         slice_next(walk->db, &reader, &share);)
        hand_over(walk, &share);
}

static void visit_range(struct walk *walk, struct selection calls)
{
    const struct lane *lane = calls.lane;
    walk->root_depth = calls.depth;
    visit_stack(walk, calls.around, 0, PORTION_INSIDE);
    if (calls.first == calls.end)
        return;
    struct slice slice;
    for (int64_t index = slice_holding(walk->db, lane, calls.first);
         slice_at(walk->db, lane, index, &slice) && slice.first < calls.end; index++) {
        if (slice.first >= calls.first && slice.end <= calls.end)
            visit_slice(walk, &slice);
        else
            visit_rows(walk, MAX(slice.first, calls.first), MIN(slice.end, calls.end));
    }
    visit_stack(walk, calls.end - 1, calls.first, PORTION_EXCESS);
}

void walk_shares(struct db *db, const struct scope *scope,
                 void (*visit)(void *context, const struct share *share), void *context)
{
    struct walk walk = {.db = db, .scope = scope, .visit = visit, .context = context};
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; i < parts.count; i++) {
        struct slice slice;
        if (!is_whole_time(db, scope))
            visit_range(&walk, parts.items[i]);
        else
            for (int64_t index = 0; slice_at(db, parts.items[i].lane, index, &slice); index++)
                visit_slice(&walk, &slice);
    }
    free(parts.items);
    free(walk.stack.items);
    free(walk.owed.items);
}
