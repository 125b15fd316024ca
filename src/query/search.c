#include "query/search.h"

#include "base/heap.h"
#include "query/slices.h"

/* Steps through a lane's wanted calls in either direction, passing over slices that have none. */
struct cursor {
    const struct lane *lane;
    const bool *wanted; /* NULL for all */
    bool backwards;
    int64_t first, end; /* the ids that are left */
    int64_t next_slice;
    struct slice slice; /* the one being read */
};

static struct cursor cursor_over(struct db *db, const struct lane *lane, const bool *wanted,
                                 int64_t first, int64_t end, bool backwards)
{
    struct cursor cursor = {lane, wanted, backwards, first, end, 0, {0}};
    if (wanted && first < end)
        cursor.next_slice = slice_holding(db, lane, backwards ? end - 1 : first);
    return cursor;
}

static bool holds_wanted(struct db *db, const struct cursor *cursor)
{
    struct share share;
    for (struct slice_reader reader = slice_read(db, &cursor->slice);
         slice_next(db, &reader, &share);)
        if (cursor->wanted[share.function])
            return true;
    return false;
}

static int64_t next_in_slice(struct db *db, const struct cursor *cursor)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 cursor->backwards
                     ? "SELECT function, id FROM call WHERE id >= ? AND id < ? ORDER BY id DESC"
                     : "SELECT function, id FROM call WHERE id >= ? AND id < ? ORDER BY id",
                 MAX(cursor->first, cursor->slice.first), MIN(cursor->end, cursor->slice.end));
    while (db_step(db, row)) {
        uint64_t function = (uint64_t)column_integer(row, 0);
        if (function <= (uint64_t)db->summary.functions && cursor->wanted[function])
            return column_integer(row, 1);
    }
    return 0;
}

static bool next_slice(struct db *db, struct cursor *cursor)
{
    do {
        if (!slice_at(db, cursor->lane, cursor->next_slice, &cursor->slice) ||
            cursor->slice.first >= cursor->end || cursor->slice.end <= cursor->first)
            return false;
        cursor->next_slice += cursor->backwards ? -1 : 1;
    } while (!holds_wanted(db, cursor));
    return true;
}

static bool cursor_next(struct db *db, struct cursor *cursor, struct call *call)
{
    if (cursor->first >= cursor->end)
        return false;
    int64_t id = cursor->backwards ? cursor->end - 1 : cursor->first;
    while (cursor->wanted && !(id = next_in_slice(db, cursor)))
        if (!next_slice(db, cursor))
            return false;
    if (id < cursor->first || id >= cursor->end)
        return db_damaged(db, "calls are out of order");
    if (cursor->backwards)
        cursor->end = id;
    else
        cursor->first = id + 1;
    return query_call(db, id, call);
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
        lanes[i].cursor = cursor_over(db, calls.lane, wanted, calls.first, calls.end, false);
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

bool query_find_call(struct db *db, const struct scope *scope, const bool *wanted, int64_t id,
                     bool backwards, struct call *call)
{
    struct selections parts = select_calls(db, scope);
    bool found = false;
    for (size_t i = 0; i < parts.count && !found; i++) {
        const struct selection *calls = &parts.items[backwards ? parts.count - 1 - i : i];
        struct cursor cursor = cursor_over(db, calls->lane, wanted,
                                           backwards ? calls->first : MAX(calls->first, id + 1),
                                           backwards ? MIN(calls->end, id) : calls->end, backwards);
        found = (!backwards && find_around(db, calls, wanted, id, false, call)) ||
                cursor_next(db, &cursor, call) ||
                (backwards && find_around(db, calls, wanted, id, true, call));
    }
    free(parts.items);
    return found;
}
