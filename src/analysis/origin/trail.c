/* Turns each lead into a step, and goes on to the next. */

#include "analysis/origin/trail.h"

#include "analysis/words.h"
#include "query/roles.h"

enum {
    MOST_STEPS = 2000,
    MOST_DETOURS = 5
};

const char *origin_kind_name(enum origin_kind kind)
{
    static const char *const names[] = {"printed", "read",     "copied",   "argument",
                                        "passed",  "returned", "computed", "built",
                                        "literal", "untraced", "unknown"};
    return names[kind];
}

struct origin_step step_in(const struct execution *execution, int64_t time)
{
    return (struct origin_step){.time = time,
                                .call = execution->call.id,
                                .hit = execution->first.id,
                                .lane = execution->call.lane,
                                .file = execution->file,
                                .line = execution->line,
                                .source = execution->statement->text};
}

static struct origin_step step_at_definition(struct inquiry *inquiry, const struct call *call,
                                             int64_t time)
{
    const struct function *function = db_function(inquiry->db, call->function);
    const struct statement *definition = head_of(inquiry, function);
    return (struct origin_step){.time = time,
                                .call = call->id,
                                .lane = call->lane,
                                .file = function->file,
                                .line = definition->first_line,
                                .source = strcmp(function->name, "<module>") ? definition->text
                                                                             : TEXT("")};
}

static struct text with_route(struct inquiry *inquiry, struct text name, const struct lead *lead)
{
    return arena_format(&inquiry->arena, "%.*s%s", TEXT_ARGS(name),
                        route_text(&inquiry->arena, lead->wanted.route).data);
}

/* The wanted value or, if that lies somewhere inside, what holds it. */
static struct text value_shown(struct inquiry *inquiry, struct held held, const struct lead *lead)
{
    for (size_t i = 0; i < lead->wanted.route.count; i++)
        held = held_part(inquiry, held, lead->wanted.route.keys[i]);
    return held.value.spelling.data ? held_spelling(inquiry, &held) : lead->wanted.value;
}

static struct verdict unknown(struct text note)
{
    return (struct verdict){.ending = ORIGIN_UNKNOWN, .note = note};
}

static struct verdict take_argument(struct inquiry *inquiry, const struct lead *lead,
                                    const struct call *call, struct text name,
                                    struct origin_step *step)
{
    struct text value = step->value;
    *step = step_at_definition(inquiry, call, call->start);
    step->kind = ORIGIN_ARGUMENT;
    step->name = with_route(inquiry, name, lead);
    step->value = value;
    return (struct verdict){.next = {LEAD_PASSED, call->id, name, .wanted = lead->wanted,
                                     .is_unseen = lead->is_unseen}};
}

static struct verdict take_change(struct inquiry *inquiry, const struct lead *lead,
                                  struct origin_step *step)
{
    struct change change;
    struct change_texts texts = {0};
    struct call call;
    if (!query_change(inquiry->db, lead->id, &change))
        return unknown(NO_TEXT);
    query_change_texts(inquiry->db, &change, &texts);
    struct text label = arena_copy(&inquiry->arena, buffer_text(&texts.label));
    change_texts_free(&texts);
    struct text value = step->value =
        value_shown(inquiry, held_of_change(inquiry, &change, point_after(&change)), lead);
    if (change.flags & CHANGE_ARGUMENT && query_call(inquiry->db, change.call, &call))
        return take_argument(inquiry, lead, &call, label, step);
    const struct execution *execution = execution_of_change(inquiry, &change);
    *step = step_in(execution, change.time);
    step->kind = ORIGIN_COPIED;
    step->name = with_route(inquiry, label, lead);
    step->value = value;
    if (change.flags & CHANGE_SEEN)
        return (struct verdict){
            lead_to_namesake(inquiry, NULL, lead->wanted, point_before(&change), change.lane),
            ORIGIN_UNTRACED, .note = TEXT("it was first seen here; what set it was not traced")};
    if (execution->statement->text.size)
        return follow_change(execution, &change, lead->wanted);
    struct verdict verdict = unknown(TEXT("the trace does not have the source of this line"));
    verdict.next = lead_among_calls(inquiry, &execution->call, change.after_call, lead->wanted);
    return verdict;
}

static struct verdict take_block(struct inquiry *inquiry, const struct lead *lead,
                                 struct origin_step *step)
{
    struct hit hit;
    if (!query_hit(inquiry->db, lead->id, &hit))
        return unknown(NO_TEXT);
    const struct execution *execution = execution_of_hit(inquiry, &hit);
    *step = step_in(execution, hit.time);
    step->kind = ORIGIN_RETURNED;
    step->name = with_route(inquiry, TEXT("block"), lead);
    step->value = lead->wanted.value;
    const struct node *value = last_value(execution->statement->root);
    return follow_node(execution, value->kind == NODE_RETURN ? value->first : value, lead->wanted);
}

