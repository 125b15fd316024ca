#include "analysis/diff/walk.h"

#include "analysis/diff/system.h"
#include "base/heap.h"
#include "query/scan.h"
#include "query/system.h"
#include "values/stored.h"

const char *const difference_kind_names[] = {"call",   "argument", "return",   "exception", "line",
                                             "output", "system",   "variable", NULL};

/* A walk, and the difference at which it waits for its turn. */
struct pending_walk {
    struct walk walk;
    struct difference next;
};

struct diff {
    struct diff_options options;
    struct noise noise;
    struct comparison comparison;
    ARRAY(struct pending_walk) pending_walks;
    size_t started;
    struct pending_walk *taken; /* goes on only when another difference is asked for */
    struct heap turns;
    struct system_differences system;
    size_t outcomes_told, one_sided_told;
    struct system_row row;
    bool has_system, told_exit, has_differed;
    const char *uncompared;
};

const char *diff_obstacle(struct db *db)
{
    const struct summary *summary = db_summary(db);
    return summary->calls == UNKNOWN               ? "holds samples, not single calls"
           : summary->calls && !summary->call_rows ? "holds totals, not single calls"
                                                   : NULL;
}

static void prepare_inputs(struct diff *diff, struct db *const dbs[SIDES])
{
    int with_values = 0, with_hits = 0, with_changes = 0, with_system = 0, threaded = 0;
    for (int side = 0; side < SIDES; side++) {
        with_values += query_has_values(dbs[side]);
        with_hits += db_summary(dbs[side])->hits > 0;
        with_changes += db_summary(dbs[side])->changes > 0;
        with_system += db_summary(dbs[side])->system_events > 0;
        threaded += db_summary(dbs[side])->threads.count > 1;
    }
    if (query_has_arguments(dbs[LEFT]) != query_has_arguments(dbs[RIGHT]))
        with_values = 1;
    noise_learn(&diff->noise, dbs[LEFT], dbs[RIGHT]);
    diff->uncompared = with_values == 1    ? "values"
                       : with_hits == 1    ? "lines"
                       : with_changes == 1 ? "variables"
                       : with_system == 1  ? "system events"
                                           : NULL;
    diff->has_system = with_system == SIDES && !(diff->options.left_out & 1U << DIFFERENCE_SYSTEM);
    /* Threads that print at once leave each other's line ends behind as blank lines. */
    for (int side = 0; side < SIDES; side++)
        diff->comparison.inputs[side] = (struct diff_input){
            .db = dbs[side],
            .filter = {.noise = &diff->noise},
            .ignored = diff->options.passed_over,
            .with_values = with_values == SIDES,
            .with_hits = with_hits == SIDES,
            .with_changes =
                with_changes == SIDES && !(diff->options.left_out & 1U << DIFFERENCE_VARIABLE),
            .with_blank_lines = !threaded,
            .sources = {.db = dbs[side]}};
}

struct diff *diff_open(struct db *left, struct db *right, const struct diff_options *options)
{
    struct diff *diff = xcalloc(1, sizeof *diff);
    struct comparison *comparison = &diff->comparison;
    diff->options = *options;
    comparison->options = &diff->options;
    diff->noise = (struct noise){.is_off = options->is_exact, .extra = options->ignored};
    prepare_inputs(diff, (struct db *[]){left, right});
    struct call calls[SIDES];
    if (options->calls[LEFT]) {
        diff->told_exit = true;
        if (query_call(left, options->calls[LEFT], &calls[LEFT]) &&
            query_call(right, options->calls[RIGHT], &calls[RIGHT]))
            walk_calls(&ARRAY_ADD(diff->pending_walks)->walk, comparison, calls);
        return diff;
    }
    match_threads(comparison->inputs, &comparison->matching);
    for (size_t i = 0; i < comparison->matching.pairs.count; i++)
        walk_lanes(&ARRAY_ADD(diff->pending_walks)->walk, comparison,
                   comparison->matching.pairs.items[i]);
    return diff;
}

const char *diff_uncompared(const struct diff *diff)
{
    return diff->uncompared;
}

