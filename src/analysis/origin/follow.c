/* From an expression to where the wanted value came into it.
 *
 * The expression is evaluated, and the route to the wanted part is taken. That gives a value and
 * its source: a change, a call's result, or a node of the statement itself. The first two are the
 * next lead. A node either hands the value on from one of its children, as a tuple or a conditional
 * does, or is where it was made. The value is checked against the wanted one at each turn, so that
 * a form which is misread ends the trail rather than leading it astray. */

#include "analysis/origin/trail.h"

#include "analysis/variables/builtins.h"
#include "base/units.h"
#include "base/words.h"
#include "values/value.h"

enum {
    DEEPEST_NESTING = 20
};

struct verdict ends_with(const struct execution *execution, const struct node *made,
                         enum origin_kind ending)
{
    return (struct verdict){.ending = ending, .execution = execution, .made = made};
}

struct verdict guessed(struct verdict verdict, bool is_guess)
{
    verdict.next.is_guess |= is_guess;
    verdict.is_guess |= is_guess;
    return verdict;
}

struct lead lead_to(struct inquiry *inquiry, const struct held *held, struct wanted wanted)
{
    if (!wanted.is_inside && held->value.identity != wanted.identity && held->value.identity) {
        wanted.identity = held->value.identity;
        wanted.asked = held->point;
    }
    if (!wanted.value.data && !wanted.is_inside)
        wanted.value = held_spelling(inquiry, held);
    if (held->moved.identity)
        return lead_to_mover(inquiry, held, wanted);
    wanted.route = held->route;
    bool is_unseen = !held->value.spelling.data ||
                     (wanted.is_inside && likeness_of(&wanted, held_spelling(inquiry, held),
                                                      held->value.identity) < LIKE_HOLDS);
    return (struct lead){held->change          ? LEAD_CHANGE
                         : held->argument.data ? LEAD_ARGUMENT
                         : held->call          ? LEAD_RESULT
                                               : LEAD_NONE,
                         held->change ? held->change : held->call,
                         held->argument,
                         wanted,
                         held->is_guess,
                         is_unseen};
}

static bool contradicts(const struct wanted *wanted, const struct held *held)
{
    return !wanted->is_inside && !may_be(wanted, held->value.spelling, held->value.identity);
}

struct held descend(struct inquiry *inquiry, struct held held, struct wanted *wanted)
{
    for (size_t i = 0; i < wanted->route.count; i++)
        held = held_part(inquiry, held, wanted->route.keys[i]);
    narrow(inquiry, &held, wanted);
    return held;
}

static struct held resolve(const struct execution *execution, const struct node *node,
                           struct wanted *wanted)
{
    return descend(execution->inquiry, evaluate(execution, node), wanted);
}

/* Nodes that hand a value on */

const struct node *child_at(const struct node *first, int64_t index)
{
    int64_t count = 0;
    for (const struct node *child = first; child; child = child->next, count++)
        if (is_starred(child))
            return NULL;
    for (index += index < 0 ? count : 0; first && index > 0; index--)
        first = first->next;
    return index ? NULL : first;
}

static const struct node *pair_named(const struct execution *execution, const struct node *first,
                                     struct text name)
{
    name = text_after(value_unquoted(name), has_shape(name, ":") || has_shape(name, "@"));
    for (const struct node *pair = first; pair; pair = pair->next) {
        if (pair->kind != NODE_PAIR)
            continue;
        struct text key = pair->key->text;
        if (names_variable(execution->statement->syntax,
                           text_after(value_unquoted(key), has_shape(key, ":")), name) ||
            text_equal(value_unquoted(evaluate(execution, pair->key).value.spelling), name))
            return pair;
    }
    return NULL;
}

static struct wanted one_key_less(struct wanted wanted)
{
    wanted.route = route_after(wanted.route, 1);
    return wanted;
}

