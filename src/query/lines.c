#include "query/lines.h"

#include "base/files.h"
#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"
#include "trace/line_times.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_SOURCE = 16 << 20
};

static void set_source(struct buffer *text, struct text bytes)
{
    bytes = text_after(bytes, text_starts(bytes, TEXT("\xef\xbb\xbf")) ? 3 : 0);
    text->size = 0;
    for (const char *end; (end = text_find(bytes, TEXT("\r\n")));
         bytes = text_after(bytes, (size_t)(end - bytes.data) + 1))
        utf8_add_valid(text, text_between(bytes.data, end));
    utf8_add_valid(text, bytes);
}

/* The path comes from the trace, so nothing but a plain file is opened. */
static bool read_at_hand(const char *path, struct buffer *text)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE)
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    size_t size = (size_t)status.st_size;
    char *bytes = xmalloc(size);
    bool was_read = read_at(fd, bytes, size, 0);
    if (was_read)
        set_source(text, (struct text){bytes, size});
    free(bytes);
    close(fd);
    return was_read;
}

enum source_origin query_source(struct db *db, const char *path, bool or_at_hand,
                                struct buffer *text)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT content FROM source WHERE path = ?", 0);
    sqlite3_bind_text(row, 1, path, -1, SQLITE_TRANSIENT);
    text->size = 0;
    if (!db_step(db, row))
        return or_at_hand && read_at_hand(path, text) ? SOURCE_AT_HAND : SOURCE_NONE;
    set_source(text, column_bytes(row, 0));
    return SOURCE_STORED;
}

/* Paths repeat for every line, so each is kept once. */
static const char *file_name(struct db *db, sqlite3_stmt *row, int column)
{
    uint64_t hash = text_hash(column_bytes(row, column));
    if (!map_get(&db->file_names, hash))
        *map_at(&db->file_names, hash) = (intptr_t)column_string(db, row, column, "?");
    return (const char *)(intptr_t)map_get(&db->file_names, hash);
}

static int64_t lane_end_hit(const struct lane *lane)
{
    return lane->first_hit + lane->hit_count;
}

/* A hit with only its place in the source filled in; NULL after a failure. */
static const struct hit *statement_place(struct db *db, int64_t statement)
{
    struct hit *place = (struct hit *)(intptr_t)map_get(&db->statement_places, (uint64_t)statement);
    if (place)
        return place;
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT l.id, l.file, l.line, s.position FROM statement s "
                                 "JOIN source_line l ON l.id = s.source_line WHERE s.id = ?",
                                 statement);
    if (!db_step(db, row))
        return NULL;
    place = db_own(db, xmalloc(sizeof *place));
    *place = (struct hit){.source_line = (uint32_t)column_integer(row, 0),
                          .file = file_name(db, row, 1),
                          .line = column_integer(row, 2),
                          .column = column_integer(row, 3)};
    *map_at(&db->statement_places, (uint64_t)statement) = (intptr_t)place;
    return place;
}

static bool read_hit(struct db *db, int64_t id, int64_t stored[HIT_ROW_COLUMNS])
{
    struct record record;
    memset(stored, 0, HIT_ROW_COLUMNS * sizeof *stored);
    if (!btree_row(db, &db->hits, id, &record))
        return false;
    record_integers(&record, stored, HIT_ROW_COLUMNS);
    stored[HIT_ROW_CALL] = MAX(stored[HIT_ROW_CALL], 0);
    stored[HIT_ROW_AFTER_CALL] = MAX(stored[HIT_ROW_AFTER_CALL], 0);
    return true;
}

bool query_hit(struct db *db, int64_t id, struct hit *hit)
{
    int64_t stored[HIT_ROW_COLUMNS];
    if (id < 1 || id > db->summary.hits || !read_hit(db, id, stored))
        return false;
    const struct hit *place = statement_place(db, stored[HIT_ROW_STATEMENT]);
    if (!place || !is_time(db, stored[HIT_ROW_TIME]))
        return db_damaged(db, "a line hit is missing");
    *hit = *place;
    hit->id = id;
    hit->time = stored[HIT_ROW_TIME];
    hit->call = stored[HIT_ROW_CALL];
    hit->lane = db->summary.lanes.items[first_lane_past(db, lane_end_hit, id)].id;
    hit->after_call = stored[HIT_ROW_AFTER_CALL] ? stored[HIT_ROW_AFTER_CALL] : -(int64_t)hit->lane;
    return true;
}

/* `sought` is a column, a value, and -1 if that column falls or 1 if it rises. */
static bool is_hit_before(struct db *db, int64_t id, const int64_t *sought)
{
    int64_t stored[HIT_ROW_COLUMNS];
    return read_hit(db, id, stored) && COMPARE(stored[sought[0]], sought[1]) == -sought[2];
}

static int64_t first_hit_with(struct db *db, int64_t first, int64_t end, const int64_t *sought)
{
    return first_not_before(db, first, end, &db->recent_hit, is_hit_before, sought);
}

int64_t query_first_hit_from(struct db *db, uint32_t lane_id, int64_t time)
{
    const struct lane *lane = db_lane(db, lane_id);
    return first_hit_with(db, lane->first_hit, lane_end_hit(lane),
                          (int64_t[]){HIT_ROW_TIME, time, 1});
}

static int64_t first_hit_after(struct db *db, const struct lane *lane, int64_t call)
{
    return first_hit_with(db, lane->first_hit, lane_end_hit(lane),
                          (int64_t[]){HIT_ROW_AFTER_CALL, call, 1});
}