/* The trail ends in a call of which only the arguments and the results are known. */
static struct verdict ends_in_call(struct inquiry *inquiry, const struct call *call, int64_t last,
                                   struct origin_step *step)
{
    bool is_own = query_role(inquiry->db, call) < ROLE_PACKAGE;
    struct text name = short_name(db_function(inquiry->db, call->function)->name);
    list_call_values(step, inquiry, call, last);
    return (struct verdict){
        .ending = is_own ? ORIGIN_COMPUTED : ORIGIN_UNTRACED,
        .is_guess = is_own,
        .note = arena_format(&inquiry->arena,
                             is_own ? "somewhere in %.*s, whose variables were not recorded"
                                    : "it came out of %.*s, whose lines were not traced",
                             TEXT_ARGS(name))};
}

static struct verdict take_result(struct inquiry *inquiry, const struct lead *lead,
                                  const struct call *call, struct origin_step *step)
{
    const struct execution *execution = execution_of_return(inquiry, call);
    struct verdict verdict = {0};
    bool has_source = execution->has_variables;
    if (has_source)
        verdict = follow_result(&execution, lead->wanted);
    *step = execution->file ? step_in(execution, call->end)
                            : step_at_definition(inquiry, call, call->end);
    step->kind = ORIGIN_RETURNED;
    step->name = with_route(inquiry, TEXT("return"), lead);
    step->value = value_shown(inquiry, held_of_result(inquiry, call), lead);
    if (has_source)
        return verdict;
    int64_t last = call->id + call->descendants;
    verdict.next = lead_among_calls(inquiry, call, last, lead->wanted);
    return verdict.next.kind ? verdict : ends_in_call(inquiry, call, last, step);
}

/* The nearest that is not a built-in, such as Ruby's each. */
static bool find_caller(struct inquiry *inquiry, const struct call *call, struct call *caller)
{
    struct db *db = inquiry->db;
    bool has_caller = query_call(db, call->parent, caller);
    while (has_caller && db_summary(db)->changes && is_builtin(inquiry, caller) &&
           query_call(db, caller->parent, caller))
        continue;
    return has_caller;
}

static struct verdict take_passed(struct inquiry *inquiry, const struct lead *lead,
                                  const struct call *callee, struct origin_step *step)
{
    struct call caller = {.lane = callee->lane};
    bool has_caller = find_caller(inquiry, callee, &caller);
    const struct execution *execution = execution_of_call(inquiry, &caller, callee);
    struct text value = step->value.data ? step->value : lead->wanted.value,
                written = with_route(inquiry, lead->name, lead);
    struct verdict verdict = {0};
    bool is_direct = execution->has_variables && is_call_of(execution, callee);
    bool is_found = is_direct && follow_argument(execution, callee, lead->name, lead->wanted,
                                                 &written, &verdict);
    const struct execution *earlier =
        is_found ? NULL
                 : follow_deferred(inquiry, callee, lead->name, lead->wanted, &written, &verdict);
    is_found = is_found || earlier ||
               (!is_direct && execution->has_variables &&
                follow_argument(execution, callee, lead->name, lead->wanted, &written, &verdict));
    *step = earlier                          ? step_in(earlier, earlier->start.time)
            : execution->file || !has_caller ? step_in(execution, callee->start)
                                             : step_at_definition(inquiry, &caller, callee->start);
    step->is_guess = earlier;
    step->kind = ORIGIN_PASSED;
    step->name = written;
    step->value = value;
    if (is_found)
        return verdict;
    verdict.next = lead_among_calls(inquiry, &caller, callee->id - 1, lead->wanted);
    if (verdict.next.kind || follow_likest(execution, execution->statement->root,
                                           anywhere_inside(lead->wanted), LIKE_UNKNOWN, &verdict))
        return verdict;
    verdict.next = lead_among_earlier(inquiry, &caller, callee->id - 1, lead->wanted);
    if (!verdict.next.kind && db_summary(inquiry->db)->changes)
        verdict.next = lead_to_namesake(inquiry, NULL, lead->wanted, execution->end, callee->lane);
    if (verdict.next.kind)
        return verdict;
    if (has_caller && !execution->has_variables &&
        (!db_summary(inquiry->db)->changes || query_role(inquiry->db, &caller) < ROLE_PACKAGE))
        return ends_in_call(inquiry, &caller, callee->id - 1, step);
    verdict = ends_with(execution, execution->has_variables ? execution->statement->root : NULL,
                        ORIGIN_UNTRACED);
    verdict.note = TEXT("it was passed by code that was not traced");
    return verdict;
}