/* The items of zip(a, b) are pairs of theirs, and those of enumerate(a) end with a's. */
static bool follow_zipped(const struct execution *execution, const struct node *call,
                          struct wanted wanted, struct verdict *verdict)
{
    bool is_counted = is_listed(node_name(call), "enumerate");
    int64_t column;
    if (wanted.route.count < 2 || !parse_integer(wanted.route.keys[1].name, &column))
        return false;
    if (is_counted && !column) {
        *verdict = ends_with(execution, call, ORIGIN_COMPUTED);
        return true;
    }
    const struct node *argument = child_at(call->first->next, is_counted ? 0 : column);
    wanted.route = route_join(&execution->inquiry->arena, (struct route){wanted.route.keys, 1},
                              route_after(wanted.route, 2));
    return argument && try_follow(execution, argument, wanted, verdict);
}

static enum likeness likeness_of_node(const struct execution *execution, const struct node *node,
                                      struct wanted wanted)
{
    struct held held = resolve(execution, node, &wanted);
    enum likeness likeness = likeness_of(&wanted, held.value.spelling, held.value.identity);
    return likeness == LIKE_HOLDS && !wanted.is_inside ? LIKE_NOT : likeness;
}

bool is_indexed(const struct execution *execution, const struct node *node)
{
    struct text spelling = evaluate(execution, node).value.spelling;
    if (node->kind == NODE_CALL && node->first->next &&
        is_listed(node_name(node), "enumerate zip list tuple iter"))
        return is_indexed(execution, node->first->next);
    if (is_slice(node))
        return is_indexed(execution, node->first);
    return node->kind == NODE_LIST ||
           (spelling.size && !text_ends(spelling, TEXT("}")) && !text_ends(spelling, TEXT(">")));
}

static bool follow_nth_result(const struct execution *execution, uint32_t function, int64_t index,
                              struct wanted wanted, struct verdict *verdict)
{
    for (size_t i = 0; execution->has_all_callees && i < execution->callee_count; i++) {
        const struct call *call = &execution->callees[i].call;
        if (call->function != function || index--)
            continue;
        struct held held =
            descend(execution->inquiry, held_of_result(execution->inquiry, call), &wanted);
        *verdict = (struct verdict){.next = lead_to(execution->inquiry, &held, wanted)};
        return !contradicts(&wanted, &held);
    }
    return false;
}

/* The function of all the generators that a statement resumed; else 0. */
static uint32_t only_yielder(const struct execution *execution)
{
    uint32_t function = 0;
    for (size_t i = 0; i < execution->callee_count; i++) {
        const struct call *call = &execution->callees[i].call;
        if (!yields(execution->inquiry->db, call))
            continue;
        if (function && function != call->function)
            return 0;
        function = call->function;
    }
    return function;
}

/* The turn of a comprehension that made an item. With a condition, it is at or after its index. */
static bool follow_turn(const struct execution *execution, const struct node *node, int64_t index,
                        struct wanted wanted, struct verdict *verdict)
{
    enum {
        MOST_TURNS = 50
    };
    const struct node *loop = node->first->next;
    const struct callee *callee = callee_of(execution, node->first);
    if (!loop || loop->kind != NODE_LOOP || index < 0)
        return false;
    if (callee)
        return follow_nth_result(execution, callee->call.function, index, wanted, verdict);
    if (!is_indexed(execution, loop->first->next))
        return false;
    struct execution *turn = arena_alloc(&execution->inquiry->arena, 1, sizeof *turn);
    *turn = *execution;
    turn->loop = loop;
    for (turn->turn = index; turn->turn < index + MOST_TURNS; turn->turn++) {
        if (!loop->next || likeness_of_node(turn, node->first, wanted) >= LIKE_HOLDS) {
            *verdict = guessed(follow_node(turn, node->first, wanted), loop->next);
            return true;
        }
    }
    return false;
}

static bool follow_slice(const struct execution *execution, const struct node *node, int64_t index,
                         struct wanted wanted, struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *from = node->first->next->first;
    int64_t start = 0;
    bool has_step = text_equal(from->next->word, TEXT(":"));
    if (has_step || index < 0 ||
        (from->text.size && !parse_integer(evaluate(execution, from).value.spelling, &start)) ||
        start < 0)
        return false;
    wanted.route =
        route_join(arena, route_of_index(arena, add_clamped(start, index)), wanted.route);
    return try_follow(execution, node->first, wanted, verdict);
}