struct overlooked diff_overlooked(const struct diff *diff)
{
    return diff->comparison.overlooked;
}

static int64_t time_of_event(struct diff_input *input, const struct difference_side *side,
                             const struct diff_event *event, bool at_end)
{
    struct call call = {0};
    struct hit hit = {0};
    struct change change;
    if (event->kind == DIFF_EVENT_CHANGE)
        return query_change(input->db, event->id, &change) ? change.time : 0;
    if (event->kind == DIFF_EVENT_OUTPUT)
        printed_text(input, side->lane, side->within, event->id, &hit.time);
    else if (event->kind == DIFF_EVENT_LINE)
        query_hit(input->db, event->id, &hit);
    else if (query_call(input->db, event->id, &call))
        return at_end ? call.end : call.start;
    return hit.time;
}

/* A run that did nothing there is placed just after the last thing that it did do. */
static int64_t time_of_side(struct diff_input *input, const struct difference_side *side,
                            bool at_end)
{
    struct call within;
    if (side->event.kind)
        return time_of_event(input, side, &side->event, at_end);
    if (side->same.kind)
        return time_of_event(input, side, &side->same, true);
    if (query_call(input->db, side->within, &within))
        return within.start;
    return side->lane ? db_lane(input->db, side->lane)->start : 0;
}

static bool is_below(struct db *db, int64_t id, const char *glob)
{
    for (struct call call = {.parent = id}; query_call(db, call.parent, &call);)
        if (name_matches(glob, db_function(db, call.function)->name))
            return true;
    return false;
}

static bool is_in_scope(struct comparison *comparison, const struct difference *difference)
{
    const struct scope *scope = comparison->options->scope;
    const struct difference_side *sides = difference->sides;
    struct diff_input *inputs = comparison->inputs;
    if (!scope)
        return true;
    return difference_time(difference) >= scope->from &&
           scope_has_call(inputs[LEFT].db, scope, difference_call(&sides[LEFT])) &&
           difference_time(difference) < scope->until &&
           (!scope->threads ||
            (sides[LEFT].lane &&
             scope->threads[db_lane(inputs[LEFT].db, sides[LEFT].lane)->thread])) &&
           (!scope->function ||
            is_below(inputs[LEFT].db, difference_call(&sides[LEFT]), scope->function) ||
            is_below(inputs[RIGHT].db, difference_call(&sides[RIGHT]), scope->function));
}

bool place_difference(struct comparison *comparison, struct difference *difference)
{
    bool at_end = difference->kind == DIFFERENCE_RETURN || difference->kind == DIFFERENCE_EXCEPTION;
    for (int side = 0; side < SIDES; side++)
        difference->sides[side].time =
            time_of_side(&comparison->inputs[side], &difference->sides[side], at_end);
    return is_in_scope(comparison, difference);
}

static void advance(struct diff *diff, struct pending_walk *pending_walk)
{
    struct difference *next = &pending_walk->next;
    while (walk_next(&pending_walk->walk, &diff->comparison, next)) {
        if (diff->options.left_out & 1U << next->kind)
            continue;
        if (place_difference(&diff->comparison, next)) {
            heap_push(&diff->turns, difference_time(next),
                      pending_walk - diff->pending_walks.items);
            return;
        }
    }
    walk_free(&pending_walk->walk);
}

static bool compare_exits(struct diff *diff, struct difference *difference)
{
    const char *statuses[SIDES];
    *difference = (struct difference){.kind = DIFFERENCE_RETURN};
    for (int side = 0; side < SIDES; side++) {
        statuses[side] = db_property(diff->comparison.inputs[side].db, "exit");
        difference->sides[side].time = db_summary(diff->comparison.inputs[side].db)->duration;
    }
    diff->told_exit = true;
    return statuses[LEFT] && statuses[RIGHT] && strcmp(statuses[LEFT], statuses[RIGHT]) &&
           !(diff->options.left_out & 1U << DIFFERENCE_RETURN) &&
           is_in_scope(&diff->comparison, difference);
}

