#include "analysis/step/stepping.h"

#include "query/hiding.h"
#include "query/search.h"

const char *const stride_names[] = {"into", "over", "out", "again", NULL};

enum {
    MOST_CALLS_A_LINE = 1000 /* that are looked through for the line which made them */
};

/* A place among the lines and children of one call, or of a lane. */
struct gap {
    uint32_t lane;
    struct call within; /* its id is 0 for a lane */
    int64_t after;      /* as `after_call` in query_line_in_place */
    int64_t hit;        /* the line that the search starts from */
};

int64_t stop_time(const struct stop *stop)
{
    return stop->kind == STOP_ENTRY    ? stop->call.start
           : stop->kind == STOP_RETURN ? stop->call.end
                                       : stop->hit.time;
}

uint32_t stop_lane(const struct stop *stop)
{
    return stop->kind == STOP_LINE ? stop->hit.lane : stop->call.lane;
}

static int64_t place_before(struct db *db, const struct call *call)
{
    return call->id == db_lane(db, call->lane)->first_call ? -(int64_t)call->lane : call->id - 1;
}

static struct gap gap_beside(struct db *db, const struct call *call, bool backwards)
{
    struct gap gap = {.lane = call->lane,
                      .after = backwards ? place_before(db, call) : call->id + call->descendants,
                      .hit = backwards ? INT64_MAX : 0};
    query_call(db, call->parent, &gap.within);
    return gap;
}

static struct gap gap_from(struct db *db, const struct stop *stop, bool backwards)
{
    const struct call *call = &stop->call;
    if (stop->kind == STOP_LINE || stop->kind == STOP_WITHIN)
        return (struct gap){stop->hit.lane, *call, stop->hit.after_call, stop->hit.id};
    if ((stop->kind == STOP_ENTRY) == backwards)
        return gap_beside(db, call, backwards);
    return (struct gap){call->lane, *call, backwards ? call->id + call->descendants : call->id,
                        backwards ? INT64_MAX : 0};
}

static bool neighbouring_child(struct db *db, const struct gap *gap, bool backwards,
                               struct call *child)
{
    if (!backwards)
        return query_call(db, gap->after < 0 ? db_lane(db, gap->lane)->first_call : gap->after + 1,
                          child) &&
               child->lane == gap->lane && child->parent == gap->within.id;
    for (int64_t id = gap->after; id > gap->within.id && query_call(db, id, child);
         id = child->parent)
        if (child->parent == gap->within.id)
            return true;
    return false;
}

/* The nearest stop from there; with `skips_calls`, the nearest that is not a child's. */
static bool next_stop(struct db *db, struct gap gap, bool backwards, bool skips_calls,
                      struct stop *stop)
{
    struct hit hit;
    for (struct call child; !db_error(db); gap = gap_beside(db, &child, backwards)) {
        if (db_summary(db)->hits &&
            query_hit_in_place(db, gap.lane, gap.within.id, gap.after, gap.hit, backwards, &hit)) {
            *stop = (struct stop){STOP_LINE, gap.within, hit};
            return true;
        }
        if (!neighbouring_child(db, &gap, backwards, &child))
            break;
        if (!skips_calls && !(child.flags & CALL_GAP) && !child.is_hidden) {
            *stop = (struct stop){.kind = backwards ? STOP_RETURN : STOP_ENTRY, .call = child};
            return true;
        }
    }
    if (gap.within.id)
        *stop = (struct stop){.kind = backwards ? STOP_ENTRY : STOP_RETURN, .call = gap.within};
    return gap.within.id;
}

static bool has_lines(struct db *db, const struct call *call)
{
    struct hit hit;
    return call->id && db_summary(db)->hits &&
           query_hit_in_place(db, call->lane, call->id, call->id, 0, false, &hit);
}

static bool step_over(struct db *db, struct stop *stop, bool backwards)
{
    bool goes_inside = (stop->kind == STOP_ENTRY) != backwards;
    if (stop->kind == STOP_LINE || (goes_inside && has_lines(db, &stop->call)))
        return next_stop(db, gap_from(db, stop, backwards), backwards, true, stop);
    struct gap gap = stop->kind == STOP_WITHIN ? gap_from(db, stop, backwards)
                                               : gap_beside(db, &stop->call, backwards);
    if (stop->kind == STOP_RETURN && backwards) {
        stop->kind = STOP_ENTRY;
        return true;
    }
    if (!next_stop(db, gap, backwards, has_lines(db, &gap.within), stop)) {
        /* The last outermost call still has its end to go to. */
        bool moves = goes_inside && !db_error(db);
        stop->kind = moves ? STOP_RETURN : stop->kind;
        return moves;
    }
    /* Backwards too, a step over stands before a call. */
    if (backwards && stop->kind == STOP_RETURN)
        stop->kind = STOP_ENTRY;
    return true;
}

static bool step_out(struct db *db, struct stop *stop, bool backwards)
{
    enum stop_kind edge = backwards ? STOP_ENTRY : STOP_RETURN;
    if (stop->kind == edge ? !query_call(db, stop->call.parent, &stop->call) : !stop->call.id)
        return false;
    stop->kind = edge;
    return true;
}

static bool comes_before(const struct call *a, const struct call *b)
{
    return a->start != b->start ? a->start < b->start : a->id < b->id;
}

