/* Where trails begin. */

#include "analysis/origin/trail.h"

#include "analysis/runs.h"
#include "analysis/step/ending.h"
#include "analysis/variables/builtins.h"
#include "base/words.h"
#include "query/output.h"
#include "query/roles.h"

enum {
    MOST_FRAMES = 100
};

static bool from_held(struct inquiry *inquiry, const struct held *held, struct trail *trail)
{
    trail->count = 0;
    add_trail(inquiry, lead_to(inquiry, held, (struct wanted){0}), trail);
    return trail->count;
}

bool origin_of_read(struct inquiry *inquiry, const struct origin_read *read, struct trail *trail)
{
    return from_held(inquiry, read->held, trail);
}

bool origin_of_change(struct inquiry *inquiry, const struct change *change, struct trail *trail)
{
    struct held held = held_of_change(inquiry, change, point_after(change));
    return from_held(inquiry, &held, trail);
}

static bool name_in_frame(struct inquiry *inquiry, struct standpoint standpoint, struct text name,
                          struct trail *trail)
{
    const struct execution *execution = execution_of_text(inquiry, standpoint, name);
    if (!is_reference(execution->statement->root))
        return false;
    struct held held = evaluate(execution, execution->statement->root);
    /* An item may be one of those that the spelling of its list leaves out. */
    return (held.value.spelling.data || held.is_cut) && from_held(inquiry, &held, trail);
}

bool origin_of_name(struct inquiry *inquiry, struct standpoint standpoint, struct text name,
                    struct trail *trail)
{
    struct call call = {.parent = standpoint.call};
    trail->count = 0;
    for (int i = 0; i < MOST_FRAMES && query_call(inquiry->db, call.parent, &call); i++)
        if (name_in_frame(inquiry, (struct standpoint){call.id, standpoint.point}, name, trail))
            return true;
    return name_in_frame(inquiry, (struct standpoint){0, standpoint.point}, name, trail);
}

/* A frame, as it stands while the value is being used. */
struct use {
    const struct execution *execution;
    int64_t last_call;
    struct origin_step step;
};

static struct use use_in(struct inquiry *inquiry, const struct call *frame,
                         const struct call *below, int64_t time)
{
    struct use use = {
        below ? execution_of_call(inquiry, frame, below) : execution_at(inquiry, frame, time),
        .last_call = below ? below->id - 1
                           : MIN(query_first_call_from(inquiry->db, frame->lane, time + 1) - 1,
                                 frame->id + frame->descendants)};
    use.step = step_in(use.execution, time);
    return use;
}

static bool is_written_in(const struct node *node, const struct wanted *wanted)
{
    FOR_EACH_CHILD (child, node)
        if (is_written_in(child, wanted))
            return true;
    return node->kind == NODE_TEXT && likeness_of(wanted, node->text, 0) >= LIKE_HOLDS;
}

/* As assertEqual is given what it compares, and a logger what it prints. */
static struct lead lead_to_passed(const struct execution *execution, struct wanted wanted)
{
    for (size_t i = execution->callee_count; i--;) {
        const struct call *callee = &execution->callees[i].call;
        struct lead lead = lead_among_calls(execution->inquiry, callee, callee->id, wanted);
        lead.kind = lead.kind ? LEAD_PASSED : LEAD_NONE;
        if (lead.kind && !is_listed(lead.name, "self"))
            return lead;
    }
    return (struct lead){0};
}

static bool find_in_use(const struct use *use, struct wanted wanted, struct verdict *verdict)
{
    const struct execution *execution = use->execution;
    const struct node *root = execution->statement->root;
    *verdict = (struct verdict){0};
    if (!execution->has_variables)
        verdict->next =
            lead_among_calls(execution->inquiry, &execution->call, use->last_call, wanted);
    if (verdict->next.kind || follow_likest(execution, root, wanted, LIKE_HOLDS, verdict))
        return true;
    *verdict = ends_with(execution, NULL, ORIGIN_LITERAL);
    if (is_written_in(root, &wanted))
        return true;
    verdict->next = lead_to_passed(execution, wanted);
    return verdict->next.kind;
}

/* Whether it puts the text together itself. In PowerShell any value may be output. */
static bool prints(const struct execution *execution, const struct node *node)
{
    FOR_EACH_CHILD (child, node)
        if (prints(execution, child))
            return true;
    return execution->statement->syntax->has_hyphens || is_printer(node_name(node));
}

/* No value that a frame read is like it. If it was printed, then the printing statement made it. */
static struct verdict made_in_use(const struct use *use, struct wanted wanted)
{
    const struct execution *execution = use->execution;
    struct verdict verdict = ends_with(execution, execution->statement->root, ORIGIN_COMPUTED);
    verdict.is_guess = true;
    if (execution->has_variables && !prints(execution, execution->statement->root)) {
        verdict = ends_with(execution, execution->statement->root, ORIGIN_UNTRACED);
        verdict.note = TEXT("code that was not traced printed it, and was not seen to be given it");
    } else if (execution->has_variables) {
        follow_likest(execution, execution->statement->root, wanted, LIKE_UNKNOWN, &verdict);
    } else {
        verdict.next =
            lead_among_earlier(execution->inquiry, &execution->call, use->last_call, wanted);
        verdict.ending = ORIGIN_UNKNOWN;
        verdict.note = TEXT("no recorded argument or result is like it");
    }
    return verdict;
}

