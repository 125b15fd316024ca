/* Siblings in a row that call one function. The store lists the long ones. Hiding calls joins them
 * up anew, so then they are counted here, and the latest long ones are remembered. */
#include "query/internal.h"

#include "query/output.h"
#include "schema/layout.h"

static bool repeats(struct db *db, const struct call *first, const struct call *second)
{
    bool does = first->function == second->function;
    for (int64_t after = first->id + first->descendants; does && after < second->id; after++)
        does = !query_line_in_place(db, first->parent, after, 0, false);
    return does;
}

static void add_to_repeat(struct repeat *repeat, const struct call *call)
{
    repeat->first = MIN(repeat->first, call->id);
    repeat->last = MAX(repeat->last, call->id);
    repeat->count++;
    if (call->total[MEASURE_WALL] != UNKNOWN)
        repeat->total = add_clamped(MAX(repeat->total, 0), call->total[MEASURE_WALL]);
}

static struct repeat count_repeat(struct db *db, const struct call *call, int64_t most)
{
    struct repeat repeat = {call->id, call->id, 0, UNKNOWN};
    add_to_repeat(&repeat, call);
    struct call edge = *call, other;
    for (; repeat.count < most && query_previous_sibling(db, &edge, &other) &&
           repeats(db, &other, &edge);
         edge = other)
        add_to_repeat(&repeat, &other);
    for (edge = *call;
         repeat.count < most && query_next_sibling(db, &edge, &other) && repeats(db, &edge, &other);
         edge = other)
        add_to_repeat(&repeat, &other);
    return repeat;
}

static struct repeat repeat_of_shown(struct db *db, const struct call *call)
{
    struct counted_repeats *counted = &db->counted_repeats;
    for (size_t i = 0; i < MIN(counted->count, COUNT_OF(counted->latest)); i++) {
        struct repeat repeat = counted->latest[i].repeat;
        if (counted->latest[i].parent == call->parent && repeat.first <= call->id &&
            call->id <= repeat.last)
            return repeat;
    }
    struct repeat repeat = count_repeat(db, call, INT64_MAX);
    if (repeat.count >= SHORTEST_STORED_REPEAT && db_ok(db))
        counted->latest[counted->count++ % COUNT_OF(counted->latest)] =
            (struct counted_repeat){call->parent, repeat};
    return repeat;
}

struct repeat query_repeat(struct db *db, const struct call *call)
{
    if (is_hiding(db))
        return repeat_of_shown(db, call);
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT first_call, last_call, count, total FROM repeat WHERE parent = ? "
                 "AND first_call <= ? ORDER BY first_call DESC LIMIT 1",
                 call->parent ? call->parent : -(int64_t)call->lane, call->id);
    if (db_step(db, row)) {
        struct repeat stored = {column_integer(row, 0), column_integer(row, 1),
                                column_integer(row, 2), column_amount(row, 3)};
        if (stored.first > call->parent && stored.first <= call->id && stored.last >= call->id &&
            stored.last <= db->summary.call_rows && stored.count > 0)
            return stored;
    }
    return count_repeat(db, call, SHORTEST_STORED_REPEAT);
}
