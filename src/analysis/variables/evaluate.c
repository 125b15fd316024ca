#include "analysis/variables/evaluate.h"

#include "analysis/words.h"
#include "base/units.h"
#include "query/values.h"
#include "values/bounds.h"
#include "values/stored.h"

#include <math.h>
#include <strings.h>

enum {
    MOST_ENCLOSING_FRAMES = 20,
    MOST_LOCALS = 200
};

struct route route_join(struct arena *arena, struct route first, struct route second)
{
    if (!first.count || !second.count)
        return first.count ? first : second;
    struct key *keys = arena_alloc(arena, first.count + second.count, sizeof *keys);
    memcpy(keys, first.keys, first.count * sizeof *keys);
    memcpy(keys + first.count, second.keys, second.count * sizeof *keys);
    return (struct route){keys, first.count + second.count};
}

static struct route route_of_key(struct arena *arena, struct key key)
{
    struct key *kept = arena_alloc(arena, 1, sizeof *kept);
    *kept = key;
    return (struct route){kept, 1};
}

struct route route_of_index(struct arena *arena, int64_t index)
{
    return route_of_key(arena, (struct key){.name = arena_format(arena, "%lld", (long long)index)});
}

struct text route_text(struct arena *arena, struct route route)
{
    struct text text = TEXT("");
    for (size_t i = 0; i < route.count; i++)
        text = arena_format(arena, route.keys[i].is_field ? "%s.%.*s" : "%s[%.*s]", text.data,
                            TEXT_ARGS(route.keys[i].name));
    return text;
}

struct held held_of_change(struct inquiry *inquiry, const struct change *change, struct point point)
{
    struct change_texts texts = {0};
    query_change_texts(inquiry->db, change, &texts);
    struct text spelling = texts.json.size ? buffer_text(&texts.value) : NO_TEXT;
    struct held held = {
        {arena_copy(&inquiry->arena, spelling), point_after(change), change->identity},
        point,
        .change = change->id};
    change_texts_free(&texts);
    return held;
}

struct held held_of_result(struct inquiry *inquiry, const struct call *call)
{
    struct values values = {0};
    struct point point = point_at_return(inquiry->db, call);
    struct held held = {
        {NO_TEXT, point, query_result_identity(inquiry->db, call)}, point, .call = call->id};
    query_values(inquiry->db, call->id, &values);
    if (values.result.size)
        held.value.spelling = arena_copy(
            &inquiry->arena, json_unquote(buffer_text(&values.result), &values.exception));
    values_free(&values);
    return held;
}

const struct argument *arguments_of(struct inquiry *inquiry, int64_t call, size_t *count)
{
    struct values values = {0};
    ARRAY(struct argument) list = {0};
    query_values(inquiry->db, call, &values);
    struct json json = json_over(buffer_text(&values.arguments));
    struct text key;
    for (json_open(&json, '{'); values.arguments.size && json_next_key(&json, &key);) {
        struct argument *argument = ARRAY_ADD(list);
        argument->name = arena_copy(&inquiry->arena, json_unescape(key, &values.result));
        argument->value =
            arena_copy(&inquiry->arena, json_unquote(json_take(&json), &values.result));
    }
    values_free(&values);
    *count = list.count;
    return *ARRAY_ADD(inquiry->arena.blocks) = list.items;
}

struct text argument_named(struct inquiry *inquiry, int64_t call, struct text name)
{
    size_t count;
    const struct argument *arguments = arguments_of(inquiry, call, &count);
    for (size_t i = 0; i < count; i++)
        if (text_equal(arguments[i].name, name))
            return arguments[i].value;
    return NO_TEXT;
}

struct text held_spelling(struct inquiry *inquiry, const struct held *held)
{
    if (!held->value.identity || !held->value.spelling.data)
        return held->value.spelling;
    struct buffer now = {0};
    add_contents(&now, inquiry->db, held->value, held->point);
    struct text spelling = arena_copy(&inquiry->arena, buffer_text(&now));
    buffer_free(&now);
    return spelling;
}

