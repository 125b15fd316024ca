/* Finds the expression that a call gave for a parameter. */

#include "analysis/origin/trail.h"

#include "analysis/variables/builtins.h"
#include "analysis/words.h"
#include "base/units.h"
#include "base/words.h"
#include "values/value.h"

enum {
    RECEIVER = -1,
    NO_POSITION = -2,
    MOST_LINES_TO_PARAMETER = 200
};

struct parameter {
    struct text name;
    int64_t position; /* among those that follow self */
    int stars;        /* 1 if it takes the remaining arguments, 2 the remaining keywords */
    bool takes_pairs; /* in Ruby, keywords may arrive as one hash */
};

static struct text definition_of(struct inquiry *inquiry, const struct call *call)
{
    return head_of(inquiry, db_function(inquiry->db, call->function))->text;
}

static int stars_of(struct inquiry *inquiry, const struct call *callee, struct text name)
{
    struct text head = definition_of(inquiry, callee);
    const char *at = find_word(head, name), *start = at;
    while (start && start > head.data && start[-1] == '*')
        start--;
    return has_shape(name, "*") ? 1 + has_shape(name, "**") : (int)(at - start);
}

/* How well what a call wrote out fits the values of the parameters after the first `skipped`. */
static int fit_of(const struct execution *execution, const struct node *call,
                  const struct call *callee, size_t skipped)
{
    size_t count;
    const struct argument *arguments = arguments_of(execution->inquiry, callee->id, &count);
    int fit = 0;
    for (const struct node *each = call->first->next;
         each && each->kind != NODE_PAIR && each->kind != NODE_BLOCK && !is_starred(each);
         each = each->next, skipped++) {
        if (skipped >= count)
            return fit - 2;
        if (stars_of(execution->inquiry, callee, arguments[skipped].name))
            break;
        struct wanted got = {.value = arguments[skipped].value};
        struct held given = evaluate(execution, each);
        fit += text_equal(each->text, arguments[skipped].name) && !skipped;
        fit += !may_be(&got, given.value.spelling, given.value.identity)
                   ? -2
                   : likeness_of(&got, given.value.spelling, 0) == LIKE_SAME;
    }
    return fit;
}

/* In Python only the values tell a.f(b) from A.f(a, b), or a method whose self has another name. */
static bool has_receiver(const struct execution *execution, const struct node *call,
                         const struct call *callee, struct text first)
{
    bool is_usual = is_listed(first, "self cls this");
    if (!call || call->kind != NODE_CALL || is_well_known(call->first->text) ||
        !is_python(execution->statement->syntax))
        return is_usual;
    return is_usual !=
           (fit_of(execution, call, callee, !is_usual) > fit_of(execution, call, callee, is_usual));
}

static struct parameter parameter_of(const struct execution *execution, const struct node *call,
                                     const struct call *callee, struct text name)
{
    size_t count;
    const struct argument *arguments = arguments_of(execution->inquiry, callee->id, &count);
    int64_t skipped = count && has_receiver(execution, call, callee, arguments->name);
    int stars = stars_of(execution->inquiry, callee, name);
    struct parameter parameter = {
        name, is_listed(name, "self $this") ? RECEIVER : NO_POSITION, stars,
        is_ruby(execution->statement->syntax) &&
            (stars || is_map(argument_named(execution->inquiry, callee->id, name)))};
    for (size_t i = 0; i < count; i++) {
        struct text bare = arguments[i].name;
        while (has_shape(bare, "*"))
            bare = text_after(bare, 1);
        if (names_variable(execution->statement->syntax, name, bare))
            parameter.position = (int64_t)i - skipped;
    }
    return parameter;
}

/* An item of *args or **kwargs is a parameter of its own. */
static void unstar(struct parameter *parameter, struct wanted *wanted)
{
    int64_t index;
    if (!parameter->stars || !wanted->route.count)
        return;
    if (parameter->stars > 1)
        *parameter =
            (struct parameter){value_unquoted(wanted->route.keys->name), .position = NO_POSITION};
    else if (parse_integer(wanted->route.keys->name, &index) && index >= 0)
        *parameter = (struct parameter){TEXT(""), add_clamped(parameter->position, index),
                                        .takes_pairs = parameter->takes_pairs};
    else
        return;
    wanted->route = route_after(wanted->route, 1);
}

/* What a call may have given for a parameter. */
struct given {
    const struct node *node; /* NULL if it gave nothing */
    struct route route;      /* into that, if it is spread with a star */
};

static const struct node *map_of_pairs(struct arena *arena, const struct node *first)
{
    struct node *map = arena_alloc(arena, 2, sizeof *map);
    map[1] = *first;
    *map = (struct node){NODE_MAP, first->text, TEXT(""), .first = &map[1]};
    return map;
}

