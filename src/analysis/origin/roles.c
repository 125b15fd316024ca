/* Finds the expression that a statement stored or returned. */

#include "analysis/origin/trail.h"

#include "analysis/variables/blocks.h"
#include "base/units.h"
#include "base/words.h"
#include "values/bounds.h"

enum {
    MOST_LINES_ON_THE_WAY_OUT = 30,
    MOST_LINES_OF_OUTPUT = 500,
    MOST_BRANCH_LINES = 60
};

/* Stores */

struct store {
    const struct change *change;
    struct text name, through;
    const struct node *node; /* the assignment or the loop, once it is found */
    struct route route;      /* from its value to that of the target */
    int score;
};

/* 0 if the change is not of this target; more for a better match. */
static int match_target(const struct execution *execution, const struct node *target,
                        const struct store *store)
{
    const struct change *change = store->change;
    struct held whole;
    struct key key;
    if (target->kind == NODE_NAME)
        return change->kind != VARIABLE_ITEM &&
               names_variable(execution->statement->syntax, target->text, store->name) &&
               (change->kind != VARIABLE_FIELD || !store->through.size ||
                has_shape(store->name, "@"));
    if (target->kind != (change->kind == VARIABLE_ITEM ? NODE_INDEX : NODE_FIELD) ||
        change->kind < VARIABLE_FIELD ||
        (target->kind == NODE_FIELD && !text_ends(store->name, target->word)))
        return 0;
    bool has_key = find_part(execution, target, &whole, &key);
    return 1 +
           2 * (whole.value.identity == change->owner ||
                text_equal(target->first->text, store->through)) +
           (has_key && text_equal(key.name, store->name));
}

static void find_target(const struct execution *execution, const struct node *node,
                        const struct node *target, struct route route, struct store *store)
{
    struct arena *arena = &execution->inquiry->arena;
    int score = match_target(execution, target, store);
    if (score && score >= store->score)
        *store = (struct store){store->change, store->name, store->through, node, route, score};
    int64_t index = 0, count = 0;
    if (target->kind != NODE_LIST)
        return;
    FOR_EACH_CHILD (item, target)
        count++;
    /* After a starred name, the items are counted from the end. */
    FOR_EACH_CHILD (item, target) {
        if (item->kind == NODE_OPERATION)
            index -= count;
        else
            find_target(execution, node, item,
                        route_join(arena, route, route_of_index(arena, index)), store);
        index++;
    }
}

static void find_store(const struct execution *execution, const struct node *node,
                       struct store *store)
{
    if (node->kind == NODE_ASSIGNMENT || node->kind == NODE_LOOP)
        find_target(execution, node, node->first, (struct route){0}, store);
    FOR_EACH_CHILD (child, node)
        find_store(execution, child, store);
}

/* The value of xs.append(value), xs << value or setattr(object, name, value). */
static const struct node *added_value(const struct node *node, const struct store *store)
{
    const struct node *last = node->first;
    while (last && last->next)
        last = last->next;
    bool adds = node->kind == NODE_CALL
                    ? last != node->first &&
                          is_listed(node_name(node), "append push add setdefault setattr store")
                    : node->kind == NODE_OPERATION && text_equal(node->word, TEXT("<<"));
    if (adds)
        return last;
    FOR_EACH_CHILD (child, node)
        if ((last = added_value(child, store)))
            return last;
    return NULL;
}

