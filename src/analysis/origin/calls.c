/* Without variables, all that is known of a value is where equal ones went in and out of calls. */

#include "analysis/origin/trail.h"

#include "query/values.h"
#include "values/value.h"

enum {
    MOST_CHILDREN = 5000,
    MOST_EARLIER_CALLS = 20000
};

struct search {
    struct inquiry *inquiry;
    struct wanted wanted;
    struct values values;
    struct lead best;
    enum likeness likeness;
};

static void consider(struct search *search, struct lead lead, struct text spelling)
{
    enum likeness likeness = likeness_of(&search->wanted, spelling, 0);
    if (likeness <= search->likeness ||
        (likeness == LIKE_HOLDS && is_commonplace(search->wanted.value)))
        return;
    search->likeness = likeness;
    search->best = lead;
    search->best.is_guess = true;
    search->best.wanted = anywhere_inside(search->wanted);
    if (likeness == LIKE_SAME)
        search->best.wanted =
            (struct wanted){.value = arena_copy(&search->inquiry->arena, spelling),
                            .identity = search->wanted.identity,
                            .asked = search->wanted.asked};
}

static void consider_result(struct search *search, int64_t call)
{
    query_values(search->inquiry->db, call, &search->values);
    if (search->values.result.size)
        consider(search, (struct lead){LEAD_RESULT, .id = call},
                 json_unquote(buffer_text(&search->values.result), &search->values.exception));
}

/* What a child returned is newer than what the call was given, so it comes first. */
struct lead lead_among_calls(struct inquiry *inquiry, const struct call *call, int64_t last,
                             struct wanted wanted)
{
    struct search search = {inquiry, wanted, .likeness = LIKE_UNKNOWN};
    struct call child;
    for (int i = 0; i < MOST_CHILDREN && search.likeness < LIKE_SAME &&
                    query_child_around(inquiry->db, call, last, &child);
         i++, last = child.id - 1)
        if (child.id + child.descendants <= last)
            consider_result(&search, child.id);
    size_t count;
    const struct argument *arguments = arguments_of(inquiry, call->id, &count);
    for (size_t i = 0; i < count && !is_unwound(call); i++)
        consider(&search, (struct lead){LEAD_ARGUMENT, call->id, .name = arguments[i].name},
                 arguments[i].value);
    values_free(&search.values);
    return search.best;
}

/* It may have been kept in a global or an object meanwhile. */
struct lead lead_among_earlier(struct inquiry *inquiry, const struct call *call, int64_t last,
                               struct wanted wanted)
{
    struct db *db = inquiry->db;
    struct search search = {inquiry, wanted, .likeness = LIKE_HOLDS};
    struct call earlier;
    int64_t first = MAX(db_lane(db, call->lane)->first_call, last - MOST_EARLIER_CALLS);
    if (!is_rare(wanted.value))
        return search.best;
    for (int64_t id = last; id >= first && !search.best.kind && query_call(db, id, &earlier); id--)
        if (id + earlier.descendants <= last &&
            (id > call->id || id + earlier.descendants < call->id))
            consider_result(&search, id);
    values_free(&search.values);
    return search.best;
}
