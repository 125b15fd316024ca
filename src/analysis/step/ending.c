#include "analysis/step/ending.h"

#include "analysis/step/deaths.h"
#include "analysis/step/stepping.h"
#include "query/frames.h"
#include "query/states.h"
#include "query/values.h"

enum {
    MOST_CLEANUPS = 10000 /* calls at one level after an exception, as by `finally` or at exit */
};

/* Goes back among siblings to one that ended by this exception, or with NULL by any. */
static bool back_to_thrower(struct db *db, struct call *call, const struct buffer *exception)
{
    struct values values = {0};
    bool found = false;
    for (int left = MOST_CLEANUPS; left--;) {
        if ((found = call->flags & CALL_THREW) && exception) {
            query_values(db, call->id, &values);
            /* Before Python 3.12, what a task raised is not always known. */
            found = !values.exception.size || !exception->size ||
                    text_equal(buffer_text(&values.exception), buffer_text(exception));
        }
        if (found || !query_previous_sibling(db, call, call))
            break;
    }
    values_free(&values);
    return found;
}

/* Without a failed exit to go by, only a lane's very last call can tell of one. */
static bool last_escape(struct db *db, const struct lane *lane, bool has_failed, struct call *call)
{
    return last_call(db, lane, call) && !(call->flags & CALL_UNFINISHED) &&
           (has_failed ? back_to_thrower(db, call, NULL) : call->flags & CALL_THREW);
}

void descend_to_raiser(struct db *db, struct call *call)
{
    struct values values = {0};
    struct call child;
    query_values(db, call->id, &values);
    while (query_last_child(db, call, &child) && back_to_thrower(db, &child, &values.exception))
        *call = child;
    values_free(&values);
}

bool fatal_raiser(struct db *db, const struct scope *scope, struct call *call)
{
    const char *status = db_property(db, "exit");
    /* Python and Ruby end by SIGINT after its exception. Any other signal is its own cause. */
    if (db_property(db, "running") ||
        (status && (!strcmp(status, "0") || (*status == 'S' && strcmp(status, "SIGINT")))))
        return false;
    struct call last = {0}, other;
    for (uint32_t id = 1; id <= db_summary(db)->lanes.count; id++) {
        const struct lane *lane = db_lane(db, id);
        if (scope_has_thread(scope, lane->thread) && last_escape(db, lane, status, &other) &&
            (!last.id || other.end > last.end))
            last = other;
    }
    if (!last.id)
        return false;
    *call = last;
    descend_to_raiser(db, call);
    return true;
}

bool looked_frame(struct db *db, const struct scope *scope, bool in_deadlock, struct call *call)
{
    size_t count;
    const struct thread_state *states = query_thread_states(db, &count), *best = NULL;
    for (const struct thread_state *state = states; state < states + count; state++)
        if (state->call && scope_has_thread(scope, state->thread) &&
            (state->deadlock || !in_deadlock) &&
            (!best || (best->system_call && !state->system_call)))
            best = state;
    struct call placed;
    bool found = best && query_call(db, best->call, call);
    /* The innermost are the C library's, which say less than the wait does. */
    for (int64_t id = found ? call->id : 0; id && query_call(db, id, &placed); id = placed.parent)
        if (query_frame(db, id).at)
            return *call = placed, true;
    return found;
}

bool ending_frame(struct db *db, const struct scope *scope, struct call *call)
{
    death_list deaths = {0};
    deaths_find(db, &deaths);
    const struct death *death = deaths.items, *end = death + deaths.count;
    while (death < end &&
           !(death->call && scope_has_thread(scope, db_lane(db, death->lane)->thread)))
        death++;
    bool found = (death == end || death->kind > DEATH_CRASH) && looked_frame(db, scope, true, call);
    found = found ||
            ((death == end || death->kind > DEATH_OF_PROGRAM) && fatal_raiser(db, scope, call));
    found = found || (death < end && query_call(db, death->call, call));
    deaths_free(&deaths);
    return found;
}
