/* Finds the raise behind a failed run, among the calls that ended by an exception. The outermost of
 * the run's own is the one that ended it. From there the exception is followed inwards, and across
 * to the task or thread that it was handed over from. */
#include "analysis/runs.h"
#include "analysis/step/ending.h"
#include "analysis/words.h"
#include "probes/abi/filter.h"
#include "query/roles.h"
#include "query/values.h"

enum {
    MOST_HANDOVERS = 32,
    NEAREST_CALLS = 50, /* between a task's failure and the waking of what awaits it */
    SAMPLED_CALLS = 200
};

/* Runners make a failed run with these when code that is in no test has raised. */
#define REPORTERS                                                             \
    "RSpec::Core::Example#fail_with_exception\n_pytest.nodes.*repr_failure\n" \
    "unittest.suite.*_createClassOrModuleLevelException\nNUnit.*.SkipChildren"
/* These take an exception that a test expects: as the caller, or at the end of a `with`. */
#define EXPECTERS                                                                               \
    "RSpec::Expectations::*Target#to\n*#assert_raise*\n*#must_raise\nunittest.*assertRaises*\n" \
    "_pytest.*.raises"
#define EXPECTER_ENDS "unittest.case.*__exit__\n_pytest.*Raises*.__exit__"

static bool is_named(struct db *db, const struct call *call, const char *patterns)
{
    return name_matches(patterns, db_function(db, call->function)->name);
}

/* One resumption of a coroutine. */
static bool is_step(struct db *db, const struct call *call)
{
    return text_ends(text_of(db_function(db, call->function)->name), TEXT(RUNNING_SUFFIX));
}

static bool was_expected(struct db *db, struct call call)
{
    for (struct call other; call.flags & CALL_THREW && query_call(db, call.parent, &other);
         call = other) {
        struct call next;
        if ((!(other.flags & CALL_THREW) && is_named(db, &other, EXPECTERS)) ||
            (query_next_sibling(db, &call, &next) && !(next.flags & CALL_THREW) &&
             is_named(db, &next, EXPECTER_ENDS) &&
             !is_named(db, &call, "unittest.case.*assert*\nunittest.case.*fail")))
            return true;
    }
    return false;
}

/* What a test caught on purpose lies deeper than what ended it, and so the outermost is best. */
static bool outranks(struct db *db, const struct call *call, const struct call *other)
{
    bool is_own = query_role(db, call) == ROLE_OWN;
    if (is_own != (query_role(db, other) == ROLE_OWN))
        return is_own;
    return call->depth != other->depth ? call->depth < other->depth : call->end > other->end;
}

static bool find_inside(struct db *db, const struct run *run, struct call *best)
{
    struct call_list throwers = {0};
    *best = (struct call){0};
    query_throwers_of_run(db, run, &throwers);
    for (size_t i = 0; i < throwers.count; i++)
        if ((!best->id || outranks(db, &throwers.items[i], best)) &&
            !was_expected(db, throwers.items[i]))
            *best = throwers.items[i];
    free(throwers.items);
    return best->id;
}

static bool find_before(struct db *db, const struct run *run, const struct call *root,
                        struct call *last)
{
    struct call_list throwers = {0};
    query_throwers_between(db, INT64_MIN, run->start, &throwers);
    for (size_t i = 0; i < throwers.count; i++)
        if (throwers.items[i].lane == root->lane && throwers.items[i].end >= last->end)
            *last = throwers.items[i];
    free(throwers.items);
    return last->id;
}

/* When what a task awaits has failed, Python resumes its coroutines from the innermost outwards.
 * Their steps then come before that of the run's root, and not inside it. */
static void find_thrown_into(struct db *db, const struct run *run, const struct call_list *throwers,
                             struct call *best)
{
    int64_t latest = INT64_MIN;
    for (size_t i = 0; i < throwers->count; i++) {
        const struct call *step = &throwers->items[i];
        struct call next;
        if (step->end > latest && is_step(db, step) && query_role(db, step) == ROLE_OWN &&
            query_next_sibling(db, step, &next) && query_run_of_call(db, next.id) == run->id &&
            !query_run_of_call(db, step->id)) {
            *best = *step;
            latest = step->end;
        }
    }
}

