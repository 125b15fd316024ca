#include "analysis/find/condition_tree.h"

#include "analysis/find/needle.h"
#include "analysis/words.h"
#include "base/json.h"
#include "base/pattern.h"

struct trial {
    struct condition *condition;
    struct db *db;
    enum measure timing;
    const struct call *call;
    const struct stored_values *values;
};

/* Up to the comma or bracket that ends it. */
static struct text spelled_value(struct text text)
{
    size_t size = 0;
    char quote = 0;
    for (int depth = 0; size < text.size; size++) {
        char c = text.data[size];
        if (quote && c == '\\')
            size += size + 1 < text.size;
        else if (quote || c == '"' || c == '\'')
            quote = (char)(!quote ? c : c == quote ? 0 : quote);
        else if (c && strchr("([{<", c))
            depth++;
        else if (c && (strchr(")]}>", c) ? !depth-- : c == ',' && !depth))
            break;
    }
    return text_trim((struct text){text.data, size});
}

/* A field in any language's spelling: total=1, total: 1, 'total': 1, "total" => 1. */
static struct text field_of(struct text spelling, struct text name)
{
    const char *end = spelling.data + spelling.size;
    for (const char *at; (at = find_word(spelling, name));) {
        struct text rest = spelling = text_between(at + name.size, end);
        rest = text_trim(text_after(rest, has_shape(rest, "'") || has_shape(rest, "\"")));
        if (has_shape(rest, "=") || has_shape(rest, ":"))
            return spelled_value(text_after(rest, has_shape(rest, "=>") ? 2 : 1));
    }
    return NO_TEXT;
}

static struct text follow_path(struct condition *condition, struct text spelling, const char *path)
{
    struct text innermost = spelling;
    while (*path && spelling.size) {
        const char *dot = strchrnul(path, '.');
        spelling = field_of(spelling, text_between(path, dot));
        path = dot + (*dot == '.');
        innermost = spelling.size ? spelling : innermost;
    }
    condition->met_partial = condition->met_partial || is_partial(innermost);
    return spelling;
}

/* A rule may have captured a field under its whole name, such as "order.total". */
static struct text argument_at(const struct trial *trial, const char *path)
{
    struct text arguments = trial->values->arguments;
    if (!*path || !arguments.size)
        return follow_path(trial->condition, arguments, "");
    for (const char *dot = path + strlen(path); dot;
         dot = memrchr(path, '.', (size_t)(dot - path))) {
        struct text json = json_member(arguments, text_between(path, dot));
        if (json.size)
            return follow_path(trial->condition, json_unquote(json, &trial->condition->scratch[0]),
                               dot + (*dot == '.'));
    }
    return NO_TEXT;
}

static struct text text_of_subject(const struct trial *trial, const struct clause *clause)
{
    const struct call *call = trial->call;
    switch (clause->subject) {
    case SUBJECT_ARGUMENT:
        return argument_at(trial, clause->path);
    case SUBJECT_RETURN:
        return follow_path(trial->condition,
                           json_unquote(trial->values->result, &trial->condition->scratch[0]),
                           clause->path);
    case SUBJECT_EXCEPTION:
        return trial->values->exception.size || !(call->flags & CALL_THREW)
                   ? follow_path(trial->condition, trial->values->exception, "")
                   : TEXT("an exception");
    case SUBJECT_FUNCTION:
        return text_of(db_function(trial->db, call->function)->name);
    case SUBJECT_THREAD:
        return text_of(db_thread(trial->db, db_lane(trial->db, call->lane)->thread)->name);
    default:
        return NO_TEXT;
    }
}

static unsigned outcome(int order)
{
    return order < 0 ? LESS : order ? GREATER : EQUAL;
}

static bool amount_passes(const struct clause *clause, int64_t amount)
{
    if (clause->operation == OPERATION_PRESENT)
        return amount > 0;
    return amount != UNKNOWN && clause->is_number &&
           clause->outcomes & outcome(COMPARE((long double)amount, clause->number));
}

/* strace spells a failure as "-1 ENOENT (No such file)". */
static bool number_of(struct text value, long double *number)
{
    const char *space = text_find(value, TEXT(" "));
    return read_number(space ? text_between(value.data, space) : value, number);
}