/* What a generator or an iterator of the program gave last in this statement. */
static bool follow_yielded(const struct execution *execution, struct wanted wanted,
                           struct verdict *verdict)
{
    struct inquiry *inquiry = execution->inquiry;
    const struct call *last = NULL;
    for (size_t i = 0; i < execution->callee_count; i++) {
        const struct call *call = &execution->callees[i].call;
        if ((!last || call->end >= last->end) && yields(inquiry->db, call))
            last = call;
    }
    if (!last)
        return false;
    struct held result = held_of_result(inquiry, last), part = result;
    for (size_t i = 0; i < wanted.route.count; i++)
        part = held_part(inquiry, part, wanted.route.keys[i]);
    enum likeness likeness = likeness_of(&wanted, part.value.spelling, part.value.identity);
    if (likeness < (wanted.is_inside ? LIKE_HOLDS : LIKE_SAME)) {
        part = result;
        part.is_guess = true;
        wanted = anywhere_inside(wanted);
        if (likeness_of(&wanted, part.value.spelling, part.value.identity) < LIKE_HOLDS)
            return false;
    }
    narrow(inquiry, &part, &wanted);
    *verdict = (struct verdict){lead_to(inquiry, &part, wanted), .ending = ORIGIN_UNKNOWN};
    return true;
}

static struct verdict follow_item(const struct execution *execution, const struct node *items,
                                  struct wanted wanted)
{
    struct arena *arena = &execution->inquiry->arena;
    struct verdict verdict;
    if (follow_yielded(execution, wanted, &verdict))
        return verdict;
    if (items->kind == NODE_CALL && is_listed(node_name(items), "range"))
        return ends_with(execution, items, ORIGIN_COMPUTED);
    int64_t turn;
    const struct execution *first = execution_of_first_turn(execution, &turn);
    struct wanted at_turn = wanted;
    at_turn.route = route_join(arena, route_of_index(arena, turn), wanted.route);
    if (turn >= 0 && is_indexed(first, items) && try_follow(first, items, at_turn, &verdict))
        return verdict;
    return follow_node(first, items, anywhere_inside(wanted));
}

/* With no more to go by than the values that the statement read. */
static struct verdict follow_any(const struct execution *execution, const struct node *node,
                                 struct wanted wanted)
{
    struct verdict verdict;
    if (is_part(&wanted) && follow_likest(execution, node, wanted, LIKE_UNKNOWN, &verdict))
        return verdict;
    return ends_with(execution, node, ORIGIN_COMPUTED);
}

/* In a loop through a map, the key that it has come to says which item it is at. */
static bool follow_keyed(const struct execution *execution, const struct node *loop,
                         struct wanted wanted, struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *map = loop->first->next, *name = loop->first;
    while (map->kind == NODE_CALL && is_listed(map->first->text, "sorted list reversed") &&
           map->first->next)
        map = map->first->next;
    struct text method =
        map->kind == NODE_CALL && map->first->kind == NODE_FIELD ? map->first->word : NO_TEXT;
    bool has_pairs = is_listed(method, "items"), is_itself = true;
    if (has_pairs || is_listed(method, "keys"))
        map = map->first->first;
    if (has_pairs && name->kind == NODE_LIST && name->first && wanted.route.count) {
        name = name->first;
        is_itself = is_listed(wanted.route.keys->name, "0");
        wanted.route = route_after(wanted.route, 1);
    } else if (has_pairs || !is_map(evaluate(execution, map).value.spelling)) {
        return false;
    }
    struct change change;
    if (!find_variable(execution, name->text, execution->end, &change))
        return false;
    struct key key = {held_of_change(execution->inquiry, &change, execution->end).value.spelling,
                      .is_itself = is_itself};
    wanted.route = route_join(arena, route_of_key(arena, key), wanted.route);
    return key.name.size && !text_find(key.name, TEXT(MASKED)) &&
           try_follow(execution, map, wanted, verdict);
}

static struct verdict follow_store(const struct execution *execution, const struct store *store,
                                   struct wanted wanted)
{
    const struct node *node = store->node, *value = node->first->next;
    wanted.route = route_join(&execution->inquiry->arena, store->route, wanted.route);
    struct verdict verdict;
    if (node->kind == NODE_LOOP)
        return follow_keyed(execution, node, wanted, &verdict)
                   ? verdict
                   : follow_item(execution, value, wanted);
    if (is_listed(node->word, "+=") && follow_joined(execution, node, wanted, &verdict))
        return verdict;
    if (!is_listed(node->word, "= := ||="))
        return follow_any(execution, node, wanted);
    return follow_node(execution, value, wanted);
}

