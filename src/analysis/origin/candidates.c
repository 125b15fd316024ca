/* Where the form of a statement does not say which value it handed on, as with max(a, b) or a
 * string with fields, the values that it read are compared with the wanted one. */

#include "analysis/origin/trail.h"

#include "analysis/variables/builtins.h"
#include "base/words.h"

struct candidate {
    const struct node *node;
    const struct callee *callee; /* if there is no node */
    int rank, rivals;
};

static void consider(struct candidate *best, struct candidate candidate, enum likeness likeness)
{
    bool is_literal = candidate.node && candidate.node->kind == NODE_LITERAL;
    candidate.rank = (int)likeness * 3 + (is_literal ? 0 : candidate.node ? 2 : 1);
    if (likeness == LIKE_NOT)
        return;
    if (candidate.rank > best->rank)
        *best = candidate;
    else if (candidate.rank == best->rank)
        best->rivals++;
}

/* The same operators pick from sets, and repeat lists. */
static bool is_arithmetic(const struct execution *execution, const struct node *node)
{
    if (node->kind != NODE_OPERATION || !is_listed(node->word, "- * / // ** >> & ^") ||
        !node->first->next)
        return false;
    struct text left = evaluate(execution, node->first).value.spelling;
    return !has_shape(left, "{") && !has_shape(left, "[") && node->first->kind != NODE_LIST;
}

static void gather_parts(const struct execution *execution, const struct node *node,
                         const struct wanted *wanted, struct candidate *best);

static void gather(const struct execution *execution, const struct node *node,
                   const struct wanted *wanted, struct candidate *best)
{
    struct held held = evaluate(execution, node);
    if (held.value.spelling.data) {
        enum likeness likeness =
            likeness_of(wanted, held_spelling(execution->inquiry, &held), held.value.identity);
        /* Any object of some size is cut, so that says nothing. */
        if (likeness != LIKE_UNKNOWN || is_string(held.value.spelling) ||
            is_container(held.value.spelling))
            consider(best, (struct candidate){.node = node}, likeness);
        /* xs.pop() has a value, but the wanted one may be another of its list. */
        if (node->kind != NODE_LIST &&
            (node->kind != NODE_CALL || held.call || likeness != LIKE_NOT))
            return;
    } else if (held.route.count && (held.change || held.call) && node->kind == NODE_INDEX) {
        consider(best, (struct candidate){.node = node}, LIKE_UNKNOWN);
        return;
    }
    gather_parts(execution, node, wanted, best);
}

static void gather_parts(const struct execution *execution, const struct node *node,
                         const struct wanted *wanted, struct candidate *best)
{
    if (node->kind == NODE_BLOCK || is_arithmetic(execution, node) ||
        (node->kind == NODE_COMPREHENSION && is_arithmetic(execution, node->first)) ||
        (is_call(execution, node) && is_calculator(node_name(node))))
        return;
    if (node->key && !text_equal(node->word, TEXT("=")))
        gather(execution, node->key, wanted, best);
    FOR_EACH_CHILD (child, node) {
        bool is_target = child == node->first &&
                         (node->kind == NODE_LOOP ||
                          (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "= :=")));
        if (node->kind == NODE_CALL && child == node->first && child->kind == NODE_FIELD)
            gather(execution, child->first, wanted, best);
        else if (!is_target && !(node->kind == NODE_INDEX && child != node->first))
            gather(execution, child, wanted, best);
    }
}

static struct candidate likest(const struct execution *execution, const struct node *node,
                               const struct wanted *wanted, bool is_node_itself)
{
    struct candidate best = {0};
    (is_node_itself ? gather : gather_parts)(execution, node, wanted, &best);
    for (size_t i = execution->callee_count; i--;) {
        const struct callee *callee = &execution->callees[i];
        struct held result = held_of_result(execution->inquiry, &callee->call);
        enum likeness likeness = likeness_of(wanted, result.value.spelling, result.value.identity);
        if (likeness >= LIKE_HOLDS && is_unplaced(execution, callee))
            consider(&best, (struct candidate){.callee = callee}, likeness);
    }
    return best;
}

static struct verdict follow_candidate(const struct execution *execution, struct candidate best,
                                       struct wanted wanted)
{
    wanted = anywhere_inside(wanted);
    if (best.node)
        return follow_node(execution, best.node, wanted);
    struct held result = held_of_result(execution->inquiry, &best.callee->call);
    narrow(execution->inquiry, &result, &wanted);
    return (struct verdict){lead_to(execution->inquiry, &result, wanted), .ending = ORIGIN_UNKNOWN};
}

static enum likeness likeness_of_candidate(struct candidate candidate)
{
    return (enum likeness)(candidate.rank / 3);
}

/* A value that was cut may hold it unseen, if there is only one such. */
static bool is_worth_following(struct candidate best)
{
    return likeness_of_candidate(best) >= LIKE_HOLDS ||
           (likeness_of_candidate(best) == LIKE_UNKNOWN && !best.rivals && best.node &&
            best.node->kind != NODE_LITERAL);
}

bool follow_likest(const struct execution *execution, const struct node *node, struct wanted wanted,
                   enum likeness least, struct verdict *verdict)
{
    struct candidate best = likest(execution, node, &wanted, true);
    if (!wanted.value.data || !is_worth_following(best) || likeness_of_candidate(best) < least)
        return false;
    /* What a statement prints is among what it reads, so one such value is no guess. */
    bool is_sure =
        wanted.is_printed && best.node && !best.rivals && likeness_of_candidate(best) >= LIKE_HOLDS;
    *verdict = guessed(follow_candidate(execution, best, wanted), !is_sure);
    return true;
}

bool follow_equal(const struct execution *execution, const struct node *node, struct wanted wanted,
                  struct verdict *verdict)
{
    bool is_whole = !is_part(&wanted);
    bool may_pick = node->kind == NODE_CALL || node->kind == NODE_FIELD || is_reference(node) ||
                    (execution->statement->syntax->has_hyphens && is_listed(node->word, "|"));
    if (!wanted.value.data ||
        (may_pick && is_whole && is_commonplace(wanted.value) && !is_well_known(node_name(node))))
        return false;
    struct candidate best = likest(execution, node, &wanted, false);
    /* An operator computes, unless the program defines it: then its result is that of a call. */
    bool is_of_program = best.callee && likeness_of_candidate(best) == LIKE_SAME &&
                         execution_of_return(execution->inquiry, &best.callee->call)->has_variables;
    if (!is_of_program &&
        ((is_whole && !may_pick) || (best.callee && node->kind == NODE_OPERATION)))
        return false;
    if (!is_worth_following(best) || (is_whole && likeness_of_candidate(best) < LIKE_HOLDS))
        return false;
    bool is_sure = wanted.is_printed && node->kind != NODE_CALL && best.node && !best.rivals;
    *verdict = guessed(follow_candidate(execution, best, wanted), !is_sure);
    return true;
}
