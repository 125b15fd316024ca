#include "query/changes.h"

#include "base/unicode.h"
#include "query/hiding.h"
#include "query/internal.h"
#include "schema/layout.h"
#include "values/stored.h"

/* A line that makes more calls than this is not searched to its other end. */
enum {
    MOST_CHILDREN_PASSED = 20000
};

bool change_record(struct db *db, int64_t id, int64_t *stored, struct record *record)
{
    if (id < 1 || id > db->summary.changes || !btree_row(db, &db->changes, id, record))
        return false;
    return record_integers(record, stored, CHANGE_ROW_INTEGERS) == CHANGE_ROW_INTEGERS ||
           db_damaged(db, "a change is cut short");
}

bool query_change(struct db *db, int64_t id, struct change *change)
{
    int64_t row[CHANGE_ROW_INTEGERS];
    struct record record;
    if (!change_record(db, id, row, &record) || !db_keep_going(db))
        return false;
    if (!is_time(db, row[CHANGE_ROW_TIME]) || (uint64_t)row[CHANGE_ROW_KIND] > VARIABLE_RESULT ||
        (uint64_t)row[CHANGE_ROW_CALL] > (uint64_t)db->summary.call_rows ||
        (uint64_t)row[CHANGE_ROW_AFTER_CALL] >= MOST_ROWS ||
        (uint64_t)row[CHANGE_ROW_AFTER_HIT] > (uint64_t)db->summary.hits)
        return db_damaged(db, "a change is out of range");
    *change = (struct change){.id = id,
                              .time = row[CHANGE_ROW_TIME],
                              .call = row[CHANGE_ROW_CALL],
                              .after_call = row[CHANGE_ROW_AFTER_CALL],
                              .after_hit = row[CHANGE_ROW_AFTER_HIT],
                              .lane = db_lane(db, row[CHANGE_ROW_LANE])->id,
                              .kind = (enum variable_kind)row[CHANGE_ROW_KIND],
                              .flags = (uint8_t)row[CHANGE_ROW_FLAGS],
                              .position = row[CHANGE_ROW_POSITION],
                              .owner = row[CHANGE_ROW_OWNER],
                              .identity = row[CHANGE_ROW_IDENTITY],
                              .frame = row[CHANGE_ROW_FRAME]};
    return db_ok(db);
}

static void set_label(enum variable_kind kind, struct change_texts *texts)
{
    struct text name = buffer_text(&texts->name), through = buffer_text(&texts->through);
    texts->label.size = 0;
    if (kind == VARIABLE_ITEM)
        buffer_printf(&texts->label, "%.*s[%.*s]", TEXT_ARGS(through), TEXT_ARGS(name));
    else if (kind == VARIABLE_FIELD && through.size && !text_starts(name, TEXT("@")))
        buffer_printf(&texts->label, "%.*s.%.*s", TEXT_ARGS(through), TEXT_ARGS(name));
    else
        buffer_add(&texts->label, name);
}

void query_change_texts(struct db *db, const struct change *change, struct change_texts *texts)
{
    int64_t row[CHANGE_ROW_INTEGERS];
    struct record record;
    texts->name.size = texts->through.size = texts->json.size = texts->value.size = 0;
    if (change_record(db, change->id, row, &record)) {
        utf8_add_valid(&texts->name, record_bytes(&record));
        utf8_add_valid(&texts->through, record_bytes(&record));
        set_strict_json(db, record_bytes(&record), &texts->json);
    }
    if (texts->json.size) {
        struct value_tree tree = {0};
        utf8_add_valid(&texts->value, stored_spelling(&tree, buffer_text(&texts->json)));
        value_tree_free(&tree);
    }
    set_label(change->kind, texts);
}

void change_texts_free(struct change_texts *texts)
{
    buffer_free(&texts->name);
    buffer_free(&texts->through);
    buffer_free(&texts->json);
    buffer_free(&texts->value);
    buffer_free(&texts->label);
}

const char *change_manner(const struct change *change, const struct change_texts *texts)
{
    return !texts->json.size                 ? "deleted"
           : change->flags & CHANGE_ARGUMENT ? "argument"
           : change->flags & CHANGE_SEEN     ? "seen"
           : change->flags & CHANGE_IN_PLACE ? "changed"
                                             : "set";
}

const char *variable_kind_name(enum variable_kind kind)
{
    static const char *const names[] = {"local", "global", "field", "item", "frame", "result"};
    return names[kind];
}

