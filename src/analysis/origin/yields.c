/* Values that go into Ruby's blocks as parameters, and come out as their last statements. See
 * variables/blocks.h for how those are recorded. */

#include "analysis/origin/trail.h"

#include "analysis/variables/blocks.h"
#include "base/units.h"
#include "base/words.h"

enum {
    MOST_TURNS = 5000
};

/* These give their block each item in order. */
#define ITERATORS                                                                                  \
    "each each_pair each_with_index each_with_object map map! collect flat_map filter_map select " \
    "filter reject find detect find_index sum count any? all? none? min_by max_by sort_by "        \
    "group_by "                                                                                    \
    "partition to_h take_while"

/* The call that the block is given to; or NULL. */
static const struct node *taker_of(const struct node *node, const struct node *block)
{
    FOR_EACH_CHILD (child, node) {
        const struct node *taker = child == block ? node : taker_of(child, block);
        if (taker)
            return taker->kind == NODE_CALL ? taker : NULL;
    }
    return NULL;
}

/* From a list of parameters to the one of this name. */
static bool find_route(struct arena *arena, const struct node *names, struct text name,
                       struct route *route)
{
    int64_t index = 0;
    FOR_EACH_CHILD (each, names) {
        if (is_starred(each))
            return false;
        if (text_equal(each->text, name) || find_route(arena, each, name, route)) {
            *route = route_join(arena, route_of_index(arena, index), *route);
            return true;
        }
        index++;
    }
    return false;
}

static bool is_first_turn(const struct execution *execution, const struct change *change)
{
    struct hit hit;
    return query_own_hit_up_to(execution->inquiry->db, &execution->call, change->after_hit, &hit) &&
           is_at_statement(execution, (struct position){hit.file, hit.line}) &&
           !block_begun_by(execution, &hit);
}

/* The changes that give a parameter its value. Each is a turn, if it is at the same place. */
static struct series turns_like(struct db *db, struct change change)
{
    change.owner = 0;
    return series_of(db, &change).set;
}

/* Goes back to the change of the first turn, and gives how many turns that was; or -1. */
static int64_t go_to_first_turn(const struct execution *execution, struct change *change)
{
    struct db *db = execution->inquiry->db;
    struct series series = turns_like(db, *change);
    int64_t index = series_count_until(db, series, point_before(change)), turn = 0,
            at = change->position;
    for (int i = 0; i < MOST_TURNS; i++) {
        if (change->position == at && is_first_turn(execution, change))
            return turn;
        if (!series_at(db, series, --index, change))
            break;
        turn += change->position == at;
    }
    return -1;
}

/* In `table.each do |key, value|`, the key says which item it is. */
static bool key_route(const struct execution *execution, const struct node *names,
                      struct route *route)
{
    struct change change;
    if (!names->first->next ||
        !find_variable(execution, names->first->text, execution->end, &change))
        return false;
    struct key key = {held_of_change(execution->inquiry, &change, execution->end).value.spelling,
                      .is_itself = is_listed(route->keys->name, "0")};
    struct arena *arena = &execution->inquiry->arena;
    *route = route_join(arena, route_of_key(arena, key), route_after(*route, 1));
    return key.name.size;
}

static bool follow_iterated(const struct execution *execution, const struct node *call,
                            const struct node *names, struct change change, struct wanted wanted,
                            struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    struct text method = node_name(call);
    bool is_second = is_listed(wanted.route.keys->name, "1");
    int64_t turn = go_to_first_turn(execution, &change);
    if (turn < 0 || call->first->kind != NODE_FIELD)
        return false;
    const struct execution *first = execution_of_change(execution->inquiry, &change);
    const struct node *items = call->first->first;
    bool has_second = is_listed(method, "each_with_index with_index each_with_object");
    if (is_listed(method, "times upto downto step") ||
        (is_second && has_second && !text_ends(method, TEXT("object")))) {
        *verdict = ends_with(first, call->first, ORIGIN_COMPUTED);
        return true;
    }
    if (has_second || !names->first->next)
        wanted.route = route_after(wanted.route, 1);
    if (has_second && is_second)
        return try_follow(first, call->first->next, wanted, verdict);
    if (is_listed(method, "tap then"))
        return try_follow(first, items, wanted, verdict);
    if (!is_listed(method, ITERATORS))
        return false;
    if (is_map(evaluate(first, items).value.spelling))
        return !has_second && names->first->next && key_route(execution, names, &wanted.route) &&
               try_follow(first, items, wanted, verdict);
    wanted.route = route_join(arena, route_of_index(arena, turn), wanted.route);
    return is_indexed(first, items) && try_follow(first, items, wanted, verdict);
}