/* Fields and items */

struct text recorded_key(struct inquiry *inquiry, int64_t identity, struct text key)
{
    struct text bare = value_unquoted(key);
    if (!identity || bare.size + 2 != key.size)
        return key;
    struct variable_series series = series_of_part(inquiry->db, identity, key);
    if (series.set.count || series.seen.count)
        return key;
    struct text other =
        arena_format(&inquiry->arena, *key.data == '"' ? "'%.*s'" : "\"%.*s\"", TEXT_ARGS(bare));
    series = series_of_part(inquiry->db, identity, other);
    return series.set.count || series.seen.count ? other : key;
}

/* Brings the spelling up to the last change in place, and gives when that was. */
static struct point catch_up(struct inquiry *inquiry, struct held *whole)
{
    struct change moved;
    if (!query_in_place(inquiry->db, whole->value.identity, whole->point, &moved))
        return (struct point){0};
    if (!has_happened(&moved, whole->value.when))
        whole->value = held_of_change(inquiry, &moved, whole->point).value;
    return point_after(&moved);
}

static int64_t length_of(struct inquiry *inquiry, struct held whole)
{
    struct value_tree tree = {0};
    catch_up(inquiry, &whole);
    const struct value_node *list =
        whole.value.spelling.data
            ? value_container(value_parse(&tree, whole.value.spelling, WHOLE_VALUE))
            : NULL;
    int64_t length = list && list->kind == VALUE_LIST
                         ? length_at(inquiry->db, whole.value, value_length(list), whole.point)
                         : -1;
    value_tree_free(&tree);
    return length;
}

/* What the spelling shows at the key, or NO_TEXT. It also tells a field's position. */
static struct text shown_part(struct inquiry *inquiry, struct text spelling, struct key *key,
                              bool *is_list)
{
    struct value_tree tree = {0};
    const struct value_node *whole =
        spelling.data ? value_container(value_parse(&tree, spelling, WHOLE_VALUE)) : NULL;
    struct value_key sought = {KEY_NAME, .name = value_unquoted(key->name)};
    struct text shown = NO_TEXT;
    *is_list = whole && whole->kind == VALUE_LIST;
    if (!key->is_field && parse_integer(key->name, &sought.index))
        sought.kind = whole && whole->kind == VALUE_OBJECT ? KEY_POSITION : KEY_INDEX;
    else if (!key->is_field && sought.name.size < key->name.size)
        sought.kind = KEY_STRING;
    sought.name = text_after(sought.name, !key->is_field && has_shape(key->name, ":"));
    int position = 0;
    if (whole)
        FOR_EACH_ITEM (item, whole)
            key->position =
                ++position && text_equal(item->key, key->name) ? position : key->position;
    const struct value_node *part =
        whole ? value_find(&tree, spelling, (struct value_path){&sought, 1}) : NULL;
    if (part && part->text.size && part->kind != VALUE_CUT)
        shown = arena_copy(&inquiry->arena, part->text);
    value_tree_free(&tree);
    return shown;
}

static bool is_earlier(struct point a, struct point b)
{
    return a.time != b.time ? a.time < b.time : a.change < b.change;
}

struct held held_part(struct inquiry *inquiry, struct held whole, struct key key)
{
    int64_t identity = whole.value.identity, index, length;
    struct point moved = catch_up(inquiry, &whole);
    if (!key.is_field && parse_integer(key.name, &index) && index < 0 &&
        (length = length_of(inquiry, whole)) >= -index)
        key = *route_of_index(&inquiry->arena, length + index).keys;
    key.name = recorded_key(inquiry, identity, key.name);
    bool is_list;
    struct text shown = shown_part(inquiry, whole.value.spelling, &key, &is_list);
    struct held part = whole;
    part.value = (struct spelled){shown, whole.value.when, 0};
    part.route = route_join(&inquiry->arena, whole.route, route_of_key(&inquiry->arena, key));

