/* Takes the stacks on which a function ran in another trace, and sees how far this one got. */
#include "analysis/why_not/explainer.h"

#include "analysis/diff/diff.h"
#include "analysis/words.h"
#include "query/search.h"
#include "query/tree.h"
#include "query/values.h"

enum {
    MOST_CANDIDATES = 2000, /* calls here that are tried as the counterpart of one there */
    MOST_CAUSES = 3,
    MOST_DIFFERENCES = 10000,
    VALUE_CELLS = 60
};

struct lead {
    const struct function_totals *ours; /* the nearest caller that ran here */
    uint32_t node, sought;              /* in the reference's tree: that caller, and the function */
};

static const struct function_totals *ran_here(struct explainer *explainer, const struct map *names,
                                              const char *name)
{
    int64_t index = map_get(names, text_hash(text_of(name)));
    return index ? &explainer->ran.items[index - 1] : NULL;
}

/* The call with the same arguments or, failing that, the one that is as many calls in. */
static void find_counterpart(struct explainer *explainer, struct db *reference,
                             const struct call *theirs, struct call *ours)
{
    struct values wanted = {0}, values = {0};
    struct noise noise = {0};
    struct noise_filter filter = {.noise = &noise};
    bool *named = xcalloc((size_t)db_summary(reference)->functions + 1, sizeof *named);
    struct call call = {0};
    int earlier = 0;
    named[theirs->function] = true;
    while (earlier < MOST_CANDIDATES &&
           query_find_call(reference, &WHOLE_TRACE, named, call.id, false, &call) &&
           call.id < theirs->id)
        earlier++;
    noise_learn(&noise, reference, explainer->db);
    query_values(reference, theirs->id, &wanted);
    call = *ours;
    for (int tried = 0, best = 0; tried < MOST_CANDIDATES; tried++) {
        query_values(explainer->db, call.id, &values);
        int score = (tried == earlier) + 2 * noise_same(&filter, buffer_text(&wanted.arguments),
                                                        buffer_text(&values.arguments));
        if (score > best) {
            best = score;
            *ours = call;
        }
        if ((best >= 2 && tried >= earlier) ||
            !next_call_of(explainer, ours->function, call.id, &call))
            break;
    }
    free(named);
    noise_filter_free(&filter);
    noise_free(&noise);
    values_free(&wanted);
    values_free(&values);
}

static void add_side(struct buffer *out, const struct buffer *json)
{
    if (json->size)
        add_value(out, buffer_text(json));
    else
        buffer_add(out, TEXT("nothing"));
}

static void tell_difference(struct explainer *explainer, struct diff *diff,
                            const struct difference *difference)
{
    static const char *const verbs[DIFFERENCE_KINDS] = {"called",
                                                        "was given",
                                                        "returned",
                                                        "raised",
                                                        "ran",
                                                        "printed",
                                                        [DIFFERENCE_VARIABLE] = "set"};
    struct difference_text text = {0};
    struct buffer detail = {0};
    struct call call = {0};
    diff_describe(diff, difference, &text);
    query_call(explainer->db, difference_call(&difference->sides[RIGHT]), &call);
    bool is_own = difference->kind == DIFFERENCE_CALL || !text.function;
    buffer_printf(&detail, "%s %s ", is_own ? "it" : text.function, verbs[difference->kind]);
    if (difference->kind == DIFFERENCE_ARGUMENT || difference->kind == DIFFERENCE_VARIABLE)
        buffer_printf(&detail, "%s=", buffer_string(&text.name));
    if (difference->kind == DIFFERENCE_CALL)
        add_signature(&detail, explainer->db, &call, VALUE_CELLS);
    else
        add_side(&detail, &text.values[RIGHT]);
    buffer_add(&detail, TEXT("; in the reference, "));
    add_side(&detail, &text.values[LEFT]);
    add_reason(explainer, REASON_INSTEAD, &call, "%s", buffer_string(&detail))->time =
        difference->sides[RIGHT].time;
    buffer_free(&detail);
    difference_text_free(&text);
}

/* What differed on the way to the missing call. Only the caller's own dealings can have turned it:
 * its arguments, and how its children ended. Gives whether there was any. */
static bool tell_differences(struct explainer *explainer, struct db *reference,
                             const struct call *theirs, const struct call *missing,
                             const struct call *ours)
{
    struct diff_options options = {.calls = {theirs->id, ours->id},
                                   .left_out = 1U << DIFFERENCE_LINE | 1U << DIFFERENCE_OUTPUT |
                                               1U << DIFFERENCE_SYSTEM};
    struct diff *diff = diff_open(reference, explainer->db, &options);
    struct difference difference, latest[MOST_CAUSES];
    size_t count = 0;
    bool was_given_other = false;
    for (int seen = 0; seen < MOST_DIFFERENCES && diff_next(diff, &difference) &&
                       difference.sides[LEFT].time <= missing->start;
         seen++) {
        const struct difference_side *right = &difference.sides[RIGHT];
        bool is_own_argument =
            difference.kind == DIFFERENCE_ARGUMENT && right->event.id == ours->id;
        if (is_own_argument)
            tell_difference(explainer, diff, &difference);
        else if (right->event.kind && right->within == ours->id &&
                 difference.kind != DIFFERENCE_ARGUMENT)
            latest[count++ % MOST_CAUSES] = difference;
        was_given_other |= is_own_argument;
    }
    for (size_t i = count - MIN(count, MOST_CAUSES); i < count; i++)
        tell_difference(explainer, diff, &latest[i % MOST_CAUSES]);
    diff_close(diff);
    return was_given_other || count;
}