/* As the last line of a branch is, in `size = if large` or `size = case kind`. */
static bool is_branch_of_store(const struct execution *execution, const struct store *store)
{
    const struct source_file *file = source_file(execution->inquiry->sources, execution->file);
    int64_t line = execution->line;
    for (int i = 0; i < MOST_BRANCH_LINES && line > 1 && !is_python(execution->statement->syntax);
         i++) {
        const struct statement *above = statement_in(execution->inquiry, execution->file, line - 1);
        line = above->first_line;
        const struct node *root = above->root;
        if (root->kind == NODE_ASSIGNMENT &&
            find_word(root->first->text, text_after(store->name, has_shape(store->name, "@"))))
            return is_listed(leading_word(root->first->next->text),
                             "if unless case begin switch try") &&
                   line_above(file, execution->line) >= line;
    }
    return false;
}

static struct verdict follow_unassigned(const struct execution *execution,
                                        const struct store *store, struct wanted wanted)
{
    const struct node *root = execution->statement->root, *added = added_value(root, store);
    struct verdict verdict;
    if (added && store->change->kind >= VARIABLE_FIELD &&
        try_follow(execution, added, wanted, &verdict))
        return verdict;
    if (is_branch_of_store(execution, store))
        return follow_node(execution, last_value(root), wanted);
    if (!is_commonplace(wanted.value) &&
        follow_likest(execution, root, anywhere_inside(wanted), LIKE_UNKNOWN, &verdict))
        return verdict;
    if (!find_word(execution->statement->text, TEXT("import")))
        return ends_with(execution, root, ORIGIN_COMPUTED);
    verdict = ends_with(execution, NULL, ORIGIN_UNTRACED);
    verdict.note = TEXT("it was imported from a module that was not traced");
    if (!wanted.route.count)
        verdict.next =
            lead_to_namesake(execution->inquiry, &(struct key){store->name, .is_field = true},
                             wanted, point_before(store->change), store->change->lane);
    return verdict;
}

static struct verdict follow_stored_key(const struct execution *execution,
                                        const struct store *store, struct wanted wanted)
{
    wanted.route = route_after(wanted.route, 1);
    if (store->node && store->node->first->kind == NODE_INDEX)
        return follow_node(execution, store->node->first->first->next, wanted);
    return follow_any(execution, execution->statement->root, anywhere_inside(wanted));
}

struct verdict follow_change(const struct execution *execution, const struct change *change,
                             struct wanted wanted)
{
    struct change_texts texts = {0};
    query_change_texts(execution->inquiry->db, change, &texts);
    struct store store = {change, buffer_text(&texts.name), .through = buffer_text(&texts.through)};
    const struct node *root = execution->statement->root;
    find_store(execution, root, &store);
    bool is_key = change->kind == VARIABLE_ITEM && wanted.route.count &&
                  wanted.route.keys->is_itself && text_equal(wanted.route.keys->name, store.name);
    bool is_parameter = change->kind == VARIABLE_LOCAL && block_with(root, store.name) &&
                        !(root->kind == NODE_ASSIGNMENT && store.node == root);
    struct verdict verdict;
    if (is_key)
        verdict = follow_stored_key(execution, &store, wanted);
    else if (change->flags & CHANGE_IN_PLACE)
        verdict = follow_any(execution, root, wanted);
    else if (store.node && !is_parameter)
        verdict = follow_store(execution, &store, wanted);
    else if (!is_parameter || !follow_parameter(execution, change, store.name, wanted, &verdict))
        verdict = follow_unassigned(execution, &store, wanted);
    change_texts_free(&texts);
    return verdict;
}

/* Results */

/* Outside Python, a function gives the value of its last statement. */
const struct node *last_value(const struct node *node)
{
    if (node->kind == NODE_BLOCK)
        return last_value(node->first);
    if (node->kind != NODE_GROUP || !node->first)
        return node;
    const struct node *last = node->first->next;
    bool is_modified = is_listed(node->word, "if unless while until");
    return last_value(is_modified || !last || !last->text.size || is_listed(last->text, "end")
                          ? node->first
                          : last);
}

