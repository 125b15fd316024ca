#include "query/internal.h"

#include "schema/layout.h"

static const struct lane *lane_of(struct db *db, int64_t id)
{
    const struct lane *recent = db->recent_lane;
    if (recent && id >= recent->first_call && id < lane_end_id(recent))
        return recent;
    return db->recent_lane = &db->summary.lanes.items[first_lane_past(db, lane_end_id, id)];
}

bool call_columns(struct db *db, int64_t id, int64_t *stored, int count)
{
    struct record record;
    if (!btree_row(db, &db->calls, id, &record))
        return false;
    for (int column = record_integers(&record, stored, count); column < count; column++)
        stored[column] = column >= STORED_DESCENDANTS && column < STORED_CPU ? 0 : UNKNOWN;
    return (stored[STORED_FUNCTION] >= 1 && stored[STORED_FUNCTION] <= db->summary.functions) ||
           db_damaged(db, "a call is out of range");
}

static void set_amounts(struct call *call, enum measure measure, int64_t total, int64_t below)
{
    call->total[measure] = total = MAX(total, UNKNOWN);
    call->self[measure] = total - MAX(MIN(below, total), 0);
}

static void read_amounts(const struct db *db, const int64_t *stored, struct call *call)
{
    memset(call->total, 0xff, sizeof call->total);
    memset(call->self, 0xff, sizeof call->self);
    if (has_wall_time(call->flags))
        set_amounts(call, MEASURE_WALL, stored[STORED_DURATION], stored[STORED_BELOW]);
    set_amounts(call, MEASURE_COMPENSATED, stored[STORED_COMPENSATED],
                stored[STORED_COMPENSATED_BELOW]);
    stored += STORED_CPU;
    for (int measure = MEASURE_CPU; measure < db->measures; measure++, stored += 2)
        set_amounts(call, measure, stored[0], stored[1]);
}

/* Whatever passes these checks can be walked without leaving its lane or going round in circles. */
bool stored_call(struct db *db, int64_t id, struct call *call)
{
    int64_t stored[STORED_COLUMNS];
    if (id < 1 || id > db->summary.call_rows ||
        !call_columns(db, id, stored, STORED_CPU + 2 * MAX(db->measures - MEASURE_CPU, 0)))
        return false;
    const struct lane *lane = lane_of(db, id);
    int64_t depth = stored[STORED_DEPTH], up = stored[STORED_UP];
    int64_t descendants = stored[STORED_DESCENDANTS];
    int64_t start = stored[STORED_START], duration = stored[STORED_DURATION];
    if (depth < 0 || depth >= lane->depths || up < 0 || up > id - lane->first_call ||
        !up != !depth || descendants < 0 || descendants >= lane_end_id(lane) - id ||
        !is_time(db, start) || duration < 0 || duration > db->summary.duration - start)
        return db_damaged(db, "a call is out of range");
    call->id = id;
    call->parent = up ? id - up : 0;
    call->descendants = descendants;
    call->lane = lane->id;
    call->function = (uint32_t)stored[STORED_FUNCTION];
    call->depth = (int)depth;
    call->flags = (unsigned)MAX(stored[STORED_FLAGS], 0);
    call->is_hidden = false;
    call->start = start;
    call->end = start + duration;
    read_amounts(db, stored, call);
    return true;
}

bool query_call(struct db *db, int64_t id, struct call *call)
{
    return stored_call(db, id, call) && (!is_hiding(db) || fold_call(db, call));
}

/* The last child of `parent` that is call `id`, holds it or comes before it. */
static bool child_up_to(struct db *db, int64_t id, int64_t parent, struct call *child)
{
    for (struct call call; id > parent && db_keep_going(db) && query_call(db, id, &call);
         id = call.parent == parent ? id - 1 : call.parent) {
        if (call.parent == parent && !call.is_hidden) {
            *child = call;
            return true;
        }
    }
    return false;
}

/* The first child of `parent`, in that lane, from call `id` on. */
static bool child_from(struct db *db, int64_t id, int64_t parent, uint32_t lane, struct call *child)
{
    for (struct call call; db_keep_going(db) && query_call(db, id, &call) &&
                           call.parent == parent && call.lane == lane;
         id++) {
        if (!call.is_hidden) {
            *child = call;
            return true;
        }
    }
    return false;
}

bool query_first_child(struct db *db, const struct call *call, struct call *child)
{
    return call->descendants && child_from(db, call->id + 1, call->id, call->lane, child);
}

bool query_last_child(struct db *db, const struct call *call, struct call *child)
{
    return child_up_to(db, call->id + call->descendants, call->id, child);
}

bool query_next_sibling(struct db *db, const struct call *call, struct call *sibling)
{
    return child_from(db, call->id + call->descendants + 1, call->parent, call->lane, sibling);
}

bool query_previous_sibling(struct db *db, const struct call *call, struct call *sibling)
{
    return call->id > db_lane(db, call->lane)->first_call &&
           child_up_to(db, call->id - 1, call->parent, sibling);
}

int64_t query_first_call_from(struct db *db, uint32_t lane_id, int64_t time)
{
    const struct lane *lane = db_lane(db, lane_id);
    int64_t low = time > lane->end ? lane_end_id(lane) : lane->first_call;
    int64_t high = time <= lane->start ? low : lane_end_id(lane);
    for (int64_t stored[STORED_START + 1], middle;
         low < high &&
         call_columns(db, middle = low + (high - low) / 2, stored, COUNT_OF(stored));) {
        if (stored[STORED_START] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Walks out from the last call to have started by then. Gives the outermost if none was running. */
static bool walk_out(struct db *db, uint32_t lane, int64_t time, int max_depth, struct call *call)
{
    int64_t id = query_first_call_from(db, lane, add_clamped(time, 1)) - 1;
    call->id = 0;
    for (; id >= db_lane(db, lane)->first_call && query_call(db, id, call); id = call->parent)
        if (call->depth <= max_depth && !call->is_hidden &&
            (call->end > time || call->start == time))
            return true;
    return false;
}

bool query_call_at(struct db *db, uint32_t lane, int64_t time, int max_depth, struct call *call)
{
    struct call found;
    if (!walk_out(db, lane, time, max_depth, &found))
        return false;
    *call = found;
    return true;
}

bool query_call_near(struct db *db, uint32_t lane_id, int64_t time, int max_depth,
                     struct call *call)
{
    const struct lane *lane = db_lane(db, lane_id);
    struct call found, next;
    if (!walk_out(db, lane_id, time, max_depth, &found)) {
        if (!found.id)
            return lane->call_count && query_call(db, lane->first_call, call);
        if (query_next_sibling(db, &found, &next) && next.start - time < time - found.end)
            found = next;
    }
    *call = found;
    return true;
}

void query_stack(struct db *db, int64_t id, struct call_list *stack)
{
    struct call call;
    stack->count = 0;
    if (!query_call(db, id, &call))
        return;
    size_t count = (size_t)call.depth + 1;
    ARRAY_RESERVE(*stack, count);
    for (int depth = call.depth; call.depth == depth; depth--) {
        stack->items[depth] = call;
        if (!depth) {
            stack->count = count;
            return;
        }
        if (!query_call(db, call.parent, &call))
            return;
    }
    db_damaged(db, "a call is at the wrong depth");
}
