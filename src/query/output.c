#include "query/output.h"

#include "base/unicode.h"
#include "base/varint.h"
#include "query/internal.h"
#include "query/writes.h"

static bool is_boundary(struct text text, size_t offset)
{
    return offset == text.size || (offset < text.size && (text.data[offset] & 0xc0) != 0x80);
}

static bool is_clean(struct text text)
{
    if (!utf8_is_valid(text))
        return false;
    while (text.size) {
        uint32_t character = utf8_take(&text);
        if (character != '\t' && (character < 0x20 || (character >= 0x7f && character < 0xa0)))
            return false;
    }
    return true;
}

/* The columns are time, lane and call. */
static void add_fragment(struct db *db, struct output_line *line, size_t offset, size_t size,
                         sqlite3_stmt *row)
{
    struct output_fragment fragment = {offset, size, column_integer(row, 0), column_integer(row, 2),
                                       db_lane(db, column_integer(row, 1))->id};
    *ARRAY_ADD(line->fragments) = fragment;
    if (!is_time(db, fragment.time) || (uint64_t)fragment.call > (uint64_t)db->summary.call_rows ||
        size > line->text.size - offset || !is_boundary(buffer_text(&line->text), offset + size))
        db_damaged(db, "a line is out of range");
}

static void read_fragments(struct db *db, struct output_line *line)
{
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT time, lane, call, size FROM fragment WHERE line = ? ORDER BY first_byte",
        line->number);
    size_t offset = 0;
    for (; db_step(db, row); offset += ARRAY_LAST(line->fragments)->size)
        add_fragment(db, line, offset, (size_t)column_integer(row, 3), row);
    if (!line->fragments.count || offset != line->text.size)
        db_damaged(db, "a line lacks fragments");
}

/* Cuts the line wherever its style or its fragment changes. */
static void read_segments(struct db *db, struct output_line *line, struct text styles)
{
    const unsigned char *at = (const unsigned char *)styles.data, *end = at + styles.size;
    for (size_t offset = 0, fragment = 0; offset < line->text.size;) {
        uint64_t field[4] = {line->text.size - offset};
        for (size_t i = 0; at < end && i < COUNT_OF(field); i++)
            varint_get(&at, end, &field[i]);
        if (field[0] > line->text.size - offset ||
            !is_boundary(buffer_text(&line->text), offset + field[0])) {
            db_damaged(db, "a line's styles are out of range");
            return;
        }
        struct style style = {(uint32_t)field[1], (uint32_t)field[2], (uint32_t)field[3]};
        for (size_t style_end = offset + field[0]; offset < style_end;) {
            const struct output_fragment *part = &line->fragments.items[fragment];
            size_t segment_end = MIN(style_end, part->offset + part->size);
            if (segment_end > offset)
                *ARRAY_ADD(line->segments) =
                    (struct output_segment){offset, segment_end - offset, style, fragment};
            offset = segment_end;
            fragment += offset == part->offset + part->size;
        }
    }
}

bool query_line(struct db *db, int64_t number, struct output_line *line)
{
    if (number < 1 || number > db->summary.output_lines)
        return false;
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT time, lane, call, stream, fragments, text, styles FROM line WHERE id = ?",
        number);
    if (!db_step(db, row) || !is_clean(column_bytes(row, 5)))
        return db_damaged(db, "a line is missing or unreadable");
    line->number = number;
    line->stream = column_stream(db, row, 3);
    buffer_set(&line->text, column_bytes(row, 5));
    line->segments.count = line->fragments.count = 0;
    if (column_integer(row, 4) > 1)
        read_fragments(db, line);
    else
        add_fragment(db, line, 0, line->text.size, row);
    if (db_ok(db))
        read_segments(db, line, column_bytes(row, 6));
    return db_ok(db);
}

void query_unflushed_lines(struct db *db, struct map *lines)
{
    bool has_any = false;
    for (size_t i = 0; i < db->summary.notices.count; i++)
        has_any |= !strcmp(db->summary.notices.items[i].kind, UNFLUSHED_NOTICE);
    if (!has_any)
        return;
    sqlite3_stmt *row = DB_QUERY(
        db,
        "WITH heading AS (SELECT stream, min(id) AS id FROM line "
        "WHERE instr(text, '" UNFLUSHED_HEADING "') = 1 AND styles IS NOT NULL GROUP BY stream) "
        "SELECT l.id, l.id = h.id AND (SELECT substr(CAST(bytes AS BLOB), -1) != x'0a' FROM write "
        "WHERE stream = l.stream ORDER BY id DESC LIMIT 1) "
        "FROM heading h CROSS JOIN line l ON l.id >= h.id AND l.stream = h.stream "
        "WHERE (l.stream, l.time) NOT IN (SELECT stream, time FROM " ALL_WRITES ")",
        0);
    while (db_step(db, row))
        *map_at(lines, (uint64_t)column_integer(row, 0)) =
            column_integer(row, 1) ? UNFLUSHED_AFTER_PART : UNFLUSHED_LINE;
}

void output_line_free(struct output_line *line)
{
    buffer_free(&line->text);
    free(line->segments.items);
    free(line->fragments.items);
    *line = (struct output_line){0};
}
