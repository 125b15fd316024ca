/* Says how a trail ends, at a node that hands on nothing like the wanted value. */

#include "analysis/origin/trail.h"

#include "analysis/variables/builtins.h"

static bool reads_nothing(const struct node *node)
{
    if (node->kind == NODE_NAME || node->kind == NODE_CALL)
        return false;
    FOR_EACH_CHILD (child, node)
        if (!reads_nothing(child))
            return false;
    return true;
}

/* The object of a method, or the only argument of a function. */
static const struct node *subject_of(const struct node *call)
{
    const struct node *argument = call->first->next;
    if (call->kind == NODE_FIELD)
        return call->first;
    if (call->first->kind == NODE_FIELD)
        return call->first->first;
    return argument && (!argument->next || argument->next->kind == NODE_PAIR) ? argument : NULL;
}

const struct node *taken_from(const struct execution *execution, const struct node *node,
                              const struct wanted *wanted)
{
    struct text name = node_name(node);
    const struct node *from = NULL;
    if (node->kind == NODE_INDEX && (is_part(wanted) || !is_slice(node)))
        from = node->first;
    else if (is_call(execution, node) &&
             (is_picker(name) || (is_part(wanted) && is_arranger(name))))
        from = subject_of(node);
    else if (node->kind == NODE_CALL && is_listed(name, "getattr") && node->first->next)
        return node->first->next;
    if (!from || callee_of(execution, node))
        return NULL;
    struct held held = evaluate(execution, from);
    struct wanted item = anywhere_inside(*wanted);
    if (held.change || held.call)
        return !held.value.spelling.data || is_container(held.value.spelling) ? from : NULL;
    return taken_from(execution, from, &item);
}

/* As text.strip().lower() is. */
static bool is_of_string_or_number(const struct execution *execution, const struct node *node)
{
    if (node->kind == NODE_CALL)
        node = node->first;
    if (node->kind != NODE_FIELD && node->kind != NODE_INDEX)
        return false;
    struct text object = evaluate(execution, node->first).value.spelling;
    if (object.data)
        return is_string(object) || has_shape(object, "9") || has_shape(object, "-9");
    return node->first->kind == NODE_TEXT || is_of_string_or_number(execution, node->first);
}

/* What it has was put in later, or by a constructor whose lines would have shown that. */
static bool begins_empty(const struct execution *execution, const struct node *node)
{
    const struct callee *callee = callee_of(execution, node);
    if (callee)
        return execution_of_return(execution->inquiry, &callee->call)->has_variables;
    if (node->kind == NODE_CALL)
        return !node->first->next ? is_arranger(node->first->text) || is_class_name(node_name(node))
                                  : is_listed(node_name(node), "defaultdict");
    return (node->kind == NODE_LIST || node->kind == NODE_MAP) && !node->first;
}

struct verdict made_by(const struct execution *execution, const struct node *node,
                       const struct wanted *wanted)
{
    struct arena *arena = &execution->inquiry->arena;
    struct text name = node_name(node);
    struct verdict verdict = ends_with(execution, node, ORIGIN_UNKNOWN);
    /* A look-up that finds nothing gives None or 0. */
    const struct node *from = wanted->identity || !is_commonplace(wanted->value)
                                  ? taken_from(execution, node, wanted)
                                  : NULL;
    if (from || (is_part(wanted) && begins_empty(execution, node))) {
        verdict.note = from ? arena_format(arena, "what put it into %.*s was not recorded",
                                           TEXT_ARGS(from->text))
                            : TEXT("what put it into this object was not recorded");
        verdict.is_astray = true;
        return verdict;
    }
    bool is_written = node->kind == NODE_TEXT && wanted->is_inside &&
                      likeness_of(wanted, node->text, 0) >= LIKE_HOLDS;
    if (reads_nothing(node) || is_written)
        return ends_with(execution, is_written ? NULL : node, ORIGIN_LITERAL);
    if (!name.size || callee_of(execution, node) ||
        (is_well_known(name) && !is_listed(name, "super")) ||
        (is_call(execution, node) && (is_listed(name, "new") || is_class_name(name))) ||
        is_of_string_or_number(execution, node))
        return ends_with(execution, node, ORIGIN_COMPUTED);
    verdict.ending = ORIGIN_UNTRACED;
    verdict.note =
        arena_format(arena, "it came out of %.*s, which was not traced",
                     TEXT_ARGS(node->kind == NODE_CALL ? node->first->text : node->text));
    return verdict;
}