/* NULL after the last. */
static const struct difference *next_in_scope(struct diff *diff, const struct difference_list *list,
                                              size_t *told)
{
    while (*told < list->count && !is_in_scope(&diff->comparison, &list->items[*told]))
        ++*told;
    return *told < list->count ? &list->items[*told] : NULL;
}

/* Like runs differ in what they ask for as well, so that is told last, and only where it may
 * explain another difference or was asked for. */
static bool take_one_sided(struct diff *diff, struct difference *difference)
{
    const struct difference *next =
        next_in_scope(diff, &diff->system.one_sided, &diff->one_sided_told);
    if (!next || !(diff->has_differed || diff->options.is_exact ||
                   diff->options.left_out >> DIFFERENCE_CALL & 1))
        return false;
    *difference = *next;
    diff->one_sided_told++;
    return true;
}

/* A run that did nothing at a difference has only an earlier time for it. */
static bool precedes(const struct difference *outcome, const struct difference *other)
{
    int side = difference_subject(other);
    return outcome->sides[side].time <= other->sides[side].time;
}

static bool take_next(struct diff *diff, struct difference *difference)
{
    const struct difference *outcome =
        next_in_scope(diff, &diff->system.outcomes, &diff->outcomes_told);
    if (outcome && (!diff->turns.count ||
                    precedes(outcome, &diff->pending_walks.items[diff->turns.items->value].next))) {
        *difference = *outcome;
        diff->outcomes_told++;
        return true;
    }
    if (!diff->turns.count)
        return (!diff->told_exit && compare_exits(diff, difference)) ||
               take_one_sided(diff, difference);
    diff->taken = &diff->pending_walks.items[heap_pop(&diff->turns).value];
    *difference = diff->taken->next;
    return true;
}

bool diff_next(struct diff *diff, struct difference *difference)
{
    struct diff_input *inputs = diff->comparison.inputs;
    if (diff->has_system)
        compare_system_events(inputs, diff->options.calls, &diff->system);
    diff->has_system = false;
    while (diff->started < diff->pending_walks.count)
        advance(diff, &diff->pending_walks.items[diff->started++]);
    if (diff->taken)
        advance(diff, diff->taken);
    diff->taken = NULL;
    if (db_error(inputs[LEFT].db) || db_error(inputs[RIGHT].db) || !take_next(diff, difference))
        return false;
    return diff->has_differed = true;
}

int diff_progress(const struct diff *diff)
{
    const struct diff_input *input = &diff->comparison.inputs[LEFT];
    return (int)MIN(input->calls_read * 100 / MAX(db_summary(input->db)->call_rows, 1), 99);
}

void diff_close(struct diff *diff)
{
    if (!diff)
        return;
    for (size_t i = 0; i < diff->pending_walks.count; i++)
        walk_free(&diff->pending_walks.items[i].walk);
    for (int side = 0; side < SIDES; side++) {
        diff_input_free(&diff->comparison.inputs[side]);
        values_free(&diff->comparison.values[side]);
        buffer_free(&diff->comparison.texts[side]);
        free(diff->comparison.changes[side].items);
    }
    matching_free(&diff->comparison.matching);
    noise_free(&diff->noise);
    free(diff->pending_walks.items);
    free(diff->turns.items);
    free(diff->system.outcomes.items);
    free(diff->system.one_sided.items);
    system_row_free(&diff->row);
    free(diff);
}

void diff_add_event(struct diff *diff, int side, const struct difference_side *place,
                    const struct diff_event *event, struct buffer *out)
{
    struct diff_input *input = &diff->comparison.inputs[side];
    const struct system_event *asked = &diff->row.event;
    struct hit hit;
    struct call call;
    if (event->kind == DIFF_EVENT_OUTPUT)
        buffer_add(out, printed_text(input, place->lane, place->within, event->id, &hit.time));
    else if (event->kind == DIFF_EVENT_LINE && query_hit(input->db, event->id, &hit))
        add_source_place(out, &input->sources, hit.file, hit.line);
    else if (event->kind == DIFF_EVENT_SYSTEM &&
             query_system_event(input->db, event->id, &diff->row))
        buffer_printf(out, "%.*s: %.*s", TEXT_ARGS(asked->error.size ? asked->error : TEXT("ok")),
                      TEXT_ARGS(asked->target));
    else if (event->kind == DIFF_EVENT_CALL && query_call(input->db, event->id, &call))
        buffer_add(out, text_of(db_function(input->db, call.function)->name));
}