static struct verdict follow_nested(const struct execution *execution, struct wanted wanted)
{
    const struct node *root = execution->statement->root, *node;
    struct db *db = execution->inquiry->db;
    if (is_comprehension(db, &execution->call) && (node = last_of_kind(root, NODE_COMPREHENSION)))
        return follow_node(
            execution, is_generator_expression(db, &execution->call) ? node->first : node, wanted);
    return follow_node(execution, last_value(root), wanted);
}

/* What a statement of PowerShell's adds to its function's result; NULL if it surely adds nothing.
 */
static const struct node *output_of(const struct statement *statement)
{
    const struct node *node = last_of_kind(statement->root, NODE_RETURN);
    node = node ? node->first : last_value(statement->root);
    struct text word = node_name(node);
    if (node->kind == NODE_CALL && is_listed(word, "Write-Output") && node->first->next)
        return node->first->next;
    bool is_silent = node->kind == NODE_ASSIGNMENT || has_shape(word, "Write-") ||
                     has_shape(statement->text, "[void]") ||
                     find_word(statement->text, TEXT("Out-Null")) ||
                     text_ends(statement->text, TEXT("{")) || is_listed(statement->text, "}");
    return is_silent || !node->text.size ? NULL : node;
}

/* The result is all that its statements gave. Each is taken to have given one item of it. */
static bool follow_output(const struct execution **execution, struct wanted wanted,
                          struct verdict *verdict)
{
    struct inquiry *inquiry = (*execution)->inquiry;
    const struct execution *each = *execution, *latest = NULL;
    int64_t index = -1, left = length_of(inquiry, held_of_result(inquiry, &each->call));
    struct wanted item = wanted;
    if (wanted.route.count && parse_integer(wanted.route.keys->name, &index))
        item.route = route_after(wanted.route, 1);
    for (int i = 0; each && i < MOST_LINES_OF_OUTPUT; i++, each = execution_before(each)) {
        const struct node *node = output_of(each->statement);
        if (!node)
            continue;
        struct held held = evaluate(each, node);
        bool is_all =
            !latest && (node->kind == NODE_LIST || length_of(inquiry, held) == left || left < 0);
        latest = latest ? latest : each;
        if (is_all)
            break;
        if (wanted.is_inside && index < 0 ? likeness_of(&item, held_spelling(inquiry, &held),
                                                        held.value.identity) >= LIKE_HOLDS
                                          : --left == index) {
            *verdict = guessed(follow_node(*execution = each, node, item), true);
            return true;
        }
    }
    if (latest)
        *verdict = guessed(follow_node(*execution = latest, output_of(latest->statement), wanted),
                           each != latest);
    return latest;
}

struct verdict follow_result(const struct execution **execution, struct wanted wanted)
{
    const struct execution *last = *execution, *each = last;
    bool python = is_python(last->statement->syntax);
    const struct node *node = NULL;
    struct verdict verdict;
    if (last->statement->syntax->has_hyphens && follow_output(execution, wanted, &verdict))
        return verdict;
    if (python && is_nested_code(last->inquiry->db, &last->call))
        return follow_nested(last, wanted);
    /* A `with` and a `finally` run after the return. */
    for (int i = 0; each && !(node = last_of_kind(each->statement->root, NODE_RETURN)); i++)
        each = python && i < MOST_LINES_ON_THE_WAY_OUT && !is_listed(wanted.value, "None")
                   ? execution_before(each)
                   : NULL;
    if (!node && !python)
        return follow_node(last, last_value(last->statement->root), wanted);
    if (!node) {
        verdict = ends_with(last, NULL, ORIGIN_LITERAL);
        verdict.note = TEXT("the function ended without a return");
        return verdict;
    }
    *execution = each;
    return is_listed(node->word, "from") ? follow_item(each, node->first, wanted)
                                         : follow_node(each, node->first, wanted);
}
