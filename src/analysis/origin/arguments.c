/* Finds the expression that a call gave for a parameter. */

#include "analysis/origin/trail.h"

#include "base/units.h"
#include "base/words.h"
#include "values/value.h"

enum {
    RECEIVER = -1,
    NO_POSITION = -2,
    MOST_DECORATORS = 20
};

struct parameter {
    struct text name;
    int64_t position; /* among those that follow self */
    int stars;        /* 1 if it takes the remaining arguments, 2 the remaining keywords */
};

static int stars_of(struct inquiry *inquiry, const struct call *callee, struct text name)
{
    const struct function *function = db_function(inquiry->db, callee->function);
    const struct source_file *file = source_file(inquiry->sources, function->file);
    int64_t line = function->line;
    while (line < function->line + MOST_DECORATORS &&
           has_shape(text_trim(source_line_text(file, line)), "@"))
        line++;
    struct text head = statement_in(inquiry, function->file, line)->text;
    const char *at = find_word(head, name), *start = at;
    while (start && start > head.data && start[-1] == '*')
        start--;
    return (int)(at - start);
}

static struct parameter parameter_of(const struct execution *execution, const struct call *callee,
                                     struct text name)
{
    size_t count;
    const struct argument *arguments = arguments_of(execution->inquiry, callee->id, &count);
    int64_t skipped = count && is_listed(arguments->name, "self cls this");
    struct parameter parameter = {name, is_listed(name, "self $this") ? RECEIVER : NO_POSITION,
                                  stars_of(execution->inquiry, callee, name)};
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
        *parameter = (struct parameter){value_unquoted(wanted->route.keys->name), NO_POSITION, 0};
    else if (parse_integer(wanted->route.keys->name, &index) && index >= 0)
        *parameter = (struct parameter){TEXT(""), add_clamped(parameter->position, index), 0};
    else
        return;
    wanted->route = route_after(wanted->route, 1);
}

/* What a call may have given for a parameter. */
struct given {
    const struct node *node; /* NULL if it gave nothing */
    struct route route;      /* into that, if it is spread with a star */
};

static struct given given_for(const struct execution *execution, const struct node *call,
                              struct parameter parameter)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *called = call->kind == NODE_CALL ? call->first : call;
    struct given given = {0};
    int64_t position = parameter.position;
    if (position == RECEIVER)
        return (struct given){.node = called->kind == NODE_FIELD || called->kind == NODE_INDEX
                                          ? called->first
                                          : NULL};
    for (const struct node *each = call->first ? call->first->next : NULL; each;
         each = each->next) {
        if (each->kind == NODE_PAIR) {
            struct text key = text_after(each->key->text, has_shape(each->key->text, "-"));
            if (names_variable(execution->statement->syntax, key, parameter.name))
                return (struct given){.node = each->first};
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

static const struct node *node_of_call(const struct execution *execution, const struct call *call)
{
    for (size_t i = 0; i < execution->callee_count; i++)
        if (execution->callees[i].call.id == call->id)
            return execution->callees[i].node;
    return NULL;
}

bool follow_argument(const struct execution *execution, const struct call *callee, struct text name,
                     struct wanted wanted, struct text *written, struct verdict *verdict)
{
    struct arena *arena = &execution->inquiry->arena;
    const struct node *call = node_of_call(execution, callee);
    struct parameter parameter = parameter_of(execution, callee, name);
    if (call && parameter.position == RECEIVER && is_constructor(execution->inquiry->db, callee) &&
        !is_listed(node_name(call), "__init__ super")) {
        *verdict = ends_with(execution, call, ORIGIN_COMPUTED);
        return true;
    }
    unstar(&parameter, &wanted);
    if (call && parameter.stars && !wanted.is_inside) {
        *verdict = ends_with(execution, call, ORIGIN_COMPUTED);
        return true;
    }
    struct given given =
        call && !parameter.stars ? given_for(execution, call, parameter) : (struct given){0};
    struct wanted part = wanted;
    part.route = route_join(arena, given.route, wanted.route);
    if (given.node && try_follow(execution, given.node, part, verdict)) {
        if (is_reference(given.node) || !part.route.count)
            *written = arena_format(arena, "%.*s%s", TEXT_ARGS(given.node->text),
                                    route_text(arena, part.route).data);
        return true;
    }
    if (call && call->kind == NODE_CALL && !given.node && !parameter.stars &&
        parameter.position >= 0) {
        *verdict = ends_with(execution, NULL, ORIGIN_LITERAL);
        verdict->note = TEXT("none was passed, so it is the parameter's default");
        return true;
    }
    if (follow_likest(execution, call ? call : execution->statement->root, anywhere_inside(wanted),
                      LIKE_UNKNOWN, verdict))
        return true;
    if (given.node)
        *verdict = follow(execution, given.node, part);
    return given.node;
}