/* `step` comes with the value of the step before. */
static struct verdict take(struct inquiry *inquiry, const struct lead *lead,
                           struct origin_step *step)
{
    struct call call;
    if (lead->kind == LEAD_CHANGE)
        return take_change(inquiry, lead, step);
    if (lead->kind == LEAD_BLOCK)
        return take_block(inquiry, lead, step);
    if (!query_call(inquiry->db, lead->id, &call))
        return unknown(NO_TEXT);
    if (lead->kind == LEAD_RESULT)
        return take_result(inquiry, lead, &call, step);
    if (lead->kind == LEAD_PASSED)
        return take_passed(inquiry, lead, &call, step);
    step->value = value_shown(
        inquiry, (struct held){.value = {.spelling = argument_named(inquiry, call.id, lead->name)}},
        lead);
    return take_argument(inquiry, lead, &call, lead->name, step);
}

static void add_step(struct inquiry *inquiry, struct origin_step step,
                     const struct verdict *verdict, const struct wanted *wanted,
                     struct trail *trail)
{
    if (!verdict->next.kind) {
        step.kind = verdict->ending;
        step.note = verdict->note;
        step.is_guess |= verdict->is_guess;
        if (verdict->made)
            list_reads(&step, verdict->execution, verdict->made);
        if (wanted && list_contents(&step, inquiry, wanted) && step.kind <= ORIGIN_LITERAL)
            step.kind = ORIGIN_BUILT;
    }
    *ARRAY_ADD(*trail) = step;
}

/* The last step that showed the value. Those after it followed only its container. */
struct sighting {
    size_t count; /* of the steps up to it */
    struct lead lead;
};

/* The container came from where the value did not, so an equal one is sought from that step. */
static struct lead lead_from_sighting(struct inquiry *inquiry, const struct lead *lead)
{
    struct db *db = inquiry->db;
    struct change change;
    struct call call;
    if (lead->kind == LEAD_CHANGE && query_change(db, lead->id, &change))
        return lead_to_namesake(inquiry, NULL, lead->wanted, point_before(&change), change.lane);
    if (lead->kind < LEAD_RESULT || !query_call(db, lead->id, &call))
        return (struct lead){0};
    struct point point =
        lead->kind == LEAD_RESULT ? point_at_return(db, &call) : point_at_call(db, &call);
    return lead_to_namesake(inquiry, NULL, lead->wanted, point, call.lane);
}

static uint64_t lead_hash(const struct lead *lead)
{
    return text_hash(lead->name) + (uint64_t)lead->id * 8 + lead->kind;
}

void add_trail(struct inquiry *inquiry, struct lead lead, struct trail *trail)
{
    struct map taken = {0};
    struct origin_step step = {0};
    struct sighting last = {0};
    for (int steps = 1, detours = 0; lead.kind && !db_error(inquiry->db); steps++) {
        step = (struct origin_step){.value = step.value};
        struct verdict verdict = take(inquiry, &lead, &step);
        *map_at(&taken, lead_hash(&lead)) = true;
        if (map_get(&taken, lead_hash(&verdict.next)))
            verdict = unknown(TEXT("equal values lead in a circle from here"));
        else if (verdict.next.kind && steps >= MOST_STEPS)
            verdict = unknown(TEXT("the trail goes on; ask about this value to see more"));
        step.is_guess |= lead.is_guess;
        if (!lead.is_unseen)
            last = (struct sighting){trail->count + 1, lead};
        if (verdict.is_astray && !verdict.next.kind && detours++ < MOST_DETOURS)
            verdict.next = lead_from_sighting(inquiry, &last.lead);
        if (verdict.via) {
            *ARRAY_ADD(*trail) = step;
            struct origin_step passed = step_in(verdict.via, verdict.via->start.time);
            passed.kind = ORIGIN_PASSED;
            passed.name = step.name;
            passed.value = step.value;
            step = passed;
        }
        add_step(inquiry, step, &verdict, &lead.wanted, trail);
        if (verdict.is_astray && verdict.next.kind)
            trail->count = last.count;
        lead = verdict.next;
    }
    map_free(&taken);
}

void add_trail_from(struct inquiry *inquiry, struct origin_step step, struct verdict verdict,
                    struct trail *trail)
{
    add_step(inquiry, step, &verdict, NULL, trail);
    add_trail(inquiry, verdict.next, trail);
}
