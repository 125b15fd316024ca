/* What is read when a database is opened, and checked so that all else can rely on it. */

#include "query/internal.h"

#include "schema/layout.h"
#include "trace/system.h"

/* The query may have MOST_ROWS as a parameter. */
static int64_t last_id(struct db *db, const char *sql)
{
    int64_t id = db_integer(db, DB_QUERY(db, sql, MOST_ROWS));
    return id >= 0 && id < MOST_ROWS ? id : db_damaged(db, "an id is out of range");
}

static void read_totals(struct db *db)
{
    struct summary *summary = &db->summary;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT duration, clock, origin, measured, calls, gap FROM trace", 0);
    if (!db_step(db, row)) {
        db_damaged(db, "it has no summary");
        return;
    }
    summary->duration = column_integer(row, 0);
    summary->clock = (enum clock_kind)(column_integer(row, 1) & 3);
    summary->origin = column_integer(row, 2);
    summary->measured = (unsigned)column_integer(row, 3) & ((1U << MEASURE_COUNT) - 1);
    summary->calls = column_amount(row, 4);
    db->gap_function = column_integer(row, 5);
    if (summary->duration < 0 || summary->duration > MAX_TIME)
        db_damaged(db, "its duration is out of range");
    db->measures = 32 - __builtin_clz(summary->measured | 1);
    summary->call_rows = last_id(db, "SELECT max(id) FROM call");
    summary->output_lines = last_id(db, "SELECT max(id) FROM line");
    summary->instants = last_id(db, "SELECT max(id) FROM event WHERE id < ?");
    db->last_value = last_id(db, "SELECT max(id) FROM value");
    db->last_frame = last_id(db, "SELECT max(call) FROM frame");
    db->last_call_sites = last_id(db, "SELECT max(id) FROM call_site");
    db->placement_count = last_id(db, "SELECT max(id) FROM placement");
    summary->flows = last_id(db, "SELECT max(id) FROM flow");
    summary->runs = last_id(db, "SELECT max(id) FROM run");
    summary->hits = last_id(db, "SELECT max(id) FROM hit");
    summary->changes = last_id(db, "SELECT max(id) FROM change");
    db->last_listed = last_id(db, "SELECT max(id) FROM change_index");
    summary->has_lines = last_id(db, "SELECT max(id) FROM source_line");
    summary->has_sampled_lines =
        summary->has_lines && last_id(db, "SELECT count(*) FROM property WHERE key = 'attached'");
    summary->has_lines &= !summary->has_sampled_lines;
    summary->functions = last_id(db, "SELECT max(id) FROM function");
    if (summary->functions != db_integer(db, DB_QUERY(db, "SELECT count(*) FROM function", 0)))
        db_damaged(db, "functions are missing");
}

static void read_threads(struct db *db)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT pid, tid, name, process, calls FROM thread ORDER BY id", 0);
    for (uint32_t id = 1; db_step(db, row); id++)
        *ARRAY_ADD(db->summary.threads) = (struct thread){id,
                                                          column_string(db, row, 0, ""),
                                                          column_string(db, row, 1, ""),
                                                          column_string(db, row, 2, "?"),
                                                          column_string(db, row, 3, ""),
                                                          column_amount(row, 4)};
}

/* False unless they are the next ids, and none is past `last`. */
static bool take_ids(int64_t *next, int64_t first, int64_t count, int64_t last)
{
    if (first != *next || (uint64_t)count > (uint64_t)(last + 1 - first))
        return false;
    *next += count;
    return true;
}

static void read_lanes(struct db *db)
{
    struct summary *summary = &db->summary;
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT thread, kind, first_call, call_count, depths, start, finish, "
                 "first_slice, slice_count, first_hit, hit_count, first_instant, instant_count "
                 "FROM lane ORDER BY id",
                 0);
    int64_t next_call = 1, next_slice = 1, next_hit = 1, next_instant = 1;
    for (uint32_t id = 1; db_step(db, row); id++) {
        struct lane lane = {
            .id = id,
            .thread = (uint32_t)column_integer(row, 0),
            .kind = (enum lane_kind)((uint64_t)column_integer(row, 1) % (LANE_ASYNC + 1)),
            .first_call = column_integer(row, 2),
            .call_count = column_integer(row, 3),
            .depths = (int)column_integer(row, 4),
            .start = column_integer(row, 5),
            .end = column_integer(row, 6),
            .first_hit = column_integer(row, 9),
            .hit_count = column_integer(row, 10),
            .first_instant = column_integer(row, 11),
            .instant_count = column_integer(row, 12)};
        struct slice_range slices = {column_integer(row, 7), column_integer(row, 8)};
        if (!lane.thread || lane.thread > summary->threads.count ||
            (unsigned)lane.depths > MAX_DEPTH || !is_time(db, lane.start) ||
            !is_time(db, lane.end) ||
            !take_ids(&next_call, lane.first_call, lane.call_count, summary->call_rows) ||
            !take_ids(&next_slice, slices.first, slices.count, MOST_ROWS) ||
            !take_ids(&next_hit, lane.first_hit, lane.hit_count, summary->hits) ||
            !take_ids(&next_instant, lane.first_instant, lane.instant_count, summary->instants)) {
            db_damaged(db, "a lane is out of range");
            return;
        }
        *ARRAY_ADD(summary->lanes) = lane;
        *ARRAY_ADD(db->slices) = slices;
    }
    if (next_call != summary->call_rows + 1 || next_hit != summary->hits + 1)
        db_damaged(db, "some calls have no lane");
}

