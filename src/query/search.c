#include "query/search.h"

#include "base/heap.h"
#include "query/slices.h"

/* Steps through a lane's wanted calls in either direction, passing over slices that have none. */
struct cursor {
    const struct lane *lane;
    const bool *wanted; /* NULL for all */
    bool backwards;
    int64_t first, end; /* the ids that are left */
    struct slice slice; /* the one being read, which may hold a wanted call */
};

static struct cursor cursor_over(const struct lane *lane, const bool *wanted, int64_t first,
                                 int64_t end, bool backwards)
{
    return (struct cursor){lane, wanted, backwards, first, end, {0}};
}

static bool may_hold_wanted(struct db *db, const struct cursor *cursor)
{
    if (!cursor->slice.id)
        return true;
    struct subtotal subtotal;
    for (struct subtotal_reader reader = slice_subtotals(db, &cursor->slice);
         subtotals_next(db, &reader, &subtotal);)
        if (cursor->wanted[subtotal.function])
            return true;
    return false;
}

static bool cursor_next(struct db *db, struct cursor *cursor, struct call *call)
{
    const struct slice *slice = &cursor->slice;
    while (cursor->first < cursor->end && db_ok(db)) {
        int64_t id = cursor->backwards ? --cursor->end : cursor->first++, function;
        if (cursor->wanted && (id < slice->first || id >= slice->end) &&
            slice_holding(db, cursor->lane, id, &cursor->slice) && !may_hold_wanted(db, cursor)) {
            if (cursor->backwards)
                cursor->end = slice->first;
            else
                cursor->first = slice->end;
        } else if (!cursor->wanted ||
                   (call_columns(db, id, &function, 1) && cursor->wanted[function])) {
            if (!query_call(db, id, call))
                return false;
            if (!call->is_hidden)
                return true;
        }
    }
    return false;
}

static void add_thrown(struct db *db, const struct selection *calls, const bool *wanted,
                       struct call_ids *ids)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT call FROM thrown WHERE call >= ? AND call < ? ORDER BY call",
                 calls->first, calls->end);
    for (struct call call; db_step(db, row) && query_call(db, column_integer(row, 0), &call);)
        if ((!wanted || wanted[call.function]) && !call.is_hidden)
            *ARRAY_ADD(*ids) = call.id;
}

void query_call_ids(struct db *db, const struct scope *scope, const bool *wanted, bool only_thrown,
                    struct call_ids *ids)
{
    struct selections parts = select_calls(db, scope);
    struct call_list around = {0};
    bool *named = functions_named(db, scope->function);
    for (int64_t id = 1; named && wanted && id <= db->summary.functions; id++)
        named[id] &= wanted[id];
    wanted = named ? named : wanted;
    for (size_t part = 0; part < parts.count; part++) {
        const struct selection *calls = &parts.items[part];
        query_stack(db, calls->around, &around);
        for (size_t i = calls->depth; i < around.count; i++)
            if ((!wanted || wanted[around.items[i].function]) &&
                (!only_thrown || around.items[i].flags & CALL_THREW))
                *ARRAY_ADD(*ids) = around.items[i].id;
        struct cursor cursor = cursor_over(calls->lane, wanted, calls->first, calls->end, false);
        if (only_thrown)
            add_thrown(db, calls, wanted, ids);
        for (struct call call; !only_thrown && cursor_next(db, &cursor, &call);)
            *ARRAY_ADD(*ids) = call.id;
    }
    free(around.items);
    free(parts.items);
    free(named);
}

struct lane_calls {
    struct cursor cursor;
    struct call_list around; /* those already running, which come first */
    size_t taken;
    struct call call;
};

static bool lane_next(struct db *db, struct lane_calls *lane)
{
    while (lane->taken < lane->around.count) {
        lane->call = lane->around.items[lane->taken++];
        if (!lane->cursor.wanted || lane->cursor.wanted[lane->call.function])
            return true;
    }
    return cursor_next(db, &lane->cursor, &lane->call);
}

void query_calls(struct db *db, const struct scope *scope, call_visitor *visit, void *context)
{
    struct selections parts = select_calls(db, scope);
    size_t count = parts.count;
    struct lane_calls *lanes = xcalloc(count, sizeof *lanes);
    bool *wanted = functions_named(db, scope->function);
    struct heap starts = {0};
    for (size_t i = 0; i < count; i++) {
        struct selection calls = parts.items[i];
        lanes[i].taken = calls.depth;
        lanes[i].cursor = cursor_over(calls.lane, wanted, calls.first, calls.end, false);
        query_stack(db, calls.around, &lanes[i].around);
        if (lane_next(db, &lanes[i]))
            heap_push(&starts, lanes[i].call.start, (int64_t)i);
    }
    while (starts.count && db_ok(db)) {
        struct lane_calls *lane = &lanes[heap_pop(&starts).value];
        if (!(lane->call.flags & CALL_GAP) && !visit(context, &lane->call))
            break;
        if (lane_next(db, lane))
            heap_push(&starts, lane->call.start, lane - lanes);
    }
    for (size_t i = 0; i < count; i++)
        free(lanes[i].around.items);
    free(lanes);
    free(parts.items);
    free(wanted);
    free(starts.items);
}

/* The nearest wanted one among a call and its ancestors. */
static bool find_around(struct db *db, const struct selection *calls, const bool *wanted,
                        int64_t id, bool backwards, struct call *found)
{
    bool any = false;
    for (struct call call = {.parent = calls->around};
         call.parent >= calls->root && query_call(db, call.parent, &call) && !(any && backwards);) {
        if (wanted[call.function] && (backwards ? call.id < id : call.id > id)) {
            *found = call;
            any = true;
        }
    }
    return any;
}

static bool find_in_scope(struct db *db, const struct scope *scope, const bool *wanted, int64_t id,
                          bool backwards, struct call *call)
{
    struct selections parts = select_calls(db, scope);
    bool found = false;
    for (size_t i = 0; i < parts.count && !found; i++) {
        const struct selection *calls = &parts.items[backwards ? parts.count - 1 - i : i];
        struct cursor cursor =
            cursor_over(calls->lane, wanted, backwards ? calls->first : MAX(calls->first, id + 1),
                        backwards ? MIN(calls->end, id) : calls->end, backwards);
        found = (!backwards && find_around(db, calls, wanted, id, false, call)) ||
                cursor_next(db, &cursor, call) ||
                (backwards && find_around(db, calls, wanted, id, true, call));
    }
    free(parts.items);
    return found;
}

bool query_find_call(struct db *db, const struct scope *scope, const bool *wanted, int64_t id,
                     bool backwards, struct call *call)
{
    if (scope->run || scope->only_thread)
        return find_in_scope(db, scope, wanted, id, backwards, call);
    /* A thread at a time, since they may be many and the next call is mostly near. */
    size_t lanes = db->summary.lanes.count, lane = first_lane_past(db, lane_end_id, id);
    struct scope one = *scope;
    for (one.only_thread = lanes ? db->summary.lanes.items[MIN(lane, lanes - 1)].thread : 0;
         one.only_thread && one.only_thread <= db->summary.threads.count && db_keep_going(db);
         one.only_thread += backwards ? -1 : 1)
        if (find_in_scope(db, &one, wanted, id, backwards, call))
            return true;
    return false;
}