/* Whether the lane could hold a call between those two; `best` may be none yet. */
static bool could_be_nearer(const struct lane *lane, const struct call *here,
                            const struct call *best, bool backwards)
{
    const struct call *first = backwards ? best : here, *last = backwards ? here : best;
    return lane->call_count && (!first->id || lane->end >= first->start) &&
           (!last->id || lane->start <= last->start);
}

static bool step_again(struct db *db, const struct scope *scope, struct stop *stop, bool backwards)
{
    const struct summary *summary = db_summary(db);
    const struct call *here = &stop->call;
    const struct scope any_time = {.until = INT64_MAX, .threads = scope->threads};
    bool *wanted = xcalloc((size_t)summary->functions + 1, sizeof *wanted);
    struct call best = {0}, call;
    wanted[here->function] = true;
    int64_t count = here->id ? (int64_t)summary->lanes.count : 0, step = backwards ? -1 : 1;
    for (int64_t id = backwards ? count : 1; id >= 1 && id <= count; id += step) {
        const struct lane *lane = db_lane(db, id);
        if (!scope_has_thread(scope, lane->thread) ||
            !could_be_nearer(lane, here, &best, backwards))
            continue;
        /* Calls that start together go by their ids. */
        int64_t edge = query_first_call_from(db, lane->id, here->start + (lane->id < here->lane));
        int64_t from = lane->id == here->lane ? here->id : edge - !backwards;
        if (!query_find_call(db, &any_time, wanted, from, backwards, &call))
            break;
        if ((call.lane - id) * step > 0)
            id = call.lane - step; /* the lanes between have none */
        else if (!best.id || comes_before(&call, &best) != backwards)
            best = call;
    }
    free(wanted);
    if (best.id)
        *stop = (struct stop){.kind = stop->kind == STOP_RETURN ? STOP_RETURN : STOP_ENTRY,
                              .call = best};
    return best.id;
}

bool stop_move(struct db *db, const struct scope *scope, struct stop *stop, enum stride stride,
               bool backwards)
{
    struct stop moved = *stop;
    bool has_moved = stride == STRIDE_INTO
                         ? next_stop(db, gap_from(db, stop, backwards), backwards, false, &moved)
                     : stride == STRIDE_OVER ? step_over(db, &moved, backwards)
                     : stride == STRIDE_OUT  ? step_out(db, &moved, backwards)
                                             : step_again(db, scope, &moved, backwards);
    if (!has_moved || db_error(db))
        return false;
    *stop = moved;
    return true;
}

/* The latest line may be one of a child that has returned since. */
static bool running_line(struct db *db, const struct call *call, int64_t moment, struct hit *hit)
{
    struct call inner;
    if (!query_hit(db, query_first_hit_from(db, call->lane, moment + 1) - 1, hit))
        return false;
    for (int64_t at = hit->call; at > call->id && query_call(db, at, &inner); at = inner.parent)
        if (inner.parent == call->id)
            return calling_line(db, &inner, hit);
    return hit->call == call->id;
}

/* Just after the last child to have started by then. */
static int64_t place_at(struct db *db, const struct call *call, int64_t moment)
{
    struct gap gap = {call->lane, *call, query_first_call_from(db, call->lane, moment + 1) - 1, 0};
    struct call child;
    return neighbouring_child(db, &gap, true, &child) ? child.id + child.descendants : call->id;
}

bool stop_at(struct db *db, int64_t id, int64_t moment, struct stop *stop)
{
    struct call call;
    struct hit hit;
    if (!query_call(db, query_shown_call(db, id), &call))
        return false;
    if (moment <= call.start || moment >= call.end)
        *stop =
            (struct stop){.kind = moment <= call.start ? STOP_ENTRY : STOP_RETURN, .call = call};
    else if (has_lines(db, &call) && running_line(db, &call, moment, &hit))
        *stop = (struct stop){STOP_LINE, call, hit};
    else
        *stop = (struct stop){
            STOP_WITHIN,
            call,
            {.time = moment, .after_call = place_at(db, &call, moment), .lane = call.lane}};
    return true;
}

bool last_call(struct db *db, const struct lane *lane, struct call *call)
{
    bool found = lane->call_count && query_call(db, lane->first_call + lane->call_count - 1, call);
    while (found && call->parent && !(call->flags & CALL_UNFINISHED))
        found = query_call(db, call->parent, call);
    return found;
}

bool calling_line(struct db *db, const struct call *call, struct hit *hit)
{
    struct call at = *call;
    for (int tries = 0; db_summary(db)->hits && tries < MOST_CALLS_A_LINE; tries++) {
        if (query_hit_in_place(db, at.lane, at.parent, place_before(db, &at), INT64_MAX, true, hit))
            return true;
        if (!query_previous_sibling(db, &at, &at))
            break;
    }
    return false;
}

bool stop_nearest_line(struct db *db, struct stop *stop)
{
    if ((stop->kind == STOP_ENTRY || stop->kind == STOP_RETURN) && has_lines(db, &stop->call))
        step_over(db, stop, stop->kind == STOP_RETURN);
    return stop->kind == STOP_LINE;
}

int64_t stop_source_line(struct db *db, const struct stop *stop, const char **file)
{
    struct stop last = *stop;
    if (stop->kind != STOP_ENTRY && stop_nearest_line(db, &last)) {
        *file = last.hit.file;
        return last.hit.line;
    }
    const struct function *function = db_function(db, stop->call.function);
    *file = function->file;
    return function->line;
}
