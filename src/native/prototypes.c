#include "native/prototypes.h"

#include "native/template.h"
#include "values/bounds.h"

extern const unsigned char prototype_table[];

enum {
    PARAMETERS_MOST = 6
};

static const struct scalar {
    const char *name;
    char kind; /* the template's letter */
    uint8_t size;
} scalars[] = {{"int", 'i', 4},  {"uint", 'u', 4},  {"long", 'i', 8},   {"ulong", 'u', 8},
               {"char", 'c', 1}, {"float", 'f', 4}, {"double", 'f', 8}, {"pointer", 'p', 8}};

struct parameter {
    struct text type, name;
    int64_t at; /* among the saved registers */
};

static struct text without(struct text name, struct text start, struct text end)
{
    return name.size > start.size + end.size && text_starts(name, start) && text_ends(name, end)
               ? (struct text){name.data + start.size, name.size - start.size - end.size}
               : name;
}

static bool find_named(struct text name, struct prototype *prototype)
{
    for (const char *line = (const char *)prototype_table, *end; *line; line = end + 1) {
        end = strchr(line, '\n');
        const char *space = memchr(line, ' ', (size_t)(end - line));
        if (*line != '#' && space && text_starts(text_between(space + 1, end), name) &&
            space[1 + name.size] == '(') {
            *prototype =
                (struct prototype){text_between(line, space),
                                   .parameters = text_between(space + 2 + name.size, end - 1)};
            return true;
        }
    }
    return false;
}

struct text prototypes_plain_name(const char *symbol)
{
    struct prototype prototype;
    struct text name = without(text_of(symbol), TEXT("__"), TEXT("_chk"));
    name = without(name, TEXT("__"), TEXT("_2"));
    name = without(name, TEXT("__isoc99_"), TEXT(""));
    name = without(name, TEXT("__isoc23_"), TEXT(""));
    name = without(name, TEXT(""), TEXT("_unlocked"));
    name = without(name, TEXT(""), TEXT("64"));
    return name.size < strlen(symbol) && find_named(name, &prototype) ? name : text_of(symbol);
}

bool prototypes_find(const char *symbol, struct prototype *prototype)
{
    bool is_found = find_named(prototypes_plain_name(symbol), prototype);
    prototype->is_checked = text_ends(text_of(symbol), TEXT("_chk"));
    return is_found;
}

static const struct scalar *scalar_of(struct text type)
{
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (text_equal(type, text_of(scalars[i].name)))
            return &scalars[i];
    return NULL;
}

static bool is_floating(struct text type)
{
    return scalar_of(type) && scalar_of(type)->kind == 'f';
}

static void add_step(struct shaper *shaper, struct plan_step step, size_t given,
                     const char *spelling)
{
    step.source = FROM_REGISTERS;
    *ARRAY_ADD(shaper->steps) = step;
    shaper->most_bytes += given;
    buffer_add(shaper->template, text_of(spelling));
}

/* `bound` is where the size of a prefix is. */
static void shape_parameter(struct shaper *shaper, struct parameter parameter, int64_t bound,
                            bool is_secret)
{
    const struct scalar *scalar = scalar_of(parameter.type);
    struct plan_step step = {STEP_C_STRING, .size = 8, .at = parameter.at};
    buffer_printf(shaper->template, TEMPLATE_OPEN "A%.*s" TEMPLATE_CLOSE,
                  TEXT_ARGS(parameter.name));
    if (text_equal(parameter.type, TEXT("prefix"))) {
        add_step(shaper, (struct plan_step){STEP_LENGTH, .size = 8, .at = bound}, 0, "");
        step.kind = STEP_BOUNDED_STRING;
    }
    if (scalar && is_secret) {
        buffer_add(shaper->template, TEXT(MASKED));
    } else if (scalar) {
        add_step(shaper, (struct plan_step){STEP_COPY, .size = scalar->size, .at = step.at},
                 scalar->size, "");
        buffer_printf(shaper->template, TEMPLATE_OPEN "%c%d 0 %d" TEMPLATE_CLOSE, scalar->kind,
                      scalar->size, 8 * scalar->size);
    } else if (text_equal(parameter.type, TEXT("hidden"))) {
        add_step(shaper, (struct plan_step){STEP_FOLLOW, .at = step.at}, 1,
                 TEMPLATE_OPEN "(" TEMPLATE_CLOSE MASKED TEMPLATE_OPEN ")" TEMPLATE_CLOSE);
    } else if (is_secret || text_equal(parameter.type, TEXT("secret"))) {
        step.flags = STEP_IS_SECRET;
        add_step(shaper, step, 0, MASKED);
    } else {
        bool may_name = parameter.name.size && !text_equal(parameter.type, TEXT("path"));
        step.flags = may_name ? STEP_MAY_NAME_SECRET : 0;
        add_step(shaper, step, PLAN_STRING_ROOM, TEMPLATE_OPEN "s" TEMPLATE_CLOSE);
    }
}

static size_t list_parameters(const struct prototype *prototype, struct parameter *parameters)
{
    struct passing passing = {0};
    size_t count = 0;
    for (struct text rest = prototype->parameters; rest.size && count < PARAMETERS_MOST;) {
        struct text type = {rest.data, strcspn(rest.data, " ")};
        struct text name = {type.data + type.size + 1, strcspn(type.data + type.size + 1, ",)")};
        rest = text_after(rest, type.size + 1 + name.size + 2);
        if (*type.data != '|')
            parameters[count++] =
                (struct parameter){type, name, passing_scalar(&passing, is_floating(type))};
        else if (prototype->is_checked)
            passing_scalar(&passing, false);
    }
    return count;
}

void prototype_shape_arguments(const struct prototype *prototype, struct shaper *shaper)
{
    struct parameter parameters[PARAMETERS_MOST];
    size_t count = list_parameters(prototype, parameters);
    for (size_t i = 0; i < count; i++) {
        struct text name = parameters[i].name;
        shape_parameter(shaper, parameters[i], parameters[count - 1].at,
                        filter_is_secret(shaper->control, name.data, name.size));
    }
}

void prototype_shape_result(const struct prototype *prototype, struct shaper *shaper,
                            bool is_secret)
{
    struct parameter result = {prototype->result, TEXT(""),
                               passing_scalar(NULL, is_floating(prototype->result))};
    if (!text_equal(result.type, TEXT("void")))
        shape_parameter(shaper, result, 0, is_secret);
}