static void add_chain(struct buffer *out, struct db *reference, const struct tree *tree,
                      struct lead lead)
{
    ARRAY(uint32_t) chain = {0};
    for (uint32_t node = lead.sought; node != lead.node; node = tree->nodes.items[node].parent)
        *ARRAY_ADD(chain) = tree->nodes.items[node].function;
    for (size_t i = chain.count; i--;)
        if (!i || chain.count - i <= MOST_CAUSES)
            buffer_printf(out, "%s%s", i + 1 == chain.count ? "" : ", which leads to ",
                          db_function(reference, chain.items[i])->name);
    free(chain.items);
}

/* The first call of the function below that caller, with its stack. */
static bool first_stack(struct db *reference, const struct tree *tree, struct lead lead,
                        struct call_list *stack)
{
    const struct tree_node *caller = &tree->nodes.items[lead.node];
    bool *named = xcalloc((size_t)db_summary(reference)->functions + 1, sizeof *named),
         found = false;
    struct call call = {0};
    named[tree->nodes.items[lead.sought].function] = true;
    for (int tried = 0; !found && tried < MOST_CANDIDATES &&
                        query_find_call(reference, &WHOLE_TRACE, named, call.id, false, &call);
         tried++) {
        query_stack(reference, call.id, stack);
        found = (int)stack->count > caller->depth + 1 &&
                stack->items[caller->depth].function == caller->function;
    }
    free(named);
    return found;
}

static void follow_lead(struct explainer *explainer, struct db *reference, const struct tree *tree,
                        struct lead lead)
{
    struct call_list stack = {0};
    struct buffer chain = {0};
    struct call ours;
    int depth = tree->nodes.items[lead.node].depth;
    bool has_calls = next_call_of(explainer, lead.ours->function, 0, &ours) &&
                     first_stack(reference, tree, lead, &stack);
    if (has_calls)
        find_counterpart(explainer, reference, &stack.items[depth], &ours);
    add_chain(&chain, reference, tree, lead);
    add_reason(explainer, REASON_CALLER, &ours, "%s %s %s %s",
               db_function(explainer->db, ours.function)->name, times_label(lead.ours->calls).text,
               never_called(explainer), buffer_string(&chain));
    explainer->callers++;
    uint32_t callee = lead.sought;
    while (tree->nodes.items[callee].parent != lead.node)
        callee = tree->nodes.items[callee].parent;
    tell_branches(explainer, &ours,
                  short_name(db_function(reference, tree->nodes.items[callee].function)->name));
    if (!has_calls || !tell_differences(explainer, reference, &stack.items[depth],
                                        &stack.items[depth + 1], &ours))
        tell_behaviour(explainer, &ours);
    free(stack.items);
    buffer_free(&chain);
}

bool ask_reference(struct explainer *explainer, struct db *reference)
{
    struct tree tree = {0};
    struct map names = {0}, told = {0};
    bool ran_there = false;
    for (size_t i = explainer->ran.count; i--;)
        *map_at(&names, text_hash(text_of(
                            db_function(explainer->db, explainer->ran.items[i].function)->name))) =
            (int64_t)i + 1;
    query_tree(reference,
               &(struct scope){.until = INT64_MAX, .measure = default_measure(reference)}, &tree);
    for (uint32_t node = 1; node < tree.nodes.count && explainer->callers < MOST_CALLERS; node++) {
        const struct tree_node *nodes = tree.nodes.items;
        if (!is_sought(explainer->sought, db_function(reference, nodes[node].function)->name))
            continue;
        ran_there = true;
        struct lead lead = {.node = nodes[node].parent, .sought = node};
        while (lead.node &&
               !(lead.ours = ran_here(explainer, &names,
                                      db_function(reference, nodes[lead.node].function)->name)))
            lead.node = nodes[lead.node].parent;
        if (lead.ours && !(*map_at(&told, lead.ours->function))++)
            follow_lead(explainer, reference, &tree, lead);
    }
    if (ran_there && !explainer->callers)
        add_reason(
            explainer, REASON_UNKNOWN, NULL,
            "nothing that calls %s in the reference ran here; perhaps its thread never started",
            explainer->sought);
    tree_free(&tree);
    map_free(&names);
    map_free(&told);
    return ran_there;
}
