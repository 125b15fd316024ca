#include "query/frames.h"

#include "base/json.h"
#include "base/unicode.h"
#include "query/internal.h"
#include "query/lines.h"
#include "query/values.h"
#include "schema/layout.h"

static uint32_t call_site(struct db *db, int64_t call)
{
    struct record record;
    int64_t row = (call - 1) / CALL_SITES_A_ROW + 1;
    if (call < 1 || row > db->last_call_sites || !btree_from(db, &db->call_sites, row, &record) ||
        record.key != row)
        return 0;
    struct text sites = record_bytes(&record);
    size_t start = 0;
    for (int64_t left = (call - 1) % CALL_SITES_A_ROW; left && ++start < sites.size;)
        left -= (sites.data[start] & 0xc0) != 0x80;
    sites = text_after(sites, start);
    uint32_t code = sites.size ? utf8_take(&sites) : 0;
    return code ? code - 1 : 0;
}

struct frame_facts query_frame(struct db *db, int64_t call)
{
    struct record record;
    int64_t stored[FRAME_COLUMNS] = {0};
    if (call > 0 && call <= db->last_frame && btree_from(db, &db->frames, call, &record) &&
        record.key == call)
        record_integers(&record, stored, FRAME_COLUMNS);
    return (struct frame_facts){(uint32_t)MAX(stored[FRAME_AT], 0),
                                stored[FRAME_CALLED_FROM] > 0 ? (uint32_t)stored[FRAME_CALLED_FROM]
                                                              : call_site(db, call),
                                MIN(MAX(stored[FRAME_PARKED], 0), db->summary.duration)};
}

static void add_description(struct db *db, const struct call *frame, const char *key,
                            struct buffer *out)
{
    struct values values = {0};
    if (is_unwound(frame))
        query_values(db, frame->id, &values);
    if (values.arguments.size)
        buffer_add(out, json_unquote(json_member(buffer_text(&values.arguments), text_of(key)),
                                     &values.result));
    values_free(&values);
}

void query_module(struct db *db, const struct call *frame, struct buffer *module)
{
    struct buffer place = {0};
    add_description(db, frame, "at", &place);
    const char *offset = strstr(buffer_string(&place), "+0x");
    if (offset)
        buffer_add(module, text_between(place.data, offset));
    buffer_free(&place);
}

bool query_is_variadic(struct db *db, const struct call *frame)
{
    struct buffer mark = {0};
    add_description(db, frame, "variadic", &mark);
    bool is_variadic = mark.size;
    buffer_free(&mark);
    return is_variadic;
}

struct position query_position(struct db *db, int64_t id)
{
    sqlite3_stmt *row =
        id ? DB_QUERY(db, "SELECT file, line FROM position WHERE id = ?", id) : NULL;
    if (!db_step(db, row))
        return (struct position){0};
    const char *file = (const char *)(intptr_t)map_get(&db->position_files, (uint64_t)id);
    if (!file) {
        file = column_string(db, row, 0, "?");
        *map_at(&db->position_files, (uint64_t)id) = (intptr_t)file;
    }
    return (struct position){file, column_integer(row, 1)};
}

/* The frame's own last line before hit `end`. The hits of each child are passed over in one step.
 */
static struct position last_hit_before(struct db *db, const struct call *frame, int64_t end)
{
    enum {
        MOST_STEPS = 10000
    };
    struct hit hit;
    struct call inner;
    for (int steps = 0; steps < MOST_STEPS && query_hit(db, end - 1, &hit) &&
                        hit.lane == frame->lane && hit.call >= frame->id;
         steps++) {
        if (hit.call == frame->id)
            return (struct position){hit.file, hit.line};
        if (!stored_call(db, hit.call, &inner))
            break;
        end = MIN(query_first_hit_after(db, &inner), end - 1);
    }
    return (struct position){0};
}

struct position query_position_calling(struct db *db, const struct call *frame,
                                       const struct call *child)
{
    /* What the frame called may be hidden. */
    struct call direct = *child;
    for (int64_t id = child->id; is_hiding(db) && id > frame->id && stored_call(db, id, &direct);)
        id = direct.parent;
    child = &direct;
    uint32_t id = query_frame(db, child->id).called_from;
    struct position position = query_position(db, id);
    if (!position.file && db->summary.hits)
        position = last_hit_before(db, frame, query_first_hit_after(db, child));
    /* A traced frame moves on, but one that was only seen stood still. */
    return position.file || is_counted(frame) ? position
                                              : query_position(db, query_frame(db, frame->id).at);
}

static struct position position_of_innermost(struct db *db, const struct call *frame,
                                             struct stack_moment moment)
{
    static const char sql[] = "SELECT position FROM line_position WHERE line = ?";
    struct position position = query_position(
        db, moment.line ? db_integer(db, DB_QUERY(db, sql, moment.line)) : moment.at);
    if (!position.file && db->summary.hits && moment.time != UNKNOWN) {
        /* Of a hit and a write at one time, as with a coarse clock, either may have come first. */
        int64_t end = query_first_hit_from(db, frame->lane, moment.time + 1);
        if (!moment.line || end == query_first_hit_from(db, frame->lane, moment.time))
            position = last_hit_before(db, frame, end);
    }
    /* A traced call's own position is where it was when it ended, or crashed. The report of an
     * uncaught exception is dated just before then. */
    bool is_elsewhere = is_counted(frame) && moment.time != UNKNOWN &&
                        moment.time + 1 < frame->end &&
                        (moment.line || !(frame->flags & CALL_UNFINISHED));
    return position.file || is_elsewhere ? position
                                         : query_position(db, query_frame(db, frame->id).at);
}

struct position query_position_at(struct db *db, const struct call *frame,
                                  struct stack_moment moment)
{
    struct call child;
    if (moment.call <= frame->id || moment.call > frame->id + frame->descendants ||
        !query_call(db, moment.call, &child))
        return position_of_innermost(db, frame, moment);
    while (child.parent > frame->id && db_keep_going(db) && query_call(db, child.parent, &child))
        continue;
    return query_position_calling(db, frame, &child);
}