/* Whether the exception left the program's code there, for a library to take elsewhere. */
static bool could_hand_over(struct db *db, const struct run *run, const struct call *giver,
                            const struct call *taker)
{
    struct call parent;
    if (giver->end > taker->end || db_lane(db, giver->lane)->kind != LANE_MAIN ||
        (giver->lane == taker->lane &&
         (giver->id >= taker->id || (giver->depth && !is_step(db, giver)))) ||
        query_role(db, giver) != ROLE_OWN ||
        (query_call(db, giver->parent, &parent) && query_role(db, &parent) == ROLE_OWN))
        return false;
    int64_t other = query_run_of_call(db, giver->id);
    return !other || other == run->id;
}

/* Before Python 3.12, what a task raised is not always known. */
static void read_exception(struct db *db, struct call call, struct values *values)
{
    query_values(db, call.id, values);
    if (!values->exception.size) {
        descend_to_raiser(db, &call);
        query_values(db, call.id, values);
    }
}

/* An await, or a library's call such as Future.result, raises again what a task or thread did. */
static bool follow_handover(struct db *db, const struct run *run, const struct call_list *throwers,
                            struct call *call)
{
    if (query_role(db, call) == ROLE_OWN && !is_step(db, call))
        return false;
    struct values taken = {0}, given = {0};
    struct call best = {0};
    query_values(db, call->id, &taken);
    for (size_t i = 0; i < throwers->count; i++) {
        const struct call *giver = &throwers->items[i];
        if ((best.id && giver->end <= best.end) || !could_hand_over(db, run, giver, call))
            continue;
        read_exception(db, *giver, &given);
        /* The text of a group has that of its members. */
        if (taken.exception.size
                ? given.exception.size &&
                      text_find(buffer_text(&taken.exception), buffer_text(&given.exception))
                : giver->lane == call->lane && call->id - giver->id <= NEAREST_CALLS)
            best = *giver;
    }
    values_free(&taken);
    values_free(&given);
    *call = best.id ? best : *call;
    return best.id;
}

/* The directory of the installed package that the call's code is in; empty if there is none. */
static struct text package_of(struct db *db, const struct call *call)
{
    const char *file = db_function(db, call->function)->file, *end;
    if (!file)
        return NO_TEXT;
    if (gem_of_path(file, &end))
        return text_between(file, end);
    const char *name = strstr(file, "-packages/");
    return name ? text_between(file, strchrnul(name + strlen("-packages/"), '/')) : NO_TEXT;
}

/* An installed package is under test, or was included, if the calls within it are traced. */
static bool is_open(struct db *db, const struct call *call)
{
    struct text package = package_of(db, call);
    struct call other;
    if (!package.size)
        return query_role(db, call) == ROLE_OWN;
    bool is = query_call(db, call->parent, &other) && text_equal(package_of(db, &other), package);
    for (int64_t i = 1; !is && i <= MIN(call->descendants, SAMPLED_CALLS); i++)
        is = query_call(db, call->id + i, &other) && other.parent == call->id &&
             text_equal(package_of(db, &other), package);
    return is;
}

static bool find_raiser(struct db *db, const struct run *run, struct call *call)
{
    struct call root, best = {0};
    struct call_list meanwhile = {0};
    if (!query_call(db, run->call, &root))
        return false;
    if (is_named(db, &root, REPORTERS)) {
        find_before(db, run, &root, &best);
    } else {
        if (db_summary(db)->lanes.count > 1)
            query_throwers_between(db, run->start, run->end, &meanwhile);
        if (!find_inside(db, run, &best) || query_role(db, &best) != ROLE_OWN)
            find_thrown_into(db, run, &meanwhile, &best);
    }
    if (best.id) {
        int depth, left = MOST_HANDOVERS;
        do {
            depth = best.depth;
            descend_to_raiser(db, &best);
        } while (left-- && follow_handover(db, run, &meanwhile, &best));
        while (best.depth > depth && !is_open(db, &best) && query_call(db, best.parent, &best))
            continue;
        *call = best;
    }
    free(meanwhile.items);
    return best.id;
}

bool run_raiser(struct db *db, int64_t id, struct call *call)
{
    struct run run = {0};
    bool found = text_equal(query_run_ending(db, id).outcome, TEXT("failed")) &&
                 query_run(db, id, &run) && find_raiser(db, &run, call);
    buffer_free(&run.name);
    return found;
}