static bool never_returned(struct diff *diff, const struct difference *difference, int side)
{
    struct call call;
    return query_call(diff->comparison.inputs[side].db, difference->sides[side].event.id, &call) &&
           call.flags & CALL_UNFINISHED;
}

static void describe_ending(struct diff *diff, const struct difference *difference, int side,
                            struct buffer *json)
{
    const struct values *values = &diff->comparison.values[side];
    struct call call = {0};
    query_call(diff->comparison.inputs[side].db, difference->sides[side].event.id, &call);
    if (difference->kind == DIFFERENCE_RETURN && never_returned(diff, difference, side))
        json_add_string(json, TEXT("(never returned)"));
    else if (difference->kind == DIFFERENCE_RETURN && !values->result.size &&
             never_returned(diff, difference, !side))
        json_add_string(json, TEXT("(returned)"));
    else if (difference->kind == DIFFERENCE_RETURN)
        buffer_add(json, buffer_text(&values->result));
    else if (call.flags & CALL_THREW)
        json_add_string(json, values->exception.size ? buffer_text(&values->exception)
                                                     : TEXT("an exception"));
}

static void describe_side(struct diff *diff, const struct difference *difference, int side,
                          struct difference_text *text)
{
    struct comparison *comparison = &diff->comparison;
    const struct difference_side *place = &difference->sides[side];
    struct buffer *json = &text->values[side], *scratch = &comparison->texts[side];
    struct argument_pair pair;
    json->size = scratch->size = 0;
    if (difference->kind == DIFFERENCE_RETURN && !place->event.kind) {
        buffer_set(&text->name, TEXT("exit status"));
        value_add(json, text_of(db_property(comparison->inputs[side].db, "exit")));
    } else if (difference->kind == DIFFERENCE_RETURN || difference->kind == DIFFERENCE_EXCEPTION) {
        describe_ending(diff, difference, side, json);
    } else if (difference->kind == DIFFERENCE_ARGUMENT) {
        if (argument_pair(comparison, difference->argument, &pair)) {
            buffer_set(&text->name, json_unescape(pair.name, scratch));
            buffer_add(json, pair.values[side]);
        }
    } else if (difference->kind == DIFFERENCE_VARIABLE) {
        struct diff_input *input = &comparison->inputs[side];
        struct change change = {0};
        query_change(input->db, place->event.id, &change);
        query_change_texts(input->db, &change, &input->change);
        buffer_set(&text->name, buffer_text(&input->change.label));
        buffer_add(json, buffer_text(&input->change.json));
    } else if (place->event.kind) {
        diff_add_event(diff, side, place, &place->event, scratch);
        json_add_string(json, buffer_text(scratch));
        if (place->event.kind == DIFF_EVENT_SYSTEM)
            buffer_set(&text->name, diff->row.event.operation);
        if (place->event.kind == DIFF_EVENT_OUTPUT)
            buffer_set(&text->name,
                       text_of(db_stream(comparison->inputs[side].db, place->event.what)));
    }
}

void diff_describe(struct diff *diff, const struct difference *difference,
                   struct difference_text *text)
{
    const struct difference_side *sides = difference->sides;
    int subject = difference_subject(difference);
    struct db *db = diff->comparison.inputs[subject].db;
    struct call call;
    text->function = query_call(db, difference_call(&sides[subject]), &call)
                         ? db_function(db, call.function)->name
                         : NULL;
    text->name.size = 0;
    read_value_pair(&diff->comparison, difference_call(&sides[LEFT]),
                    difference_call(&sides[RIGHT]));
    for (int side = 0; side < SIDES; side++)
        describe_side(diff, difference, side, text);
}

void difference_text_free(struct difference_text *text)
{
    buffer_free(&text->name);
    buffer_free(&text->values[LEFT]);
    buffer_free(&text->values[RIGHT]);
}
