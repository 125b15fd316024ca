#include "query/internal.h"

#include <fnmatch.h>

static int64_t time_at_clock(const struct summary *summary, int64_t time_of_day)
{
    int64_t start = summary->clock == CLOCK_KIND_EPOCH ? local_time_of_day(summary->origin)
                                                       : summary->origin % DAY;
    int64_t later = ((time_of_day - start) % DAY + DAY) % DAY;
    /* Outside the trace, it is whichever of before and after is nearer. */
    return later > summary->duration && DAY - later < later - summary->duration ? later - DAY
                                                                                : later;
}

bool parse_moment(struct db *db, const char *typed, int64_t *time, struct error *error)
{
    if (parse_duration(text_of(typed), time))
        return true;
    if (!parse_time_of_day(text_trim(text_of(typed)), time))
        return FAIL(error, "'%s' is not a time; write one like 1.5s, 20ms or 13:34:15.2", typed);
    if (db->summary.clock != CLOCK_KIND_EPOCH && db->summary.clock != CLOCK_KIND_TIME_OF_DAY)
        return FAIL(error, "this trace does not hold the time of day; write a time like 1.5s");
    *time = time_at_clock(&db->summary, *time);
    return true;
}

bool name_matches(const char *glob, const char *name)
{
    const char *newline = strchr(glob, '\n');
    if (!newline)
        return !strcmp(glob, name) || !fnmatch(glob, name, 0);
    char *first = text_copy(text_between(glob, newline));
    bool matches = name_matches(first, name) || name_matches(newline + 1, name);
    free(first);
    return matches;
}

static bool has_function(struct db *db, const char *glob, int64_t id)
{
    for (struct call call = {.parent = id}; query_call(db, call.parent, &call);)
        if (name_matches(glob, db_function(db, call.function)->name))
            return true;
    return false;
}

bool scope_has_moment(struct db *db, const struct scope *scope, int64_t time, int64_t lane,
                      int64_t call)
{
    return time >= scope->from && time < scope->until &&
           scope_has_thread(scope, db_lane(db, lane)->thread) && scope_has_call(db, scope, call) &&
           (!scope->function || has_function(db, scope->function, call));
}

/* Threads that share a name have an id after it. */
static bool is_named(const struct thread *thread, const char *glob)
{
    const char *space = strrchr(thread->name, ' '), *slash = space ? strchr(space, '/') : NULL;
    const char *id = slash ? slash + 1 : space ? space + 1 : NULL;
    if (name_matches(glob, thread->name) || name_matches(glob, thread->tid))
        return true;
    return id && (!strcmp(id, thread->tid) || !strcmp(id, thread->pid)) &&
           text_equal(text_of(glob), text_between(thread->name, space));
}

bool select_threads(struct db *db, const char *glob, bool *threads)
{
    bool found = false;
    /* A main thread's id is its process's too, and means just the thread. */
    for (int by_process = 0; by_process < 2 && !found; by_process++) {
        for (size_t i = 0; i < db->summary.threads.count; i++) {
            const struct thread *thread = &db->summary.threads.items[i];
            if (by_process ? name_matches(glob, thread->pid) || name_matches(glob, thread->process)
                           : is_named(thread, glob))
                found = threads[thread->id] = true;
        }
    }
    return found;
}

bool *functions_named(struct db *db, const char *glob)
{
    if (!glob)
        return NULL;
    bool *named = xcalloc((size_t)db->summary.functions + 1, sizeof *named);
    sqlite3_stmt *row = DB_QUERY(db, "SELECT id, name FROM function WHERE id BETWEEN 1 AND ?",
                                 db->summary.functions);
    while (db_step(db, row)) {
        uint64_t id = (uint64_t)column_integer(row, 0);
        const char *name = (const char *)sqlite3_column_text(row, 1);
        if (name && id <= (uint64_t)db->summary.functions)
            named[id] = name_matches(glob, name);
    }
    return named;
}

bool is_whole_time(const struct db *db, const struct scope *scope)
{
    return !scope->run && scope->from <= 0 && scope->until > db->summary.duration;
}

bool is_whole_trace(const struct db *db, const struct scope *scope)
{
    return is_whole_time(db, scope) && !scope->threads && !scope->only_thread;
}

/* Cuts a stretch of calls down to the scope's range. */
static void add_selection(struct db *db, const struct scope *scope, struct selection part,
                          struct selections *parts)
{
    if (!scope_has_thread(scope, part.lane->thread) || scope->until <= scope->from)
        return;
    int64_t least = part.first;
    part.first = MIN(MAX(query_first_call_from(db, part.lane->id, scope->from), least), part.end);
    part.end =
        MAX(MIN(query_first_call_from(db, part.lane->id, scope->until), part.end), part.first);
    for (struct call call = {.parent = part.first - 1};
         !part.around && call.parent >= least && query_call(db, call.parent, &call);)
        part.around = call.end > scope->from && !call.is_hidden ? call.id : 0;
    *ARRAY_ADD(*parts) = part;
}

static int64_t lane_thread(const struct lane *lane)
{
    return lane->thread;
}

int64_t part_inside(const struct scope *scope, const struct call *call, int64_t total)
{
    int64_t length = call->end - call->start;
    int64_t inside = MAX(MIN(call->end, scope->until) - MAX(call->start, scope->from), 0);
    if (inside == length || total == length)
        return inside == length ? total : inside;
    return (int64_t)((long double)total * ((long double)inside / (long double)length));
}

struct selections select_calls(struct db *db, const struct scope *scope)
{
    struct selections parts = {0};
    size_t end = scope->only_thread ? first_lane_past(db, lane_thread, scope->only_thread)
                                    : db->summary.lanes.count;
    for (size_t i = first_lane_past(db, lane_thread, (int64_t)scope->only_thread - 1);
         !scope->run && i < end; i++) {
        const struct lane *lane = &db->summary.lanes.items[i];
        add_selection(db, scope,
                      (struct selection){lane, lane->first_call, lane_end_id(lane), 0, 0, 0},
                      &parts);
    }
    struct call root;
    for (sqlite3_stmt *row = scope->run ? run_roots(db, scope->run) : NULL;
         db_step(db, row) && query_call(db, column_integer(row, 0), &root);)
        add_selection(db, scope,
                      (struct selection){db_lane(db, root.lane), root.id,
                                         root.id + root.descendants + 1, 0, root.id,
                                         (size_t)root.depth},
                      &parts);
    return parts;
}

const char *measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = {
        "wall", "compensated", "cpu", "allocations", "gc-count", "gc-time", "samples", "weight"};
    return names[measure];
}

bool measure_is_time(const struct db *db, enum measure measure)
{
    const char *unit = db_property(db, "weight_unit");
    return measure <= MEASURE_CPU || measure == MEASURE_GC_TIME ||
           (measure == MEASURE_WEIGHT && unit && !strcmp(unit, "ns"));
}

enum measure default_measure(const struct db *db)
{
    unsigned measured = db->summary.measured;
    if (!measured || measured & 1U << MEASURE_WALL)
        return MEASURE_WALL;
    return measured & 1U << MEASURE_WEIGHT ? MEASURE_WEIGHT : (enum measure)__builtin_ctz(measured);
}

struct label format_amount(const struct db *db, enum measure measure, int64_t amount)
{
    if (amount == UNKNOWN)
        return (struct label){"-"};
    return measure_is_time(db, measure) ? format_duration(amount) : format_count(amount);
}