/* Looks through the stack from the inside. A library's frames only pass on what they were given. */
static bool value_on_stack(struct inquiry *inquiry, int64_t id, int64_t time, struct text value,
                           enum origin_kind kind, struct trail *trail)
{
    struct db *db = inquiry->db;
    struct wanted wanted = {.is_inside = true, .is_printed = true, .value = value};
    struct call own = {0}, frame = {.parent = id}, below;
    struct use use = {0}, first = {0};
    struct verdict verdict;
    bool found = false;
    query_own_call(db, id, DEED_OUTPUT, &own);
    for (int i = 0;
         !found && i < MOST_FRAMES && (below = frame, query_call(db, frame.parent, &frame)); i++) {
        use = use_in(inquiry, &frame, i ? &below : NULL, time);
        if (frame.id > own.id && !use.execution->has_variables)
            continue;
        first = first.execution ? first : use;
        found = find_in_use(&use, wanted, &verdict);
        if (kind == ORIGIN_PRINTED && frame.id <= own.id && use.execution->has_variables)
            break;
    }
    if (!found && (kind != ORIGIN_PRINTED || !first.execution))
        return false;
    if (!found)
        verdict = made_in_use(&first, wanted);
    struct origin_step step = found && kind != ORIGIN_PRINTED ? use.step : first.step;
    step.kind = kind;
    step.name = kind == ORIGIN_PRINTED ? TEXT("output") : TEXT("");
    step.value = arena_copy(&inquiry->arena, value);
    trail->count = 0;
    add_trail_from(inquiry, step, verdict, trail);
    return true;
}

static bool value_in_variables(struct inquiry *inquiry, struct standpoint standpoint,
                               struct text value, struct trail *trail)
{
    struct variables variables = {0};
    struct wanted wanted = {.is_inside = true, .is_printed = true, .value = value};
    const struct variable *best = NULL;
    enum likeness most = LIKE_UNKNOWN;
    frame_variables(inquiry->db, standpoint.call, standpoint.point, &variables);
    for (size_t i = 0; i < variables.count; i++) {
        enum likeness likeness = likeness_of(&wanted, text_of(variables.items[i].value), 0);
        best = likeness > most ? &variables.items[i] : best;
        most = MAX(most, likeness);
    }
    trail->count = 0;
    if (best) {
        struct held held = held_of_change(inquiry, &best->change, standpoint.point);
        narrow(inquiry, &held, &wanted);
        held.is_guess = true;
        add_trail(inquiry, lead_to(inquiry, &held, wanted), trail);
    }
    variables_free(&variables);
    return trail->count;
}

bool origin_of_value(struct inquiry *inquiry, struct standpoint standpoint, struct text value,
                     struct trail *trail)
{
    value = arena_copy(&inquiry->arena, value);
    return value_on_stack(inquiry, standpoint.call, standpoint.point.time, value, ORIGIN_READ,
                          trail) ||
           value_in_variables(inquiry, standpoint, value, trail);
}

static bool value_of_call(struct inquiry *inquiry, const struct call *call, struct text value,
                          struct trail *trail)
{
    struct wanted wanted = {.is_inside = true, .is_printed = true, .value = value};
    struct held result = held_of_result(inquiry, call);
    struct lead lead = lead_among_calls(inquiry, call, call->id, wanted);
    enum likeness likeness = likeness_of(&wanted, result.value.spelling, 0);
    if (likeness == LIKE_SAME ||
        (likeness == LIKE_HOLDS && (!lead.kind || lead.wanted.is_inside))) {
        narrow(inquiry, &result, &wanted);
        lead = lead_to(inquiry, &result, wanted);
    }
    lead.is_guess = false;
    trail->count = 0;
    add_trail(inquiry, lead, trail);
    return trail->count;
}

/* For `return[0].total` the route is parsed as if it followed a name. */
static bool result_of_call(struct inquiry *inquiry, const struct call *call, struct text typed,
                           struct trail *trail)
{
    const struct execution *execution = execution_of_text(
        inquiry, (struct standpoint){call->id, point_at_return(inquiry->db, call)},
        arena_format(&inquiry->arena, "_%.*s", TEXT_ARGS(typed)));
    struct held part = evaluate(execution, execution->statement->root),
                held = held_of_result(inquiry, call);
    for (size_t i = 0; i < part.route.count; i++)
        held = held_part(inquiry, held, part.route.keys[i]);
    return held.value.spelling.data && from_held(inquiry, &held, trail);
}