static bool runs_block(const struct node *node)
{
    return is_listed(node_name(node), "yield") ||
           (node->kind != NODE_NAME && is_listed(node_name(node), "call"));
}

static const struct node *find_yield(const struct node *node)
{
    FOR_EACH_CHILD (child, node) {
        const struct node *found = find_yield(child);
        if (found)
            return found;
    }
    return node->kind == NODE_CALL && runs_block(node) ? node : NULL;
}

/* The statement that ran last is the one that yields. One value may be spread over the parameters.
 */
static bool follow_yield(const struct execution *execution, const struct node *names,
                         struct wanted wanted, struct verdict *verdict)
{
    int64_t index;
    if (!execution->last.id || !parse_integer(wanted.route.keys->name, &index))
        return false;
    const struct execution *yielding = execution_of_hit(execution->inquiry, &execution->last);
    const struct node *call = find_yield(yielding->statement->root);
    const struct node *given = call ? call->first->next : NULL;
    if (given && (given->next || !names->first->next)) {
        given = child_at(given, index);
        wanted.route = route_after(wanted.route, 1);
    }
    if (!given || !try_follow(yielding, given, wanted, verdict))
        return false;
    verdict->via = yielding;
    return true;
}

bool follow_parameter(const struct execution *execution, const struct change *change,
                      struct text name, struct wanted wanted, struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *block = block_with(execution->statement->root, name),
                      *call = taker_of(execution->statement->root, block);
    struct route route = {0};
    if (!find_route(arena, block->key, name, &route))
        return false;
    wanted.route = route_join(arena, route, wanted.route);
    return (call && follow_iterated(execution, call, block->key, *change, wanted, verdict)) ||
           follow_yield(execution, block->key, wanted, verdict);
}

/* The last line that ran in a turn of the block that this statement has just been through; or 0. */
static int64_t end_of_turn(const struct execution *execution, const struct node *block,
                           int64_t wanted)
{
    struct db *db = execution->inquiry->db;
    const struct node *name = block->key->first;
    while (name && name->first)
        name = name->first;
    struct change change;
    struct hit hit;
    if (!name || !query_local(db, execution->call.id, name->text, execution->end, &change) ||
        !is_at_statement(execution, query_position(db, change.position)))
        return 0;
    int64_t last = go_to_first_turn(execution, &change), at = change.position;
    if (wanted >= last)
        return wanted == last ? execution->last.id : 0;
    struct series series = turns_like(db, change);
    for (int64_t i = series_count_until(db, series, point_after(&change));
         series_at(db, series, i, &change); i++)
        if (change.position == at && !wanted--)
            return query_own_hit_up_to(db, &execution->call, change.after_hit, &hit) ? hit.id : 0;
    return 0;
}

bool follow_block(const struct execution *execution, const struct node *node, struct wanted wanted,
                  struct verdict *verdict)
{
    const struct hit *last = &execution->last;
    const struct node *block = child_at(node->first, -1);
    bool has_block = node->kind == NODE_CALL && block && block->kind == NODE_BLOCK;
    int64_t hit = 0, index;
    if (!is_ruby(execution->statement->syntax) || last->id <= execution->first.id)
        return false;
    if (runs_block(node) ||
        (has_block && is_listed(node_name(node), "inject reduce then fetch synchronize open"))) {
        hit = last->id;
    } else if (has_block && is_listed(node_name(node), "map collect") && wanted.route.count &&
               parse_integer(wanted.route.keys->name, &index) && index >= 0) {
        hit = end_of_turn(execution, block, index);
        wanted.route = route_after(wanted.route, 1);
    }
    /* Of several blocks in one statement, only the last one's value is known. */
    bool is_last = text_ends(execution->statement->root->text, node->text);
    if (hit)
        *verdict =
            (struct verdict){.next = {LEAD_BLOCK, hit, .wanted = wanted, .is_guess = !is_last}};
    return hit;
}