    struct change change;
    if (query_part(inquiry->db, identity, key.name, whole.point, &change)) {
        struct held set = held_of_change(inquiry, &change, whole.point);
        bool is_newest = !is_earlier(set.value.when, whole.value.when);
        bool may_have_moved = is_earlier(set.value.when, moved) && (is_list || shown.data);
        bool agrees = shown.data ? text_equal(shown, set.value.spelling) : !may_have_moved;
        if (is_newest || agrees || (change.identity && !may_have_moved)) {
            if (!is_newest && shown.data)
                set.value = (struct spelled){shown, whole.value.when, change.identity};
            set.is_guess = whole.is_guess;
            if (!(change.flags & CHANGE_SEEN))
                return set;
            part.value = set.value;
        }
    }
    if (!part.moved.identity && moved.change) {
        part.moved.identity = identity;
        part.moved.keys = whole.route.count;
        part.moved.item = part.value;
    }
    return part;
}

/* Names */

static struct text without_sigil(struct text name)
{
    const char *colon = has_shape(name, "$") ? text_find(name, TEXT(":")) : NULL;
    return text_after(name, colon ? (size_t)(colon + 1 - name.data) : has_shape(name, "$"));
}

bool names_variable(const struct syntax *syntax, struct text written, struct text recorded)
{
    if (!syntax->ignores_case)
        return text_equal(written, recorded);
    written = without_sigil(written);
    recorded = without_sigil(recorded);
    return written.size && written.size == recorded.size &&
           !strncasecmp(written.data, recorded.data, written.size);
}

/* PowerShell's names have no case, and may have a scope. */
static bool find_loosely(const struct execution *execution, int64_t call, struct text name,
                         struct point point, struct change *change)
{
    struct changes locals = {0};
    struct change_texts texts = {0};
    bool found = false;
    query_locals(execution->inquiry->db, call, point, MOST_LOCALS, &locals);
    for (size_t i = 0; i < locals.count && !found; i++) {
        query_change_texts(execution->inquiry->db, &locals.items[i], &texts);
        if ((found = names_variable(execution->statement->syntax, name, buffer_text(&texts.name))))
            *change = locals.items[i];
    }
    change_texts_free(&texts);
    free(locals.items);
    return found;
}

static bool find_local(const struct execution *execution, int64_t call, struct text name,
                       struct point point, struct change *change)
{
    return query_local(execution->inquiry->db, call, name, point, change) ||
           (execution->statement->syntax->ignores_case &&
            find_loosely(execution, call, name, point, change));
}

/* A block sees the variables of the method that it is in, and in PowerShell a function sees those
 * of its callers. */
static bool find_enclosing(const struct execution *execution, struct text name, struct point point,
                           struct change *change)
{
    struct db *db = execution->inquiry->db;
    bool is_dynamic = execution->statement->syntax->ignores_case;
    struct call frame = execution->call;
    bool goes_on = frame.id && (is_dynamic || is_nested_code(db, &frame));
    for (int i = 0; goes_on && i < MOST_ENCLOSING_FRAMES && query_call(db, frame.parent, &frame);
         i++) {
        const char *file = db_function(db, frame.function)->file;
        if ((is_dynamic || (file && execution->file && !strcmp(file, execution->file))) &&
            find_local(execution, frame.id, name, point, change))
            return true;
    }
    return false;
}

bool find_variable(const struct execution *execution, struct text name, struct point point,
                   struct change *change)
{
    struct db *db = execution->inquiry->db;
    if (!db_summary(db)->changes)
        return false;
    if (find_local(execution, execution->call.id, name, point, change) ||
        find_enclosing(execution, name, point, change) ||
        query_global(db, execution->call.id, name, point, change))
        return true;
    struct text bare = without_sigil(name);
    return execution->statement->syntax->ignores_case &&
           (query_global(db, execution->call.id, bare, point, change) ||
            query_global(db, execution->call.id,
                         arena_format(&execution->inquiry->arena, "$%.*s", TEXT_ARGS(bare)), point,
                         change));
}