static struct given given_for(const struct execution *execution, const struct node *call,
                              struct parameter parameter)
{
    struct arena *arena = &execution->inquiry->arena;
    struct given given = {0};
    int64_t position = parameter.position;
    for (const struct node *each = call->first ? call->first->next : NULL;
         each && (each->kind != NODE_BLOCK || !is_ruby(execution->statement->syntax));
         each = each->next) {
        if (each->kind == NODE_PAIR) {
            struct text key = text_after(each->key->text, has_shape(each->key->text, "-"));
            if (names_variable(execution->statement->syntax, key, parameter.name))
                return (struct given){.node = each->first};
            if (parameter.takes_pairs && !position--)
                given.node = map_of_pairs(arena, each);
        } else if (!is_starred(each)) {
            given.node = position-- ? given.node : each;
        } else if (!given.node && (each->word.size > 1 || position >= 0)) {
            struct key key = each->word.size == 1
                                 ? *route_of_index(arena, position).keys
                                 : (struct key){.name = arena_format(arena, "'%.*s'",
                                                                     TEXT_ARGS(parameter.name))};
            struct held all = evaluate(execution, each->first),
                        one = held_part(execution->inquiry, all, key);
            if (one.value.spelling.data || one.is_cut || !all.value.spelling.data)
                given = (struct given){each->first, route_of_key(arena, key)};
            position = NO_POSITION;
        }
    }
    return given;
}

static const struct callee *callee_among(const struct execution *execution, const struct call *call)
{
    for (size_t i = 0; i < execution->callee_count; i++)
        if (execution->callees[i].call.id == call->id)
            return &execution->callees[i];
    return NULL;
}

static const struct node *receiver_of(const struct node *call, struct text method)
{
    if (call->kind != NODE_CALL)
        return call->first;
    if (is_listed(method, "__call__") && !is_listed(node_name(call), "__call__"))
        return call->first;
    if (call->first->kind == NODE_FIELD)
        return call->first->first;
    return has_shape(method, "__") ? call->first->next : NULL;
}

/* xs[key] = value and box.size = value may be calls. */
static const struct node *given_to_setter(const struct node *root, struct text method,
                                          int64_t position)
{
    if (root->kind == NODE_GROUP)
        FOR_EACH_CHILD (child, root)
            if (child->kind == NODE_ASSIGNMENT && !child->next)
                root = child;
    const struct node *target = root->first;
    if (root->kind != NODE_ASSIGNMENT || !is_listed(root->word, "=") || position == NO_POSITION)
        return NULL;
    bool is_item = target->kind == NODE_INDEX && is_listed(method, "__setitem__ []=");
    method.size -= text_ends(method, TEXT("="));
    if (!is_item && !(target->kind == NODE_FIELD && text_equal(method, target->word)))
        return NULL;
    return position == RECEIVER ? target->first
           : position < is_item ? target->first->next
                                : target->next;
}

static bool spreads(const struct node *call)
{
    FOR_EACH_CHILD (child, call)
        if (is_starred(child))
            return true;
    return false;
}

/* PowerShell declares its parameters below the head. */
static struct text declaration_of(struct inquiry *inquiry, const struct call *call,
                                  struct text name)
{
    const struct function *function = db_function(inquiry->db, call->function);
    const struct source_file *file = source_file(inquiry->sources, function->file);
    struct text variable = arena_format(&inquiry->arena, "$%.*s", TEXT_ARGS(name));
    for (int64_t i = 0; file->syntax->has_hyphens && i < MOST_LINES_TO_PARAMETER; i++)
        if (text_find(source_line_text(file, function->line + i), variable))
            return source_line_text(file, function->line + i);
    return definition_of(inquiry, call);
}

/* A partial, a pipeline or a spread may have passed what the call did not write out. So it is sure
 * only if the declaration shows that value. */
static bool take_default(const struct execution *execution, const struct node *call,
                         const struct call *callee, struct text name, struct wanted wanted,
                         struct verdict *verdict)
{
    struct db *db = execution->inquiry->db;
    bool is_powershell = execution->statement->syntax->has_hyphens;
    bool is_direct =
        is_constructor(db, callee) ||
        text_equal(short_name(db_function(db, callee->function)->name), node_name(call));
    wanted.is_printed = true;
    bool is_shown =
        likeness_of(&wanted, declaration_of(execution->inquiry, callee, name), 0) >= LIKE_HOLDS ||
        (is_powershell && is_listed(wanted.value, "$null $false 0 ''"));
    if (!is_shown && (spreads(call) || !is_direct || is_powershell))
        return false;
    *verdict = guessed(ends_with(execution, NULL, ORIGIN_LITERAL), !is_shown);
    verdict->note = TEXT("none was passed, so it is the parameter's default");
    return true;
}

