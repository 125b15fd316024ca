/* Where output lies among the calls. */

#include "query/hiding.h"
#include "query/internal.h"
#include "query/output.h"
#include "query/scan.h"
#include "schema/layout.h"

struct placement {
    int64_t id, after_call, line, call;
};

/* The first from that id on. */
static bool read_placement(struct db *db, int64_t id, struct placement *placement)
{
    struct record record;
    int64_t column[PLACEMENT_COLUMNS];
    if (id < 1 || !btree_from(db, &db->placements, id, &record))
        return false;
    if (record_integers(&record, column, PLACEMENT_COLUMNS) < PLACEMENT_COLUMNS ||
        column[PLACEMENT_PLACE] < 0 || column[PLACEMENT_LINE] < 1 ||
        column[PLACEMENT_LINE] > db->summary.output_lines)
        return db_damaged(db, "a line is out of range");
    *placement =
        (struct placement){record.key, column[PLACEMENT_PLACE] - (int64_t)db->summary.lanes.count,
                           column[PLACEMENT_LINE], column[PLACEMENT_CALL]};
    return true;
}

static bool is_before(struct db *db, int64_t id, const int64_t *sought)
{
    struct placement at;
    return read_placement(db, id, &at) &&
           (at.after_call != sought[0] ? at.after_call < sought[0] : at.line < sought[1]);
}

/* The id of the first at or after that place and line. */
static int64_t first_from(struct db *db, int64_t after_call, int64_t line)
{
    return first_not_before(db, 1, db->placement_count + 1, &db->recent_placement, is_before,
                            (int64_t[]){after_call, line});
}

int64_t query_line_of_call(struct db *db, const struct call *call)
{
    struct placement at;
    for (int64_t id = first_from(db, call->id, 0);
         read_placement(db, id, &at) && at.after_call <= call->id + call->descendants;
         id = at.id + 1)
        if (at.call >= call->id)
            return at.line;
    return 0;
}

int64_t query_line_in_place(struct db *db, int64_t call, int64_t after_call, int64_t number,
                            bool backwards)
{
    struct placement at;
    if (!db->summary.output_lines)
        return 0;
    for (int64_t id = first_from(db, after_call, add_clamped(number, !backwards)) - backwards;
         read_placement(db, id, &at) && at.id == id && at.after_call == after_call;
         id += backwards ? -1 : 1)
        if (query_shown_call(db, at.call) == call)
            return at.line;
    return 0;
}

void query_output_marks(struct db *db, int64_t first, int64_t end, bool *marks)
{
    struct placement at;
    for (int64_t id = first_from(db, first, 0); read_placement(db, id, &at) && at.after_call < end;
         id = at.id + 1)
        if (at.after_call >= first)
            marks[at.after_call - first] = true;
}