static bool assigns(const struct node *target, struct text text)
{
    if (target->kind == NODE_LIST)
        FOR_EACH_CHILD(item, target)
    if (assigns(item, text))
        return true;
    return text_equal(target->text, text);
}

/* As `a` is for the second statement of `a = 1; b = a`. */
static bool is_assigned_before(const struct node *around, const struct node *node)
{
    if ((around->kind == NODE_ASSIGNMENT || around->kind == NODE_LOOP) &&
        node_precedes(around, node) && assigns(around->first, node->text))
        return true;
    FOR_EACH_CHILD(child, around)
    if (is_assigned_before(child, node))
        return true;
    return false;
}

/* The loop of a comprehension whose variable the name is; or NULL. */
static const struct node *loop_of(const struct node *around, const struct node *name)
{
    const struct node *loop = NULL;
    if (node_precedes(around, name) || node_precedes(name, around))
        return NULL;
    FOR_EACH_CHILD(child, around)
    loop = loop ? loop : loop_of(child, name);
    if (around->kind == NODE_COMPREHENSION)
        FOR_EACH_CHILD(child, around)
    if (!loop && child->kind == NODE_LOOP && assigns(child->first, name->text) &&
        (node_precedes(name, child) || node_precedes(child, name)))
        loop = child;
    return loop;
}

/* A call further left has run by the time that the node is read. */
static struct point point_of(const struct execution *execution, const struct node *node)
{
    if (is_assigned_before(execution->statement->root, node))
        return execution->end;
    for (size_t i = execution->callee_count; i--;) {
        const struct callee *callee = &execution->callees[i];
        if (callee->node && node_precedes(callee->node, node) &&
            callee->call.end <= execution->end.time)
            return point_at_return(execution->inquiry->db, &callee->call);
    }
    return execution->start;
}

/* In Ruby, `@total` is a field of self. */
static struct held evaluate_name(const struct execution *execution, struct text name,
                                 struct point point)
{
    struct change change;
    if (has_shape(name, "@") && find_variable(execution, TEXT("self"), point, &change))
        return held_part(execution->inquiry, held_of_change(execution->inquiry, &change, point),
                         (struct key){name, .is_field = true});
    if (find_variable(execution, name, point, &change))
        return held_of_change(execution->inquiry, &change, point);
    /* A user may name an argument where there are no variables. The source may mean a later value.
     */
    struct text given = execution->statement->first_line
                            ? NO_TEXT
                            : argument_named(execution->inquiry, execution->call.id, name);
    return given.data ? (struct held){{given, .when = point},
                                      point,
                                      .call = execution->call.id,
                                      .argument = name}
                      : (struct held){.point = point};
}

/* d.get(k), h.fetch(k) and xs.pop() read an item too. */
static bool is_look_up(const struct node *node)
{
    const struct node *called = node->first;
    return node->kind == NODE_CALL && called->kind == NODE_FIELD &&
           is_listed(called->word, called->next ? "get fetch setdefault pop" : "pop popleft");
}

bool find_part(const struct execution *execution, const struct node *node, struct held *whole,
               struct key *key)
{
    if (node->kind == NODE_NAME) {
        *whole = evaluate_name(execution, TEXT("self"), point_of(execution, node));
        *key = (struct key){node->text, .is_field = true};
        return has_shape(node->text, "@");
    }
    *whole = evaluate(execution, node->kind == NODE_CALL ? node->first->first : node->first);
    if (!whole->call && !whole->node)
        whole->point = point_of(execution, node);
    if (node->kind != NODE_FIELD) {
        *key = (struct key){.name = node->first->next
                                        ? evaluate(execution, node->first->next).value.spelling
                                    : is_listed(node->first->word, "pop") ? TEXT("-1")
                                                                          : TEXT("0")};
        return key->name.size;
    }
    /* Ruby's readers of attributes are not recorded as calls. */
    *key =
        (struct key){execution->statement->syntax->has_regexes && !has_shape(node->word, "@")
                         ? arena_format(&execution->inquiry->arena, "@%.*s", TEXT_ARGS(node->word))
                         : node->word,
                     .is_field = true};
    return true;
}