static bool follow_given(const struct execution *execution, struct given given,
                         struct wanted wanted, struct text *written, struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    wanted.route = route_join(arena, given.route, wanted.route);
    if (!given.node || !try_follow(execution, given.node, wanted, verdict))
        return false;
    if (is_reference(given.node) || !wanted.route.count)
        *written = arena_format(arena, "%.*s%s", TEXT_ARGS(given.node->text),
                                route_text(arena, wanted.route).data);
    return true;
}

bool follow_written(const struct execution *execution, const struct node *call,
                    const struct call *callee, struct text name, struct wanted wanted,
                    struct text *written, struct verdict *verdict)
{
    struct parameter parameter = parameter_of(execution, call, callee, name);
    unstar(&parameter, &wanted);
    struct given given = parameter.position == RECEIVER
                             ? (struct given){.node = receiver_of(call, NO_TEXT)}
                             : given_for(execution, call, parameter);
    return !parameter.stars && follow_given(execution, given, wanted, written, verdict);
}

/* In Ruby, a call with no receiver passes on self, and a bare super the parameters too. */
static bool follow_own(const struct execution *execution, int64_t position, struct wanted wanted,
                       struct verdict *verdict)
{
    struct inquiry *inquiry = execution->inquiry;
    struct change change;
    size_t count;
    const struct argument *own = arguments_of(inquiry, execution->call.id, &count);
    int64_t index = position + (count && is_listed(own->name, "self"));
    if (position < RECEIVER || index >= (int64_t)count ||
        !find_variable(execution, position < 0 ? TEXT("self") : own[index].name, execution->start,
                       &change))
        return false;
    struct held held =
        descend(inquiry, held_of_change(inquiry, &change, execution->start), &wanted);
    if (!wanted.is_inside && !may_be(&wanted, held.value.spelling, held.value.identity))
        return false;
    verdict->next = lead_to(inquiry, &held, wanted);
    return verdict->next.kind;
}

bool is_call_of(const struct execution *execution, const struct call *callee)
{
    const struct callee *made = callee_among(execution, callee);
    struct text name = short_name(db_function(execution->inquiry->db, callee->function)->name);
    return made && (!is_resumable(execution->inquiry->db, callee) ||
                    (made->node && text_equal(node_name(made->node), name)));
}

bool follow_argument(const struct execution *execution, const struct call *callee, struct text name,
                     struct wanted wanted, struct text *written, struct verdict *verdict)
{
    struct db *db = execution->inquiry->db;
    const struct callee *made = callee_among(execution, callee);
    /* PowerShell's $_ comes down the pipeline. */
    bool is_piped = execution->statement->syntax->has_hyphens && is_listed(name, "_");
    const struct node *call = made && !is_piped ? made->node : NULL;
    struct text method = short_name(db_function(db, callee->function)->name);
    struct parameter parameter = parameter_of(execution, call, callee, name);
    if (call && parameter.position == RECEIVER && is_constructor(db, callee) &&
        !is_listed(node_name(call), "__init__ super")) {
        *verdict = made_by(execution, call, &wanted);
        return true;
    }
    unstar(&parameter, &wanted);
    if (call && parameter.stars && !wanted.is_inside) {
        *verdict = ends_with(execution, call, ORIGIN_COMPUTED);
        return true;
    }
    if (call && parameter.position == RECEIVER && is_ruby(execution->statement->syntax) &&
        (call->kind == NODE_CALL ? call->first : call)->kind == NODE_NAME)
        return follow_own(execution, RECEIVER, wanted, verdict);
    struct given given = {
        .node = given_to_setter(execution->statement->root, method, parameter.position)};
    if (!given.node && call && parameter.position == RECEIVER)
        given.node = receiver_of(call, method);
    else if (!given.node && call && !parameter.stars)
        given = given_for(execution, call, parameter);
    if (follow_given(execution, given, wanted, written, verdict)) {
        *verdict = guessed(*verdict, made && made->is_ambiguous);
        return true;
    }
    if (call && text_equal(call->text, TEXT("super")))
        return follow_own(execution, parameter.position, wanted, verdict);
    if (call && (call->kind == NODE_CALL || !is_python(execution->statement->syntax)) &&
        !given.node && !parameter.stars && parameter.position >= 0 &&
        take_default(execution, call, callee, name, wanted, verdict))
        return true;
    if (follow_likest(
            execution,
            call && !execution->statement->syntax->has_hyphens ? call : execution->statement->root,
            anywhere_inside(wanted), LIKE_UNKNOWN, verdict))
        return true;
    wanted.route = route_join(&execution->inquiry->arena, given.route, wanted.route);
    if (given.node)
        *verdict = guessed(follow_node(execution, given.node, wanted), true);
    return given.node;
}