bool follow_joined(const struct execution *execution, const struct node *node, struct wanted wanted,
                   struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *left = node->first, *right = left->next;
    int64_t index, length = length_of(execution->inquiry, evaluate(execution, left));
    if (!right || length < 0 || !wanted.route.count ||
        !parse_integer(wanted.route.keys->name, &index) || index < 0)
        return false;
    if (index < length)
        return try_follow(execution, left, wanted, verdict);
    wanted = one_key_less(wanted);
    /* PowerShell also adds what is no list. */
    if (!execution->statement->syntax->has_hyphens || right->kind == NODE_LIST ||
        length_of(execution->inquiry, evaluate(execution, right)) >= 0)
        wanted.route = route_join(arena, route_of_index(arena, index - length), wanted.route);
    return try_follow(execution, right, wanted, verdict);
}

/* To the child that the first key of the route picks. */
static bool follow_key(const struct execution *execution, const struct node *node,
                       struct wanted wanted, struct verdict *verdict)
{
    const struct key *key = wanted.route.keys;
    const struct node *child = NULL;
    int64_t index;
    uint32_t yielder;
    bool is_index = !key->is_field && !key->is_itself && parse_integer(key->name, &index);
    if (node->kind == NODE_CALL && is_listed(node_name(node), "enumerate zip"))
        return follow_zipped(execution, node, wanted, verdict);
    if (node->kind == NODE_CALL && is_copier(node_name(node)) &&
        (yielder = only_yielder(execution)))
        return is_index &&
               follow_nth_result(execution, yielder, index, one_key_less(wanted), verdict);
    if (node->kind == NODE_CALL && is_copier(node_name(node)) &&
        try_follow(execution,
                   node->first->next    ? node->first->next
                   : node->first->first ? node->first->first
                                        : node->first,
                   wanted, verdict))
        return true;
    if (node->kind == NODE_COMPREHENSION && is_index && !has_shape(node->text, "{"))
        return follow_turn(execution, node, index, one_key_less(wanted), verdict);
    if (node->kind == NODE_OPERATION && is_listed(node->word, "+"))
        return follow_joined(execution, node, wanted, verdict);
    if (is_slice(node) && is_index)
        return follow_slice(execution, node, index, one_key_less(wanted), verdict);
    if (node->kind == NODE_LIST && is_index)
        child = child_at(node->first, index);
    else if (node->kind == NODE_MAP || node->kind == NODE_CALL)
        child = pair_named(execution, node->first, key->name);
    if (child && child->kind == NODE_PAIR)
        child = key->is_itself ? child->key : child->first;
    if (child)
        return try_follow(execution, child, one_key_less(wanted), verdict);
    /* A record's fields are most often its constructor's arguments, in order. */
    bool is_record = node->kind == NODE_CALL && (key->position || is_class_name(node_name(node)));
    if (!is_record || (!key->position && !is_index) ||
        !(child = child_at(node->first->next, key->position ? key->position - 1 : index)) ||
        !try_follow(execution, child, one_key_less(wanted), verdict))
        return false;
    *verdict = guessed(*verdict, true);
    return true;
}

static bool follow_choice(const struct execution *execution, const struct node *node,
                          struct wanted wanted, struct verdict *verdict)
{
    const struct node *first = node->first, *second = first->next;
    enum likeness a = likeness_of_node(execution, first, wanted),
                  b = likeness_of_node(execution, second, wanted);
    if (MAX(a, b) == LIKE_NOT || (a == b && a == LIKE_UNKNOWN))
        return false;
    *verdict =
        guessed(follow_node(execution, a >= b ? first : second, wanted), MIN(a, b) != LIKE_NOT);
    return true;
}

/* Into a container that is too large for its spelling to show the item. */
static bool follow_taken(const struct execution *execution, const struct node *node,
                         struct wanted wanted, struct verdict *verdict)
{
    const struct node *from = taken_from(execution, node, &wanted);
    if (!from || (!wanted.identity && is_commonplace(wanted.value)))
        return false;
    *verdict = guessed(follow_node(execution, from, anywhere_inside(wanted)), true);
    return true;
}

