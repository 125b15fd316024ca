/* An item that was taken out by a loop or by a library, or whose list has been sorted since, has no
 * key to go by. It is found by its value, so all that this file finds is a guess, unless it is the
 * very same object. */

#include "analysis/origin/trail.h"

#include "values/bounds.h"
#include "values/value.h"

enum {
    DEEPEST_ITEM = 6,
    MOST_CHANGES_SEARCHED = 10000,
    MOST_STATEMENTS_SEARCHED = 100
};

static enum likeness likeness_of_change(struct db *db, const struct wanted *wanted,
                                        const struct change *change, struct change_texts *texts)
{
    query_change_texts(db, change, texts);
    return texts->json.size ? likeness_of(wanted, buffer_text(&texts->value), change->identity)
                            : LIKE_NOT;
}

/* The last of a series by then that is at least so alike. */
static bool last_like(struct db *db, struct series series, struct point point,
                      const struct wanted *wanted, enum likeness least, struct change *change)
{
    struct change_texts texts = {0};
    int64_t end = series_count_until(db, series, point);
    bool found = false;
    for (int64_t i = 1;
         !found && i <= MOST_CHANGES_SEARCHED && series_at(db, series, end - i, change); i++)
        found = likeness_of_change(db, wanted, change, &texts) >= least;
    change_texts_free(&texts);
    return found;
}

/* Gives how alike the best item is. */
static enum likeness likest_item(struct inquiry *inquiry, struct text spelling,
                                 const struct wanted *wanted, struct key *key)
{
    struct value_tree tree = {0};
    const struct value_node *container = value_container(value_parse(&tree, spelling, WHOLE_VALUE));
    enum likeness best = LIKE_UNKNOWN;
    int64_t index = 0;
    for (const struct value_node *item = container ? container + 1 : NULL;
         container && item < container + container->size && !value_is_rest(item);
         item += item->size, index++) {
        enum likeness likeness = likeness_of(wanted, item->text, 0);
        bool is_key = container->kind == VALUE_MAP && likeness < LIKE_SAME &&
                      likeness_of(wanted, item->key, 0) == LIKE_SAME;
        likeness = is_key ? LIKE_SAME : likeness;
        if (likeness <= best)
            continue;
        best = likeness;
        *key = item->key.data
                   ? (struct key){arena_copy(&inquiry->arena, item->key),
                                  .is_field = container->kind == VALUE_OBJECT, .is_itself = is_key}
                   : *route_of_index(&inquiry->arena, index).keys;
    }
    value_tree_free(&tree);
    return best;
}

/* A field of a record may have been an item of a tuple. */
static bool is_at_route(struct inquiry *inquiry, struct held *held, struct route route,
                        const struct wanted *wanted)
{
    struct held part = *held;
    for (size_t i = 0; i < route.count; i++) {
        struct held whole = part;
        part = held_part(inquiry, whole, route.keys[i]);
        if (!part.value.spelling.data && route.keys[i].position)
            part = held_part(inquiry, whole,
                             *route_of_index(&inquiry->arena, route.keys[i].position - 1).keys);
    }
    if (!route.count || likeness_of(wanted, part.value.spelling, part.value.identity) != LIKE_SAME)
        return false;
    *held = part;
    return true;
}

/* Of equal values, the likeliest is at the same place as before, or at that place in another item.
 */
static bool narrow_by_hint(struct inquiry *inquiry, struct held *held, const struct wanted *wanted)
{
    struct route hint = wanted->hint;
    if (is_at_route(inquiry, held, hint, wanted))
        return true;
    for (int i = 0; hint.count > 1 && i < ITEMS_MOST; i++)
        if (is_at_route(inquiry, held,
                        route_join(&inquiry->arena, route_of_index(&inquiry->arena, i),
                                   route_after(hint, 1)),
                        wanted))
            return true;
    return is_at_route(inquiry, held, route_after(hint, 1), wanted);
}

/* For an item that the spelling leaves out. */
static bool narrow_by_changes(struct inquiry *inquiry, struct held *held,
                              const struct wanted *wanted)
{
    struct db *db = inquiry->db;
    int64_t identity = held->value.identity;
    struct change change;
    if (query_in_place(db, identity, held->point, &change) && !held->moved.identity) {
        held->moved.identity = identity;
        held->moved.keys = held->route.count;
        return false;
    }
    if (last_like(db, series_altered(db, identity), held->point, wanted, LIKE_HOLDS, &change))
        *held = held_of_change(inquiry, &change, held->point);
    else if (text_ends(held->value.spelling, TEXT("}")) &&
             query_part(db, identity, wanted->value, held->point, &change))
        *held = held_part(inquiry, *held, (struct key){wanted->value, .is_itself = true});
    else
        return false;
    return true;
}

void narrow(struct inquiry *inquiry, struct held *held, struct wanted *wanted)
{
    for (int depth = 0; wanted->is_inside && held->value.spelling.data && depth < DEEPEST_ITEM;
         depth++) {
        struct text spelling = held_spelling(inquiry, held);
        struct key key;
        if (likeness_of(wanted, spelling, held->value.identity) == LIKE_SAME) {
            wanted->is_inside = wanted->is_printed = false;
            wanted->hint.count = 0;
            wanted->value = spelling;
            return;
        }
        if (narrow_by_hint(inquiry, held, wanted))
            wanted->hint.count = 0;
        else if (likest_item(inquiry, spelling, wanted, &key) >= LIKE_HOLDS)
            *held = held_part(inquiry, *held, key);
        else if (!narrow_by_changes(inquiry, held, wanted))
            return;
        held->is_guess |= !wanted->identity || held->value.identity != wanted->identity;
    }
}