static void read_names(struct db *db)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT name FROM stream ORDER BY id", 0);
    while (db_step(db, row))
        *ARRAY_ADD(db->summary.streams) = column_string(db, row, 0, "?");
    ARRAY_RESERVE(db->summary.streams, db->summary.streams.count + 1);
    row = DB_QUERY(db, "SELECT name FROM event_kind ORDER BY id LIMIT ?", MOST_EVENT_KINDS);
    while (db_step(db, row))
        *ARRAY_ADD(db->event_kinds) = column_string(db, row, 0, "?");
    if (db->summary.streams.count < STREAM_STDERR)
        db_damaged(db, "a stream is missing");
}

static void count_system_events(struct db *db)
{
    for (size_t kind = 1; kind < db->event_kinds.count; kind++) {
        if (strcmp(db->event_kinds.items[kind], SYSTEM_EVENT))
            continue;
        db->system_kind = (int64_t)kind;
        db->summary.system_events = db_integer(
            db, DB_QUERY(db, "SELECT max(id) - ?1 FROM event WHERE id > ?1 AND id < ?2",
                         event_id(db->system_kind, 0), event_id(db->system_kind + 1, 0)));
    }
    if (db->summary.system_events > UINT32_MAX)
        db_damaged(db, "an id is out of range");
}

void read_summary(struct db *db)
{
    read_names(db);
    read_totals(db);
    count_system_events(db);
    read_threads(db);
    read_lanes(db);
    sqlite3_stmt *row = DB_QUERY(db, "SELECT key, value FROM property ORDER BY id", 0);
    while (db_step(db, row))
        *ARRAY_ADD(db->summary.properties) =
            (struct property){column_string(db, row, 0, ""), column_string(db, row, 1, "")};
    row = DB_QUERY(db, "SELECT kind, place, count FROM notice ORDER BY id", 0);
    while (db_step(db, row))
        *ARRAY_ADD(db->summary.notices) =
            (struct notice){column_string(db, row, 0, ""), column_string(db, row, 1, NULL),
                            MIN(MAX(column_integer(row, 2), 0), MOST_ROWS)};
}

const struct summary *db_summary(const struct db *db)
{
    return &db->summary;
}

const struct lane *db_lane(struct db *db, int64_t id)
{
    static const struct lane blank = {.id = 1, .thread = 1, .first_call = 1, .first_hit = 1};
    if (id >= 1 && (size_t)id <= db->summary.lanes.count)
        return &db->summary.lanes.items[id - 1];
    db_damaged(db, "a lane is missing");
    return &blank;
}

const struct thread *db_thread(struct db *db, int64_t id)
{
    static const struct thread blank = {1, "", "", "?", "", 0};
    if (id >= 1 && (size_t)id <= db->summary.threads.count)
        return &db->summary.threads.items[id - 1];
    db_damaged(db, "a thread is missing");
    return &blank;
}

const char *db_stream(struct db *db, int64_t id)
{
    if (id >= 1 && (size_t)id <= db->summary.streams.count)
        return db->summary.streams.items[id - 1];
    db_damaged(db, "a stream is missing");
    return "?";
}

uint32_t column_stream(struct db *db, sqlite3_stmt *statement, int column)
{
    db_stream(db, column_integer(statement, column));
    return db_ok(db) ? (uint32_t)column_integer(statement, column) : STREAM_STDOUT;
}

const struct function *db_function(struct db *db, int64_t id)
{
    static const struct function blank = {.name = "?"};
    if (!db->functions)
        db->functions = xcalloc((size_t)db->summary.functions + 1, sizeof *db->functions);
    if (id < 1 || id > db->summary.functions) {
        db_damaged(db, "a function is missing");
        return &blank;
    }
    if (db->functions[id])
        return db->functions[id];
    struct record record;
    if (!btree_row(db, &db->function_rows, id, &record))
        return &blank;
    struct function *function = db->functions[id] = db_own(db, xcalloc(1, sizeof *function));
    function->id = (uint32_t)id;
    function->is_gap = id == db->gap_function;
    function->name = db_string(db, record_bytes(&record));
    struct text file = record_bytes(&record);
    function->file = file.size ? db_string(db, file) : NULL;
    record_integers(&record, &function->line, 1);
    function->line = MAX(function->line, 0);
    return function;
}

int64_t query_function_count(struct db *db)
{
    return db_integer(db,
                      DB_QUERY(db, "SELECT count(*) FROM function WHERE kind = ?", FUNCTION_RAN));
}

const char *summary_property(const struct summary *summary, const char *key)
{
    for (size_t i = 0; i < summary->properties.count; i++)
        if (!strcmp(summary->properties.items[i].key, key))
            return summary->properties.items[i].value;
    return NULL;
}

const char *db_property(const struct db *db, const char *key)
{
    return summary_property(&db->summary, key);
}
