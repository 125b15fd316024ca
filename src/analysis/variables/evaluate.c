#include "analysis/variables/evaluate.h"

#include "analysis/variables/builtins.h"
#include "analysis/words.h"
#include "base/json.h"
#include "base/units.h"
#include "values/bounds.h"
#include "values/value.h"

#include <math.h>

static bool assigns(const struct node *target, struct text text)
{
    if (target->kind == NODE_LIST)
        FOR_EACH_CHILD (item, target)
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
    FOR_EACH_CHILD (child, around)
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
    FOR_EACH_CHILD (child, around)
        loop = loop ? loop : loop_of(child, name);
    if (around->kind == NODE_COMPREHENSION)
        FOR_EACH_CHILD (child, around)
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
    if (find_variable(execution, name, point, &change) ||
        find_imported(execution, name, point, &change))
        return held_of_change(execution->inquiry, &change, point);
    /* It may be the reader of an attribute. */
    if (is_ruby(execution->statement->syntax) && execution->line && is_letter(*name.data) &&
        !is_listed(name, "self")) {
        struct held field = evaluate_name(
            execution, arena_format(&execution->inquiry->arena, "@%.*s", TEXT_ARGS(name)), point);
        if (field.value.spelling.data)
            return field;
    }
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

static bool is_getattr(const struct node *node)
{
    return node->kind == NODE_CALL && text_equal(node->first->text, TEXT("getattr")) &&
           node->first->next && node->first->next->next;
}

/* d.get(k), h.fetch(k) and xs.pop() read an item too. */
static bool is_look_up(const struct node *node)
{
    const struct node *called = node->first;
    return node->kind == NODE_CALL && called->kind == NODE_FIELD &&
           is_listed(called->word, called->next ? "get fetch setdefault pop" : "pop popleft");
}

static const struct node *whole_of(const struct node *part)
{
    return is_getattr(part)          ? part->first->next
           : part->kind == NODE_CALL ? part->first->first
                                     : part->first;
}

bool find_part(const struct execution *execution, const struct node *node, struct held *whole,
               struct key *key)
{
    if (node->kind == NODE_NAME) {
        *whole = evaluate_name(execution, TEXT("self"), point_of(execution, node));
        *key = (struct key){node->text, .is_field = true};
        return has_shape(node->text, "@");
    }
    *whole = evaluate(execution, whole_of(node));
    if (!whole->call && !whole->node)
        whole->point = point_of(execution, node);
    if (is_getattr(node)) {
        struct text name = evaluate(execution, whole_of(node)->next).value.spelling;
        *key = (struct key){value_unquoted(name), .is_field = true};
        return is_string(name);
    }
    if (node->kind != NODE_FIELD) {
        *key = (struct key){.name = node->first->next
                                        ? evaluate(execution, node->first->next).value.spelling
                                    : is_listed(node->first->word, "pop") ? TEXT("-1")
                                                                          : TEXT("0")};
        return key->name.size;
    }
    if (execution->statement->syntax->ignores_case) {
        *key = (struct key){field_in_any_case(execution->inquiry, whole, node->word),
                            .is_field = true};
        return true;
    }
    /* Ruby's readers of attributes are not recorded as calls. */
    *key =
        (struct key){is_ruby(execution->statement->syntax) && !has_shape(node->word, "@")
                         ? arena_format(&execution->inquiry->arena, "@%.*s", TEXT_ARGS(node->word))
                         : mangled(execution, node->word),
                     .is_field = true};
    return true;
}

/* Those that give an end of an array, and a module's constants. */
static struct held evaluate_ruby_method(struct inquiry *inquiry, struct held whole,
                                        struct text name)
{
    struct change constant;
    if (has_shape(whole.value.spelling, "[") && is_listed(name, "first shift last pop"))
        return held_part(
            inquiry, whole,
            *route_of_index(&inquiry->arena, is_listed(name, "first shift") ? 0 : -1).keys);
    if (!is_class_name(name) || !query_global(inquiry->db, 0, name, whole.point, &constant))
        return (struct held){.point = whole.point};
    struct held held = held_of_change(inquiry, &constant, whole.point);
    held.is_guess = series_named(inquiry->db, name).set.count > 1;
    return held;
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
    struct text owner =
        whole.value.spelling.data ? class_of(whole.value.spelling) : node_name(whole_of(node));
    struct change member;
    if (!part.value.spelling.data && key.is_field &&
        find_member(execution->inquiry, owner,
                    node->kind == NODE_FIELD && has_shape(key.name, "@") ? node->word : key.name,
                    whole.point, &member))
        return held_of_change(execution->inquiry, &member, whole.point);
    if (!part.value.spelling.data && node->kind == NODE_FIELD &&
        is_ruby(execution->statement->syntax))
        part = evaluate_ruby_method(execution->inquiry, whole, node->word);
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
        are_whole && is_ruby(execution->statement->syntax) && is_listed(node->word, "/");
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
    FOR_EACH_CHILD (item, node) {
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
    size_t count;
    const struct argument *first = arguments_of(inquiry, callee->call.id, &count);
    struct text self =
        count && is_python(execution->statement->syntax) ? first->name : TEXT("self");
    if (query_local(inquiry->db, callee->call.id, self, end, &object))
        made.value = held_of_change(inquiry, &object, end).value;
    return made;
}

static struct held unpack(struct inquiry *inquiry, struct held whole, const struct node *target,
                          struct text name)
{
    int64_t index = 0;
    if (target->kind == NODE_LIST)
        FOR_EACH_CHILD (item, target) {
            if (assigns(item, name))
                return unpack(
                    inquiry,
                    held_part(inquiry, whole, *route_of_index(&inquiry->arena, index).keys), item,
                    name);
            index++;
        }
    return whole;
}

/* The comprehension with this loop, if the call that is just being made is inside it; else NULL. */
static const struct node *under_way(const struct execution *execution, const struct node *around,
                                    const struct node *loop)
{
    const struct node *call =
        execution->callee_count ? execution->callees[execution->callee_count - 1].node : NULL;
    const struct node *found = NULL;
    if (!execution->beginning || !call || node_precedes(around, call) ||
        node_precedes(call, around))
        return NULL;
    FOR_EACH_CHILD (child, around)
        if (!found)
            found = child != loop                         ? under_way(execution, child, loop)
                    : call->text.size < around->text.size ? around
                                                          : NULL;
    return found;
}

/* Where each turn makes one such call, the calls count the turns. -1 if that is not so. */
static int64_t turn_of_call(const struct execution *execution, const struct node *comprehension)
{
    const struct callee *last = &execution->callees[execution->callee_count - 1];
    int64_t turn = 0;
    if (comprehension->first != last->node || comprehension->first->next->next ||
        !execution->has_all_callees ||
        is_generator_expression(execution->inquiry->db, &execution->call))
        return -1;
    for (const struct callee *each = execution->callees; each < last; each++) {
        if (each->call.function == last->call.function && each->node)
            return -1;
        turn += each->call.function == last->call.function;
    }
    return turn;
}

/* The variable of a comprehension has had many values, and hides any other of its name. */
static struct held evaluate_loop_variable(const struct execution *execution,
                                          const struct node *loop, const struct node *name)
{
    struct inquiry *inquiry = execution->inquiry;
    const struct node *running = under_way(execution, execution->statement->root, loop);
    int64_t turn = loop == execution->loop ? execution->turn
                   : running               ? turn_of_call(execution, running)
                                           : -1;
    if (turn >= 0) {
        struct held items = evaluate(execution, loop->first->next);
        struct key key = *route_of_index(&inquiry->arena, turn).keys;
        if (loop == execution->loop || has_shape(items.value.spelling, "[") ||
            has_shape(items.value.spelling, "("))
            return unpack(inquiry, held_part(inquiry, items, key), loop->first, name->text);
    }
    if (!running && !(execution->call.id && is_generator_expression(inquiry->db, &execution->call)))
        return (struct held){.point = execution->start};
    /* A turn that gives it the value that it had records no change. */
    struct held held = evaluate_name(execution, name->text, execution->end);
    struct change change;
    held.is_guess |=
        !is_generator_expression(inquiry->db, &execution->call) ||
        (query_change(inquiry->db, held.change, &change) && change.call != execution->call.id);
    return held;
}

/* These give 1 for true, 0 for false and -1 if that cannot be told. */

static int compare(const struct execution *execution, const struct node *node)
{
    const struct node *right = node->first->next;
    bool is_negated = right->kind == NODE_OPERATION && is_listed(right->word, "not");
    struct text a = evaluate(execution, node->first).value.spelling,
                b = evaluate(execution, is_negated ? right->first : right).value.spelling;
    long double x, y;
    if (a.data && is_listed(node->word, "is") && text_equal(b, TEXT("None")))
        return text_equal(a, b) != is_negated;
    if (is_negated || !is_listed(node->word, "< > <= >= == != -lt -gt -le -ge -eq -ne") ||
        !read_number(a, &x) || !read_number(b, &y))
        return -1;
    return is_listed(node->word, x < y   ? "< <= != -lt -le -ne"
                                 : x > y ? "> >= != -gt -ge -ne"
                                         : "<= >= == -le -ge -eq");
}

static int truth_of_held(const struct execution *execution, const struct node *node,
                         struct held held)
{
    struct text test = held_spelling(execution->inquiry, &held);
    bool python = is_python(execution->statement->syntax);
    if (!test.data)
        return node->kind == NODE_OPERATION && node->first->next ? compare(execution, node) : -1;
    /* An object of Python's may decide for itself. */
    if (execution->statement->syntax->has_hyphens || text_equal(test, TEXT(MASKED)) ||
        (python && held.value.identity && is_letter(*test.data)))
        return -1;
    return !is_listed(test, python ? "None False 0 0.0 '' \"\" b'' [] {} ()" : "nil false");
}

static int truth_of(const struct execution *execution, const struct node *node)
{
    if (node->kind != NODE_OPERATION || node->first->next || !is_listed(node->word, "not !"))
        return truth_of_held(execution, node, evaluate(execution, node));
    int truth = truth_of(execution, node->first);
    return truth < 0 ? truth : !truth;
}

const struct node *chosen_of(const struct execution *execution, const struct node *choice)
{
    const struct node *first = choice->first, *second = first->next;
    int truth = truth_of(execution, second->next ? second->next : first);
    return truth < 0 ? NULL : truth != is_listed(choice->word, "and &&") ? first : second;
}

/* After `get = table.get`, get(key) reads an item of that table. */
static bool evaluate_bound_get(const struct execution *execution, const struct node *call,
                               struct held *item)
{
    struct inquiry *inquiry = execution->inquiry;
    struct change change;
    if (call->first->kind != NODE_NAME || !call->first->next)
        return false;
    struct held method = evaluate(execution, call->first);
    if (!has_shape(method.value.spelling, "<built-in") ||
        !find_word(method.value.spelling, TEXT("get")) ||
        !query_change(inquiry->db, method.change, &change))
        return false;
    const struct execution *binding = execution_of_change(inquiry, &change);
    const struct node *root = binding->statement->root;
    if (root->kind != NODE_ASSIGNMENT || root->first->next->kind != NODE_FIELD ||
        !is_reference(root->first->next))
        return false;
    struct held table = evaluate(binding, root->first->next->first);
    struct key key = {.name = evaluate(execution, call->first->next).value.spelling};
    table.point = method.point;
    if (!key.name.size || table.node)
        return false;
    *item = held_part(inquiry, table, key);
    return item->value.spelling.data;
}

struct held evaluate(const struct execution *execution, const struct node *node)
{
    const struct callee *callee = callee_of(execution, node);
    struct held made = {{.when = execution->end}, execution->end, .node = node};
    const struct node *loop, *chosen;
    struct held item;
    int64_t length;
    if (callee)
        return evaluate_callee(execution, callee);
    if (node->kind == NODE_NAME && (loop = loop_of(execution->statement->root, node)))
        return evaluate_loop_variable(execution, loop, node);
    /* The left of a long chain is evaluated only once, or the time would double with each link. */
    if (node->kind == NODE_CHOICE && !node->first->next->next && node->first->kind == NODE_CHOICE) {
        int truth = truth_of_held(execution, node->first, item = evaluate(execution, node->first));
        return truth < 0                                  ? made
               : truth != is_listed(node->word, "and &&") ? item
                                                          : evaluate(execution, node->first->next);
    }
    if (node->kind == NODE_CHOICE && (chosen = chosen_of(execution, node)))
        return evaluate(execution, chosen);
    if (node->kind == NODE_NAME)
        return evaluate_name(execution, node->text, point_of(execution, node));
    if (node->kind == NODE_FIELD || node->kind == NODE_INDEX || is_look_up(node) ||
        is_getattr(node))
        return evaluate_part(execution, node);
    if (node->kind == NODE_CALL && text_equal(node->first->text, TEXT("super")) &&
        is_python(execution->statement->syntax))
        return evaluate_name(execution, TEXT("self"), execution->start);
    if (node->kind == NODE_CALL && evaluate_bound_get(execution, node, &item))
        return item;
    if (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "||="))
        return evaluate(execution,
                        truth_of(execution, node->first) > 0 ? node->first : node->first->next);
    if (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "= :="))
        return evaluate(execution, node->first->next);
    if (node->kind == NODE_LITERAL ||
        ((node->kind == NODE_LIST || node->kind == NODE_MAP) && !node->first))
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