static struct held evaluate_part(const struct execution *execution, const struct node *node)
{
    struct held whole, made = {.point = execution->start, .node = node};
    struct key key;
    if (!find_part(execution, node, &whole, &key))
        return made;
    struct held part = held_part(execution->inquiry, whole, key);
    if (!part.value.spelling.data && node->kind == NODE_FIELD && key.name.size > node->word.size)
        part = held_part(execution->inquiry, whole, (struct key){node->word, .is_field = true});
    bool may_be_method = node->kind == NODE_CALL || !is_python(execution->statement->syntax);
    return part.value.spelling.data || !may_be_method ? part : made;
}

/* What the statement makes */

static double operate(struct text operator, double a, double b)
{
    return is_listed(operator, "+")    ? a + b
           : is_listed(operator, "-")  ? a - b
           : is_listed(operator, "*")  ? a * b
           : is_listed(operator, "//") ? floor(a / b)
           : is_listed(operator, "/")  ? a / b
           : is_listed(operator, "%")  ? a - b * floor(a / b)
           : is_listed(operator, ">>") ? floor(a / exp2(b))
           : is_listed(operator, "<<") ? a * exp2(b)
                                       : NAN;
}

/* Enough to work out an index, or to know a printed sum. */
static struct text compute(const struct execution *execution, const struct node *node)
{
    const struct node *left = node->first->next ? node->first : NULL,
                      *right = left ? left->next : node->first;
    long double a = 0, b;
    struct text texts[] = {left ? evaluate(execution, left).value.spelling : TEXT("0"), NO_TEXT};
    if (!read_number(texts[0], &a) ||
        !read_number(texts[1] = evaluate(execution, right).value.spelling, &b))
        return NO_TEXT;
    int64_t whole;
    bool are_whole = parse_integer(texts[0], &whole) && parse_integer(texts[1], &whole);
    bool is_floored =
        are_whole && execution->statement->syntax->has_regexes && is_listed(node->word, "/");
    double result = operate(is_floored ? TEXT("//") : node->word, (double)a, (double)b);
    if (!isfinite(result) || fabs(result) > 0x1p53 || (!left && !is_listed(node->word, "+ -")))
        return NO_TEXT;
    struct buffer digits = {0};
    json_add_double(&digits, result + 0.0);
    struct text spelling = result == floor(result)
                               ? arena_format(&execution->inquiry->arena, "%lld", (long long)result)
                               : arena_copy(&execution->inquiry->arena, buffer_text(&digits));
    buffer_free(&digits);
    return spelling;
}

/* A tuple may be a key. */
static struct text spell_tuple(const struct execution *execution, const struct node *node)
{
    struct text text = TEXT("");
    if (has_shape(node->text, "[") || has_shape(node->text, "{") || !node->first ||
        !node->first->next || !is_python(execution->statement->syntax))
        return NO_TEXT;
    FOR_EACH_CHILD(item, node)
    {
        struct held held = evaluate(execution, item);
        if (!held.value.spelling.data || held.value.identity || text.size > VALUE_TEXT_MOST)
            return NO_TEXT;
        text = arena_format(&execution->inquiry->arena, "%s%s%.*s%s", text.data,
                            text.size ? ", " : "(", TEXT_ARGS(held.value.spelling),
                            item->next ? "" : ")");
    }
    return text;
}

