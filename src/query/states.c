#include "query/states.h"

#include "base/json.h"
#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

static const char *string_of(struct db *db, struct text json)
{
    struct buffer scratch = {0}, valid = {0};
    if (json.size)
        utf8_add_valid(&valid, json_string(json, &scratch));
    buffer_free(&scratch);
    return valid.size ? db_own(db, buffer_string(&valid)) : NULL;
}

static struct thread_state read_state(struct db *db, sqlite3_stmt *row)
{
    static const char *const names[] = {"systemCall", "waitsFor", "holder", "deadlock",
                                        "cycle",      "cut",      "signal"};
    struct text fields[COUNT_OF(names)];
    const struct lane *lane = db_lane(db, column_integer(row, 0));
    if (!is_time(db, column_integer(row, 1)))
        db_damaged(db, "an event is out of range");
    json_fields(json_in_full(db, column_bytes(row, 4), &db->expanded), names, fields,
                COUNT_OF(names));
    return (struct thread_state){.lane = lane->id,
                                 .thread = lane->thread,
                                 .time = column_integer(row, 1),
                                 .call = column_integer(row, 2),
                                 .state = column_string(db, row, 3, "?"),
                                 .system_call = string_of(db, fields[0]),
                                 .waits_for = string_of(db, fields[1]),
                                 .holder = json_integer(fields[2], 0),
                                 .deadlock = json_integer(fields[3], 0),
                                 .cycle = string_of(db, fields[4]),
                                 .cut = string_of(db, fields[5]),
                                 .signal = string_of(db, fields[6])};
}

static void read_states(struct db *db, int64_t kind)
{
    ARRAY(struct thread_state) states = {0};
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT lane, time, call, name, fields FROM event WHERE id > ? AND id < ?",
                 event_id(kind, 0), event_id(kind + 1, 0));
    while (db_step(db, row))
        *ARRAY_ADD(states) = read_state(db, row);
    db->state_count = db_ok(db) ? states.count : 0;
    db->states = db_own(db, states.items);
}

const struct thread_state *query_thread_states(struct db *db, size_t *count)
{
    for (size_t kind = 1; !db->state_count && kind < db->event_kinds.count; kind++)
        if (!strcmp(db->event_kinds.items[kind], THREAD_EVENT))
            read_states(db, (int64_t)kind);
    *count = db->state_count;
    return db->states;
}

const struct thread_state *query_thread_state(struct db *db, uint32_t thread)
{
    size_t count;
    const struct thread_state *states = query_thread_states(db, &count);
    while (count && states[count - 1].thread != thread)
        count--;
    return count ? &states[count - 1] : NULL;
}

void add_thread_state(struct buffer *words, const struct thread_state *state)
{
    buffer_add(words, text_of(state->state));
    if (state->system_call)
        buffer_printf(words, " in %s", state->system_call);
    if (state->waits_for)
        buffer_printf(words, " for %s", state->waits_for);
    if (state->deadlock)
        buffer_add(words, TEXT("  [deadlock]"));
}