static struct verdict follow_made(const struct execution *execution, const struct node *node,
                                  struct wanted wanted)
{
    struct verdict verdict;
    bool is_handed_on =
        execution->inquiry->nesting++ < DEEPEST_NESTING &&
        ((node->kind == NODE_CHOICE && follow_choice(execution, node, wanted, &verdict)) ||
         follow_block(execution, node, wanted, &verdict) ||
         (wanted.route.count && follow_key(execution, node, wanted, &verdict)) ||
         (node->kind != NODE_LITERAL && follow_equal(execution, node, wanted, &verdict)) ||
         follow_taken(execution, node, wanted, &verdict));
    execution->inquiry->nesting--;
    if (is_handed_on)
        return verdict;
    verdict = made_by(execution, node, &wanted);
    const struct key *key = wanted.route.count ? &wanted.route.keys[wanted.route.count - 1] : NULL;
    if (!verdict.is_astray &&
        ((key && key->is_field) || (verdict.ending == ORIGIN_UNTRACED && wanted.identity)))
        verdict.next = lead_to_namesake(execution->inquiry, key && key->is_field ? key : NULL,
                                        wanted, execution->start, execution->call.lane);
    return verdict;
}

/* The recorded value is not the wanted one, or there is none. */
static struct verdict lost(const struct execution *execution, const struct node *node,
                           const struct held *held, struct wanted wanted)
{
    struct inquiry *inquiry = execution->inquiry;
    struct verdict verdict = ends_with(execution, node, ORIGIN_UNTRACED);
    struct held whole;
    struct key key;
    /* In Ruby, what is no variable is a method. */
    if (!is_reference(node) || callee_of(execution, node) ||
        (!held->value.spelling.data && node->kind == NODE_NAME &&
         is_ruby(execution->statement->syntax) && is_letter(*node->text.data) &&
         !is_class_name(node->text)))
        return follow_made(execution, node, wanted);
    if (wanted.route.count)
        key = wanted.route.keys[wanted.route.count - 1];
    bool has_key = wanted.route.count || find_part(execution, node, &whole, &key);
    verdict.next = lead_to_namesake(inquiry, has_key ? &key : NULL, wanted, execution->start,
                                    execution->call.lane);
    verdict.note =
        arena_format(&inquiry->arena, "%.*s%s was %s by code that was not traced",
                     TEXT_ARGS(node->text), route_text(&inquiry->arena, wanted.route).data,
                     held->value.spelling.data ? "changed" : "set");
    return verdict;
}

static struct verdict follow_held(const struct execution *execution, const struct node *node,
                                  const struct held *held, struct wanted wanted)
{
    if (held->node && !held->moved.identity) {
        wanted.route = held->route;
        return guessed(follow_made(execution, held->node, wanted), held->is_guess);
    }
    struct lead next = lead_to(execution->inquiry, held, wanted);
    if (!next.kind && held->moved.identity) {
        struct verdict verdict = ends_with(execution, node, ORIGIN_UNKNOWN);
        verdict.note = TEXT("its container changed too often to find what put it there");
        return verdict;
    }
    return next.kind ? (struct verdict){.next = next} : lost(execution, node, held, wanted);
}

struct verdict follow_node(const struct execution *execution, const struct node *node,
                           struct wanted wanted)
{
    struct wanted narrowed = wanted;
    struct held held = resolve(execution, node, &narrowed);
    bool is_other = contradicts(&narrowed, &held);
    return is_other && !held.node
               ? lost(execution, node, &held, wanted)
               : guessed(follow_held(execution, node, &held, narrowed), is_other);
}

bool try_follow(const struct execution *execution, const struct node *node, struct wanted wanted,
                struct verdict *verdict)
{
    struct held held = resolve(execution, node, &wanted);
    if (contradicts(&wanted, &held) || (!held.change && !held.call && !held.node))
        return false;
    *verdict = follow_held(execution, node, &held, wanted);
    return true;
}