static struct held evaluate_callee(const struct execution *execution, const struct callee *callee)
{
    struct inquiry *inquiry = execution->inquiry;
    struct point end = point_at_return(inquiry->db, &callee->call);
    struct change object;
    if (!is_constructor(inquiry->db, &callee->call))
        return held_of_result(inquiry, &callee->call);
    struct held made = {.point = end, .node = callee->node};
    if (query_local(inquiry->db, callee->call.id, TEXT("self"), end, &object))
        made.value = held_of_change(inquiry, &object, end).value;
    return made;
}

static struct held unpack(struct inquiry *inquiry, struct held whole, const struct node *target,
                          struct text name)
{
    int64_t index = 0;
    if (target->kind == NODE_LIST)
        FOR_EACH_CHILD(item, target)
        {
            if (assigns(item, name))
                return unpack(
                    inquiry,
                    held_part(inquiry, whole, *route_of_index(&inquiry->arena, index).keys), item,
                    name);
            index++;
        }
    return whole;
}

/* The variable of a comprehension has had many values, and hides any other of its name. */
static struct held evaluate_loop_variable(const struct execution *execution,
                                          const struct node *loop, const struct node *name)
{
    struct inquiry *inquiry = execution->inquiry;
    if (loop == execution->loop) {
        struct held items = evaluate(execution, loop->first->next);
        struct key key = *route_of_index(&inquiry->arena, execution->turn).keys;
        return unpack(inquiry, held_part(inquiry, items, key), loop->first, name->text);
    }
    return execution->call.id && is_generator_expression(inquiry->db, &execution->call)
               ? evaluate_name(execution, name->text, execution->end)
               : (struct held){.point = execution->start};
}

/* The side of an `or`, an `and` or a conditional that was taken, if the condition is a plain value;
 * else NULL. */
static const struct node *chosen_of(const struct execution *execution, const struct node *node)
{
    const struct node *first = node->first, *second = first->next;
    struct held held = evaluate(execution, second->next ? second->next : first);
    struct text test = held_spelling(execution->inquiry, &held);
    bool python = is_python(execution->statement->syntax);
    if (!test.data || execution->statement->syntax->has_hyphens || text_equal(test, TEXT(MASKED)) ||
        (python && held.value.identity && is_letter(*test.data)))
        return NULL;
    bool is_false = is_listed(test, python ? "None False 0 0.0 '' \"\" b'' [] {} ()" : "nil false");
    return is_false == is_listed(node->word, "and &&") ? first : second;
}

struct held evaluate(const struct execution *execution, const struct node *node)
{
    const struct callee *callee = callee_of(execution, node);
    struct held made = {{.when = execution->end}, execution->end, .node = node};
    const struct node *loop, *chosen;
    int64_t length;
    if (callee)
        return evaluate_callee(execution, callee);
    if (node->kind == NODE_NAME && (loop = loop_of(execution->statement->root, node)))
        return evaluate_loop_variable(execution, loop, node);
    if (node->kind == NODE_CHOICE && (chosen = chosen_of(execution, node)))
        return evaluate(execution, chosen);
    if (node->kind == NODE_NAME)
        return evaluate_name(execution, node->text, point_of(execution, node));
    if (node->kind == NODE_FIELD || node->kind == NODE_INDEX || is_look_up(node))
        return evaluate_part(execution, node);
    if (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "= :="))
        return evaluate(execution, node->first->next);
    if (node->kind == NODE_LITERAL)
        made.value.spelling = node->text;
    else if (node->kind == NODE_OPERATION)
        made.value.spelling = compute(execution, node);
    else if (node->kind == NODE_LIST)
        made.value.spelling = spell_tuple(execution, node);
    else if (node->kind == NODE_CALL && node->first->next &&
             text_equal(node->first->text, TEXT("len")) &&
             (length = length_of(execution->inquiry, evaluate(execution, node->first->next))) >= 0)
        made.value.spelling = route_of_index(&execution->inquiry->arena, length).keys->name;
    return made;
}
