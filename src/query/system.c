#include "query/system.h"

#include "base/heap.h"
#include "base/json.h"
#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

static bool read_row(struct db *db, int64_t index, struct record *record, int64_t *stored)
{
    if (!btree_row(db, &db->events, event_id(db->system_kind, index + 1), record))
        return false;
    record_integers(record, stored, EVENT_ROW_INTEGERS);
    return is_time(db, stored[EVENT_ROW_TIME]) || db_damaged(db, "an event is out of range");
}

/* Rows are stored lane by lane. Each stretch in which time does not fall is merged with the rest.
 */
static bool sort_by_time(struct db *db)
{
    ARRAY(int64_t) times = {0};
    struct heap next = {0};
    struct record record;
    int64_t stored[EVENT_ROW_INTEGERS] = {0}, count = db->summary.system_events;
    for (int64_t i = 0; i < count && db_keep_going(db) && read_row(db, i, &record, stored); i++) {
        if (!i || stored[EVENT_ROW_TIME] < *ARRAY_LAST(times))
            heap_push(&next, stored[EVENT_ROW_TIME], i);
        *ARRAY_ADD(times) = stored[EVENT_ROW_TIME];
    }
    if (db_ok(db))
        db->system_order = db_own(db, xcalloc(times.count + 1, sizeof *db->system_order));
    for (uint32_t *place = db->system_order; place && next.count; place++) {
        size_t after = (*place = (uint32_t)heap_pop(&next).value) + (size_t)1;
        if (after < times.count && times.items[after] >= times.items[after - 1])
            heap_push(&next, times.items[after], (int64_t)after);
    }
    free(times.items);
    free(next.items);
    return db_ok(db);
}

static bool read_numbered(struct db *db, int64_t number, struct record *record, int64_t *stored)
{
    return number >= 1 && number <= db->summary.system_events &&
           (db->system_order || sort_by_time(db)) &&
           read_row(db, db->system_order[number - 1], record, stored);
}

static enum system_kind kind_named(struct text json)
{
    enum system_kind kind = 0;
    struct text name = json.size > 2 ? (struct text){json.data + 1, json.size - 2} : NO_TEXT;
    while (system_kind_names[kind] && !text_equal(name, text_of(system_kind_names[kind])))
        kind++;
    return kind;
}

/* False for an event that the filter, which may be NULL, refuses by its kind or its outcome. */
static bool read_event(struct db *db, struct record *record, const struct system_filter *filter,
                       struct system_row *row)
{
    enum {
        KIND,
        TARGET,
        ERROR,
        DETAIL,
        FIELDS
    };
    static const char *const names[FIELDS] = {"kind", "target", "error", "detail"};
    struct system_event *event = &row->event;
    struct text *const parts[FIELDS] = {&event->operation, &event->target, &event->error,
                                        &event->detail};
    struct text operation = record_bytes(record), fields[FIELDS];
    json_fields(json_in_full(db, record_bytes(record), &db->expanded), names, fields, FIELDS);
    event->kind = kind_named(fields[KIND]);
    if (filter &&
        ((filter->only_failed && !fields[ERROR].size) || filter->left_out >> event->kind & 1))
        return false;
    struct buffer scratch = {0};
    size_t starts[FIELDS];
    row->text.size = 0;
    for (int i = 0; i < FIELDS; i++) {
        buffer_repeat(&row->text, ' ', i && fields[i].size);
        starts[i] = row->text.size;
        utf8_add_valid(&row->text, i ? json_string(fields[i], &scratch) : operation);
        parts[i]->size = row->text.size - starts[i];
    }
    for (int i = 0; i < FIELDS; i++)
        parts[i]->data = buffer_string(&row->text) + starts[i];
    buffer_free(&scratch);
    return true;
}

static bool read_if_wanted(struct db *db, int64_t number, const struct system_filter *filter,
                           struct system_row *row)
{
    struct record record;
    int64_t stored[EVENT_ROW_INTEGERS] = {0};
    if (!read_numbered(db, number, &record, stored) || !read_event(db, &record, filter, row))
        return false;
    row->number = number;
    row->time = stored[EVENT_ROW_TIME];
    row->call = stored[EVENT_ROW_CALL];
    row->at = (uint32_t)MAX(stored[EVENT_ROW_POSITION], 0);
    row->lane = db_lane(db, stored[EVENT_ROW_LANE])->id;
    return db_ok(db);
}

bool query_system_event(struct db *db, int64_t number, struct system_row *row)
{
    return read_if_wanted(db, number, NULL, row);
}

void system_row_free(struct system_row *row)
{
    buffer_free(&row->text);
}

static bool is_until(struct db *db, int64_t number, const int64_t *time)
{
    struct record record;
    int64_t stored[EVENT_ROW_INTEGERS] = {0};
    return read_numbered(db, number, &record, stored) && stored[EVENT_ROW_TIME] <= *time;
}

int64_t query_system_event_at(struct db *db, int64_t time)
{
    int64_t count = db->summary.system_events;
    return time < 0 ? 0
           : time >= db->summary.duration
               ? count
               : first_not_before(db, 1, count + 1, &(int64_t){0}, is_until, &time) - 1;
}

bool query_next_system_event(struct db *db, const struct system_filter *filter, int64_t number,
                             bool backwards, struct system_row *row)
{
    const struct scope *scope = &filter->scope;
    int64_t first = query_system_event_at(db, MAX(scope->from, 0) - 1) + 1;
    int64_t last = query_system_event_at(db, MAX(scope->until, 0) - 1), step = backwards ? -1 : 1;
    number = backwards ? MIN(number, last + 1) : MIN(MAX(number, first - 1), last);
    for (number += step; number >= first && number <= last && db_keep_going(db); number += step)
        if (read_if_wanted(db, number, filter, row) &&
            (!filter->pattern || pattern_matches(filter->pattern, buffer_string(&row->text))) &&
            scope_has_moment(db, scope, row->time, row->lane, row->call))
            return true;
    return false;
}