int64_t query_first_hit_after(struct db *db, const struct call *call)
{
    return first_hit_after(db, db_lane(db, call->lane), call->id);
}

int64_t query_first_hit_past(struct db *db, const struct call *call)
{
    const struct lane *lane = db_lane(db, call->lane);
    int64_t last = call->id + call->descendants, first = first_hit_after(db, lane, last);
    return first_hit_with(db, first, first_hit_after(db, lane, last + 1),
                          (int64_t[]){HIT_ROW_CALL, call->id - 1, -1});
}

bool query_hit_in_place(struct db *db, uint32_t lane_id, int64_t call, int64_t after_call,
                        int64_t id, bool backwards, struct hit *hit)
{
    /* Among the hits after one call, those of inner calls come first, so their calls' ids fall. */
    const struct lane *lane = db_lane(db, lane_id);
    int64_t first = first_hit_after(db, lane, MAX(after_call, 0)),
            end = first_hit_after(db, lane, MAX(after_call, 0) + 1);
    first = first_hit_with(db, first, end, (int64_t[]){HIT_ROW_CALL, call, -1});
    end = first_hit_with(db, first, end, (int64_t[]){HIT_ROW_CALL, call - 1, -1});
    id = backwards ? MIN(id, end) - 1 : MAX(id + 1, first);
    return id >= first && id < end && query_hit(db, id, hit);
}

bool query_next_hit_of(struct db *db, uint32_t source_line, int64_t id, bool backwards,
                       struct hit *hit)
{
    return query_hit(
        db,
        db_integer(db,
                   DB_QUERY(db,
                            backwards
                                ? "SELECT id FROM hit WHERE id < ? AND statement IN (SELECT id "
                                  "FROM statement WHERE source_line = ?) ORDER BY id DESC LIMIT 1"
                                : "SELECT id FROM hit WHERE id > ? AND statement IN (SELECT id "
                                  "FROM statement WHERE source_line = ?) ORDER BY id LIMIT 1",
                            id, source_line)),
        hit);
}

struct replay {
    const struct scope *scope;
    struct line_times times;
    struct map first_hits;
    bool *named;
    int64_t lines;
};

static void replay_hits(struct db *db, struct replay *replay, const struct selection *part)
{
    const struct scope *scope = replay->scope;
    const struct lane *lane = part->lane;
    struct call root = {.descendants = db->summary.call_rows, .end = lane->end}, call = {0};
    int64_t first = query_first_hit_from(db, lane->id, scope->from);
    if (query_call(db, part->root, &root))
        first = MAX(first, first_hit_after(db, lane, root.id));
    int64_t end = query_first_hit_from(db, lane->id, MIN(scope->until, root.end + 1));
    for (struct hit hit; first < end && query_hit(db, first, &hit); first++) {
        int64_t id = hit.call, line = hit.source_line;
        if (id < root.id || id > root.id + root.descendants)
            break;
        if (id != call.id && !query_call(db, id, &call))
            call = (struct call){0};
        if (line < 1 || line > replay->lines || (replay->named && !replay->named[call.function]))
            continue;
        line_times_hit(&replay->times, (uint32_t)line, hit.time, id, id ? call.end : lane->end);
        if (replay->times.lines.items[line].hits == 1)
            *map_at(&replay->first_hits, (uint64_t)line) = hit.id;
    }
    line_times_stop(&replay->times, scope->until);
}

static void narrow(struct db *db, const struct scope *scope, struct source_line_list *lines)
{
    struct replay replay = {
        .scope = scope,
        .named = functions_named(db, scope->function),
        .lines = db_integer(db, DB_QUERY(db, "SELECT count(*) FROM source_line", 0))};
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; i < parts.count; i++)
        replay_hits(db, &replay, &parts.items[i]);
    for (size_t i = 0; i < lines->count; i++) {
        struct source_line *line = &lines->items[i];
        struct line_time time = line->id < replay.times.lines.capacity
                                    ? replay.times.lines.items[line->id]
                                    : (struct line_time){0};
        *line = (struct source_line){line->id,
                                     line->file,
                                     line->line,
                                     time.hits,
                                     time.total,
                                     time.self,
                                     map_get(&replay.first_hits, line->id)};
    }
    free(parts.items);
    free(replay.named);
    map_free(&replay.first_hits);
    line_times_free(&replay.times);
}

static bool file_matches(const char *glob, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest, '/'))
        if (name_matches(glob, rest += *rest == '/') || name_matches(glob, path))
            return true;
    return false;
}

void query_lines(struct db *db, const struct scope *scope, const char *files,
                 struct source_line_list *lines)
{
    sqlite3_stmt *row = DB_QUERY(
        db,
        "SELECT id, file, line, hits, total, self, first_hit FROM source_line ORDER BY file, line",
        0);
    const char *file = NULL;
    bool is_wanted = false;
    for (lines->count = 0; db_step(db, row);) {
        const char *previous = file;
        file = file_name(db, row, 1);
        if (file != previous)
            is_wanted = !files || file_matches(files, file);
        if (is_wanted)
            *ARRAY_ADD(*lines) = (struct source_line){(uint32_t)column_integer(row, 0),
                                                      file,
                                                      column_integer(row, 2),
                                                      MAX(column_integer(row, 3), 0),
                                                      column_amount(row, 4),
                                                      column_amount(row, 5),
                                                      column_integer(row, 6)};
    }
    if (!is_whole_time(db, scope) || scope->threads || scope->only_thread || scope->function)
        narrow(db, scope, lines);
}