bool origin_in_call(struct inquiry *inquiry, int64_t id, struct text typed, struct trail *trail)
{
    struct call call;
    if (!query_call(inquiry->db, id, &call))
        return false;
    struct standpoint entry = {id, point_at_entry(inquiry->db, &call)},
                      end = {id, point_at_return(inquiry->db, &call)};
    typed = arena_copy(&inquiry->arena, typed);
    if (text_equal(leading_word(typed), TEXT("return")))
        return result_of_call(inquiry, &call, typed, trail);
    return name_in_frame(inquiry, entry, typed, trail) ||
           origin_of_name(inquiry, end, typed, trail) ||
           value_of_call(inquiry, &call, typed, trail) ||
           origin_of_value(inquiry, end, typed, trail);
}

bool standpoint_of_failure(struct db *db, int64_t number, struct standpoint *standpoint)
{
    struct output_line line = {0};
    struct call call;
    int64_t run = run_of_line(db, number);
    bool found = query_line(db, number, &line) &&
                 (run ? run_raiser(db, run, &call)
                      : line.stream != STREAM_STDOUT && fatal_raiser(db, &WHOLE_TRACE, &call)) &&
                 call.end <= line.fragments.items->time;
    if (found)
        *standpoint = (struct standpoint){call.id, point_at_return(db, &call)};
    output_line_free(&line);
    return found;
}

/* The fragment that has the value; or NULL. */
static const struct output_fragment *fragment_with(const struct output_line *line,
                                                   struct text value)
{
    struct wanted wanted = {.is_printed = true, .value = value};
    for (size_t i = 0; i < line->fragments.count; i++) {
        const struct output_fragment *part = &line->fragments.items[i];
        if (likeness_of(&wanted, (struct text){line->text.data + part->offset, part->size}, 0) >=
            LIKE_HOLDS)
            return part;
    }
    return text_find(buffer_text(&line->text), value) ? line->fragments.items : NULL;
}

/* As "total" is in print("total", total). */
static bool is_label(const struct trail *trail)
{
    for (size_t i = 0; i < trail->count; i++)
        if (trail->items[i].kind == ORIGIN_COPIED || trail->items[i].kind == ORIGIN_RETURNED)
            return false;
    return ARRAY_LAST(*trail)->kind == ORIGIN_LITERAL &&
           (trail->count == 1 || ARRAY_LAST(*trail)[-1].kind == ORIGIN_ARGUMENT);
}

/* A word of the line means that word, unless it only labels the variable of its name. */
static bool word_or_name(struct inquiry *inquiry, struct standpoint printing, struct text typed,
                         bool is_in_line, struct trail *trail)
{
    bool is_word = is_in_line && value_on_stack(inquiry, printing.call, printing.point.time, typed,
                                                ORIGIN_PRINTED, trail);
    struct trail named = {0};
    bool is_name =
        (!is_word || is_label(trail)) && origin_of_name(inquiry, printing, typed, &named);
    free(is_name ? trail->items : named.items);
    if (is_name)
        *trail = named;
    return is_word || is_name;
}

bool origin_of_output(struct inquiry *inquiry, int64_t number, struct text typed,
                      struct trail *trail)
{
    struct db *db = inquiry->db;
    struct output_line line = {0};
    struct standpoint failure;
    if (!query_line(db, number, &line) || !line.fragments.items)
        return false;
    typed = arena_copy(&inquiry->arena, typed);
    const struct output_fragment *with = fragment_with(&line, typed),
                                 *part = with ? with : line.fragments.items;
    struct standpoint printing = {part->call, point_at_time(db, part->lane, part->time)};
    bool found = (standpoint_of_failure(db, number, &failure) &&
                  (origin_of_name(inquiry, failure, typed, trail) ||
                   origin_of_value(inquiry, failure, typed, trail))) ||
                 word_or_name(inquiry, printing, typed, with, trail);
    output_line_free(&line);
    return found;
}

static bool has_statement_of(const struct trail *trail, const struct origin_step *step)
{
    for (const struct origin_step *each = trail->items; each < trail->items + trail->count; each++)
        if (each->kind >= ORIGIN_COMPUTED && each->time == step->time && each->call == step->call &&
            text_equal(each->name, step->name))
            return true;
    return false;
}

static int latest_first(const void *a, const void *b)
{
    const struct origin_step *first = a, *second = b;
    return first->time != second->time ? COMPARE(second->time, first->time)
                                       : COMPARE(first->depth, second->depth);
}

void origin_deepen(struct inquiry *inquiry, int64_t depths, size_t most, struct trail *trail)
{
    struct trail further = {0};
    size_t first = trail->count;
    for (size_t i = first - 1; i < trail->count && trail->items[i].depth + 1 < depths; i++) {
        const struct origin_step from = trail->items[i];
        for (size_t j = 0; j < from.read_count && trail->count - first < most; j++) {
            if (!origin_of_read(inquiry, &from.reads[j], &further))
                continue;
            struct origin_step end = *ARRAY_LAST(further);
            for (size_t k = 0; k < further.count; k++)
                end.is_guess |= further.items[k].is_guess;
            end.depth = from.depth + 1;
            end.read_as = from.reads[j].name;
            if (!has_statement_of(trail, &end))
                *ARRAY_ADD(*trail) = end;
        }
    }
    if (trail->count > first)
        sort_items(trail->items + first, trail->count - first, sizeof *trail->items, latest_first);
    free(further.items);
}