static bool text_passes(const struct trial *trial, const struct clause *clause, struct text value)
{
    long double number;
    if (clause->operation == OPERATION_PRESENT)
        return true;
    if (clause->operation == OPERATION_ORDER && clause->is_number)
        return number_of(value, &number)
                   ? clause->outcomes & outcome(COMPARE(number, clause->number))
                   : clause->outcomes == (LESS | GREATER);
    buffer_set(&trial->condition->scratch[1], without_quotes(value));
    const char *string = buffer_string(&trial->condition->scratch[1]);
    if (clause->operation == OPERATION_MATCH)
        return clause->outcomes & (pattern_matches(clause->regex, string) ? EQUAL : LESS);
    struct text word = text_of(clause->word);
    bool is_same = clause->subject == SUBJECT_FUNCTION
                       ? text_equal(short_name(string), word)
                       : is_listed(word, "true false") && is_listed(value, clause->word);
    return clause->outcomes & (is_same ? EQUAL : outcome(strcmp(string, clause->word)));
}

static bool value_passes(const struct trial *trial, struct clause *clause)
{
    struct text value = text_of_subject(trial, clause);
    clause->was_tried = true;
    clause->was_seen |= value.size > 0;
    return value.size && text_passes(trial, clause, value);
}

/* Millions of calls share a few names, so each is tried once. */
static bool name_passes(const struct trial *trial, struct clause *clause, uint32_t id)
{
    ARRAY_RESERVE(clause->verdicts, (size_t)id + 1);
    if (!clause->verdicts.items[id])
        clause->verdicts.items[id] = value_passes(trial, clause) ? 1 : -1;
    return clause->verdicts.items[id] > 0;
}

static bool holds(const struct trial *trial, size_t index)
{
    struct clause *clause = &trial->condition->clauses.items[index];
    const struct call *call = trial->call;
    if (clause->operation == OPERATION_AND)
        return holds(trial, clause->operands[0]) && holds(trial, clause->operands[1]);
    if (clause->operation == OPERATION_OR)
        return holds(trial, clause->operands[0]) || holds(trial, clause->operands[1]);
    if (clause->operation == OPERATION_NOT)
        return !holds(trial, clause->operands[1]);
    switch (clause->subject) {
    case SUBJECT_DURATION:
        return amount_passes(clause, call->total[trial->timing]);
    case SUBJECT_SELF:
        return amount_passes(clause, call->self[trial->timing]);
    case SUBJECT_DEPTH:
        return amount_passes(clause, call->depth);
    case SUBJECT_UNFINISHED:
        return amount_passes(clause, call->flags & CALL_UNFINISHED);
    case SUBJECT_FUNCTION:
        return name_passes(trial, clause, call->function);
    case SUBJECT_THREAD:
        return name_passes(trial, clause, call->lane);
    default:
        return value_passes(trial, clause);
    }
}

bool condition_holds(struct condition *condition, struct db *db, enum measure timing,
                     const struct call *call, const struct stored_values *values)
{
    return holds(&(struct trial){condition, db, timing, call, values},
                 condition->clauses.count - 1);
}

static int64_t shortest(struct condition *condition, size_t index, bool has_values, bool is_wall)
{
    struct clause *clause = &condition->clauses.items[index];
    if (clause->operation == OPERATION_AND || clause->operation == OPERATION_OR) {
        int64_t a = shortest(condition, clause->operands[0], has_values, is_wall);
        int64_t b = shortest(condition, clause->operands[1], has_values, is_wall);
        return clause->operation == OPERATION_AND ? MAX(a, b) : MIN(a, b);
    }
    if (clause->operation != OPERATION_NOT && clause->subject <= SUBJECT_RETURN && !has_values) {
        clause->was_tried = true;
        return INT64_MAX;
    }
    bool is_of_time = clause->subject == SUBJECT_DURATION || clause->subject == SUBJECT_SELF;
    return clause->operation == OPERATION_ORDER && is_of_time && is_wall &&
                   !(clause->outcomes & LESS)
               ? (int64_t)clause->number
               : 0;
}

int64_t condition_shortest(struct condition *condition, struct db *db, enum measure timing)
{
    return shortest(condition, condition->clauses.count - 1, query_has_values(db),
                    timing == MEASURE_WALL);
}

bool condition_needs_values(const struct condition *condition)
{
    for (size_t i = 0; i < condition->clauses.count; i++) {
        const struct clause *clause = &condition->clauses.items[i];
        if (clause->operation >= OPERATION_PRESENT &&
            (clause->subject <= SUBJECT_RETURN ||
             (clause->subject == SUBJECT_EXCEPTION && clause->operation != OPERATION_PRESENT)))
            return true;
    }
    return false;
}

bool condition_met_partial(const struct condition *condition)
{
    return condition->met_partial;
}

const char *condition_unseen_name(const struct condition *condition)
{
    for (size_t i = 0; i < condition->clauses.count; i++) {
        const struct clause *clause = &condition->clauses.items[i];
        if (clause->was_tried && !clause->was_seen && clause->subject <= SUBJECT_RETURN)
            return *clause->path                       ? clause->path
                   : clause->subject == SUBJECT_RETURN ? "return"
                                                       : "args";
    }
    return NULL;
}
