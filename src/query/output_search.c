/* Finds lines by time, or by a filter. */

#include "query/internal.h"
#include "query/output.h"
#include "query/writes.h"
#include "schema/layout.h"

struct line_search {
    struct db *db;
    const struct output_filter *filter;
    int64_t streams, threads; /* as bits */
    struct buffer text;
};

static int64_t thread_bits(const struct db *db, const struct scope *scope)
{
    int64_t bits = scope->threads || scope->only_thread ? 0 : INT64_MAX;
    for (uint32_t id = 1; bits != INT64_MAX && id <= db->summary.threads.count; id++)
        bits |= scope_has_thread(scope, id) ? thread_bit(id) : 0;
    return bits;
}

static int64_t stream_bits(const struct db *db, const struct stream_set *set)
{
    int64_t bits = 0;
    for (uint32_t id = 1; bits != INT64_MAX && id <= db->summary.streams.count; id++)
        bits |= streams_have(set, id) ? stream_bit(id) : 0;
    return bits;
}

static bool block_may_pass(const struct line_search *search, int64_t index)
{
    const struct scope *scope = &search->filter->scope;
    struct record record;
    int64_t block[BLOCK_COLUMNS] = {0};
    if (btree_row(search->db, &search->db->line_blocks, index + 1, &record))
        record_integers(&record, block, BLOCK_COLUMNS);
    return block[BLOCK_STREAMS] & search->streams && block[BLOCK_THREADS] & search->threads &&
           block[BLOCK_FIRST_TIME] < scope->until && block[BLOCK_LAST_TIME] >= scope->from;
}

static bool line_passes(struct line_search *search, int64_t number, struct output_line *line)
{
    struct db *db = search->db;
    const struct output_filter *filter = search->filter;
    struct record record;
    int64_t row[LINE_INTEGERS] = {0};
    if (!btree_row(db, &db->lines, number, &record))
        return false;
    record_integers(&record, row, LINE_INTEGERS);
    bool is_whole = row[LINE_FRAGMENTS] <= 1;
    if (!streams_have(filter->streams, row[LINE_STREAM]) ||
        (is_whole &&
         !scope_has_moment(db, &filter->scope, row[LINE_TIME], row[LINE_LANE], row[LINE_CALL])))
        return false;
    if (filter->pattern) {
        buffer_set(&search->text, record_bytes(&record));
        if (!pattern_matches(filter->pattern, buffer_string(&search->text)))
            return false;
    }
    for (size_t i = query_line(db, number, line) ? line->fragments.count : 0; i--;) {
        const struct output_fragment *part = &line->fragments.items[i];
        if (is_whole || scope_has_moment(db, &filter->scope, part->time, part->lane, part->call))
            return true;
    }
    return false;
}

bool query_next_line(struct db *db, const struct output_filter *filter, int64_t number,
                     bool backwards, struct output_line *line)
{
    struct line_search search = {
        db, filter, stream_bits(db, filter->streams), thread_bits(db, &filter->scope), {0}};
    int64_t count = db->summary.output_lines, step = backwards ? -1 : 1;
    bool is_found = false;
    number = MIN(MAX(number, 0), count + 1) + step;
    while (!is_found && number >= 1 && number <= count && db_ok(db)) {
        int64_t block = (number - 1) / LINES_A_BLOCK;
        int64_t past =
            backwards ? block * LINES_A_BLOCK : MIN((block + 1) * LINES_A_BLOCK, count) + 1;
        if (!block_may_pass(&search, block))
            number = past;
        for (; !is_found && number != past; number += step)
            is_found = line_passes(&search, number, line);
    }
    buffer_free(&search.text);
    return is_found;
}

int64_t query_line_at(struct db *db, int64_t time)
{
    /* A line that was redrawn has a later time than those after it, so each probe sees a few. */
    enum {
        PROBED = 16
    };
    int64_t low = 0, high = db->summary.output_lines;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (db_integer(db,
                       DB_QUERY(db, "SELECT min(time) FROM line WHERE id >= ?1 AND id < ?1 + ?2",
                                middle, PROBED)) <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void query_raw_output(struct db *db, const struct output_filter *filter,
                      bool (*visit)(void *context, struct text bytes), void *context)
{
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT time, lane, call, bytes, stream FROM " ALL_WRITES " ORDER BY row, line", 0);
    while (db_step(db, row))
        if (streams_have(filter->streams, column_integer(row, 4)) &&
            scope_has_moment(db, &filter->scope, column_integer(row, 0), column_integer(row, 1),
                             column_integer(row, 2)) &&
            !visit(context, column_bytes(row, 3)))
            return;
}