/* `sought` is a lane, a column that rises within it, a value of that, and a call. Among changes
 * with one `after_call`, those of inner calls come first. */
static bool is_change_before(struct db *db, int64_t id, const int64_t *sought)
{
    int64_t row[CHANGE_ROW_INTEGERS];
    struct record record;
    if (!change_record(db, id, row, &record))
        return false;
    if (row[CHANGE_ROW_LANE] != sought[0])
        return row[CHANGE_ROW_LANE] < sought[0];
    return row[sought[1]] != sought[2] ? row[sought[1]] < sought[2]
                                       : row[CHANGE_ROW_CALL] >= sought[3];
}

static int64_t first_change_with(struct db *db, uint32_t lane, int column, int64_t value,
                                 int64_t below_call)
{
    return first_not_before(db, 1, db->summary.changes + 1, &db->recent_change, is_change_before,
                            (int64_t[]){lane, column, value, below_call});
}

struct point point_at_hit(struct db *db, const struct hit *hit)
{
    return (struct point){
        hit->time, first_change_with(db, hit->lane, CHANGE_ROW_AFTER_HIT, hit->id, INT64_MAX)};
}

struct point point_at_call(struct db *db, const struct call *call)
{
    return (struct point){
        call->start, first_change_with(db, call->lane, CHANGE_ROW_AFTER_CALL, call->id, INT64_MAX)};
}

struct point point_at_entry(struct db *db, const struct call *call)
{
    struct point point = point_at_call(db, call);
    int64_t first_hit = query_first_hit_after(db, call);
    for (struct change change; query_change(db, point.change, &change) && change.call == call->id &&
                               change.after_hit < first_hit;)
        point = point_after(&change);
    return point;
}

struct point point_at_return(struct db *db, const struct call *call)
{
    return (struct point){call->end, first_change_with(db, call->lane, CHANGE_ROW_AFTER_CALL,
                                                       call->id + call->descendants, call->id)};
}

int64_t query_result_identity(struct db *db, const struct call *call)
{
    struct change last;
    return query_change(db, point_at_return(db, call).change - 1, &last) && last.call == call->id &&
                   last.kind == VARIABLE_RESULT
               ? last.identity
               : 0;
}

struct point point_at_time(struct db *db, uint32_t lane, int64_t time)
{
    return (struct point){time, first_change_with(db, lane, CHANGE_ROW_TIME, time, 0)};
}

bool query_child_around(struct db *db, const struct call *call, int64_t id, struct call *child)
{
    if (id <= call->id || id > call->id + call->descendants)
        return false;
    while (query_call(db, id, child) && child->parent > call->id)
        id = child->parent;
    return db_ok(db);
}

bool query_own_hit_up_to(struct db *db, const struct call *call, int64_t id, struct hit *hit)
{
    struct call child;
    for (int passed = 0; passed < MOST_CHILDREN_PASSED && query_hit(db, id, hit); passed++) {
        if (hit->call == call->id)
            return true;
        if (!query_child_around(db, call, hit->call, &child))
            break;
        id = query_first_hit_after(db, &child) - 1;
    }
    return false;
}

/* Whether the call has started no other line between the hit and the change. */
static bool is_of_hit(struct db *db, const struct call *call, const struct hit *hit,
                      const struct change *change)
{
    struct hit last;
    return change->after_hit == hit->id ||
           (query_own_hit_up_to(db, call, change->after_hit, &last) && last.id == hit->id);
}

void query_changes_of_hit(struct db *db, const struct hit *hit, size_t most, struct changes *list)
{
    struct call call = {.descendants = db->summary.call_rows}, child;
    struct change change;
    struct hit before;
    db_suspend_hiding(db);
    query_call(db, hit->call, &call);
    list->count = 0;
    int64_t id = point_at_hit(db, hit).change;
    for (int passed = 0; passed < MOST_CHILDREN_PASSED && list->count < most &&
                         query_change(db, id, &change) && change.lane == hit->lane;) {
        if (change.call == call.id && is_of_hit(db, &call, hit, &change)) {
            if (change.kind < VARIABLE_FRAME)
                *ARRAY_ADD(*list) = change;
            id++;
        } else if (query_child_around(db, &call, change.call, &child) &&
                   query_hit(db, query_first_hit_after(db, &child) - 1, &before) &&
                   (before.call != call.id || before.id == hit->id)) {
            id = MAX(point_at_return(db, &child).change, id + 1);
            passed++;
        } else {
            break;
        }
    }
    db_resume_hiding(db);
}