/* What the statement has of the item: the item itself, and the container as it was before. */
struct evidence {
    bool reads_item;
    enum likeness container;
};

static void weigh(const struct execution *execution, const struct node *node, int64_t container,
                  const struct wanted *item, struct evidence *evidence)
{
    struct held held = evaluate(execution, node);
    enum likeness likeness =
        likeness_of(item, held_spelling(execution->inquiry, &held), held.value.identity);
    if (held.value.identity == container)
        evidence->container = likeness;
    else if (likeness == LIKE_SAME)
        evidence->reads_item = true;
    else if (!is_reference(node) || !held.value.spelling.data)
        FOR_EACH_CHILD (child, node)
            weigh(execution, child, container, item, evidence);
}

static bool brings_item(struct inquiry *inquiry, const struct change *change,
                        const struct wanted *item, bool shows_item)
{
    const struct execution *execution = execution_of_change(inquiry, change);
    struct evidence evidence = {false, LIKE_UNKNOWN};
    weigh(execution, execution->statement->root, change->identity, item, &evidence);
    return evidence.container < LIKE_HOLDS &&
           (evidence.reads_item || (shows_item && evidence.container == LIKE_NOT));
}

/* Gives the latest change in place after `floor` that brought the item. Failing that it gives the
 * first of all, from which the search goes on in the container as it was; or else 0. */
static int64_t last_mover(struct inquiry *inquiry, const struct held *held,
                          const struct wanted *item, const struct change *floor)
{
    struct db *db = inquiry->db;
    struct series series = series_in_place(db, held->moved.identity);
    struct change_texts texts = {0};
    struct change change, before;
    int64_t index = series_count_until(db, series, held->point), found = 0;
    int statements = 0;
    for (int i = 0; !found && i < MOST_CHANGES_SEARCHED && statements < MOST_STATEMENTS_SEARCHED &&
                    series_at(db, series, --index, &change) &&
                    !(floor && has_happened(&change, point_before(floor)));
         i++) {
        if (series_at(db, series, index - 1, &before) &&
            likeness_of_change(db, item, &before, &texts) >= LIKE_HOLDS)
            continue;
        statements++;
        if ((!index && !floor) ||
            brings_item(inquiry, &change, item,
                        likeness_of_change(db, item, &change, &texts) >= LIKE_HOLDS))
            found = change.id;
    }
    change_texts_free(&texts);
    return found;
}

struct lead lead_to_mover(struct inquiry *inquiry, const struct held *held, struct wanted wanted)
{
    struct wanted item = wanted;
    bool is_known = held->moved.item.spelling.data;
    if (is_known)
        item = (struct wanted){.value = held->moved.item.spelling,
                               .identity = held->moved.item.identity};
    struct change set;
    bool was_set = last_like(inquiry->db, series_altered(inquiry->db, held->moved.identity),
                             held->point, &item, is_known ? LIKE_SAME : LIKE_HOLDS, &set);
    int64_t mover = last_mover(inquiry, held, &item, was_set ? &set : NULL);
    if (mover || !was_set || !is_known)
        wanted = anywhere_inside(wanted);
    else
        wanted.route = route_after(held->route, held->moved.keys + 1);
    return (struct lead){mover || was_set ? LEAD_CHANGE : LEAD_NONE,
                         mover || !was_set ? mover : set.id, .wanted = wanted, .is_guess = true};
}

struct lead lead_to_namesake(struct inquiry *inquiry, const struct key *key, struct wanted wanted,
                             struct point point, uint32_t lane)
{
    struct db *db = inquiry->db;
    struct change_texts texts = {0};
    struct change change;
    bool found = key && key->is_field &&
                 last_like(db, series_named(db, key->name).set, point, &wanted, LIKE_SAME, &change);
    for (int64_t i = 1; !found && (key || wanted.identity || is_rare(wanted.value)) &&
                        i <= MOST_CHANGES_SEARCHED && query_change(db, point.change - i, &change) &&
                        change.lane == lane;
         i++) {
        if (change.kind >= VARIABLE_FRAME || change.flags & (CHANGE_SEEN | CHANGE_IN_PLACE))
            continue;
        found = wanted.identity
                    ? change.identity == wanted.identity
                    : (!key || change.kind == VARIABLE_ITEM) &&
                          likeness_of_change(db, &wanted, &change, &texts) == LIKE_SAME &&
                          (!key || text_equal(buffer_text(&texts.name), key->name));
    }
    change_texts_free(&texts);
    wanted.route = (struct route){0};
    wanted.is_inside = wanted.is_printed = false;
    if (found && !wanted.identity)
        wanted.value = held_of_change(inquiry, &change, point).value.spelling;
    return found ? (struct lead){LEAD_CHANGE, change.id, .wanted = wanted, .is_guess = true}
                 : (struct lead){0};
}
