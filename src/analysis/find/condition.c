#include "analysis/find/condition_tree.h"

#include "analysis/words.h"
#include "base/pattern.h"
#include "query/variables.h"
#include "values/marks.h"
#include "values/stored.h"

#include <assert.h>

enum {
    RECENT_VALUES = 4096
};

struct trial {
    struct condition *condition;
    struct db *db;
    enum measure timing;
    const struct call *call;
    const struct stored_values *values;
};

/* A test of what was cut or masked may be neither true nor false, and then so is its opposite. In
 * this order, `and` is the lesser of two and `or` the greater. */
enum truth {
    IS_FALSE,
    IS_UNKNOWN,
    IS_TRUE
};

static enum truth truth_of(bool is_true)
{
    return is_true ? IS_TRUE : IS_FALSE;
}

/* Takes the argument's name off the path. NO_TEXT if the call lacks the subject. */
static struct text spelling_of_subject(const struct trial *trial, enum subject subject,
                                       struct value_path *path)
{
    const struct stored_values *values = trial->values;
    const struct call *call = trial->call;
    struct text json;
    switch (subject) {
    case SUBJECT_EXCEPTION:
        return values->exception.size     ? values->exception
               : call->flags & CALL_THREW ? TEXT("an exception")
                                          : NO_TEXT;
    case SUBJECT_FUNCTION:
        return text_of(db_function(trial->db, call->function)->name);
    case SUBJECT_THREAD:
        return text_of(db_thread(trial->db, db_lane(trial->db, call->lane)->thread)->name);
    default:
        assert(subject <= SUBJECT_RETURN);
        json = subject == SUBJECT_RETURN ? values->result
               : path->count             ? argument_on_path(values->arguments, path)
                                         : values->arguments;
        return json.size ? stored_spelling(&trial->condition->tree, json) : NO_TEXT;
    }
}

static unsigned outcome(int order)
{
    return order < 0 ? LESS : order ? GREATER : EQUAL;
}

static enum truth test_amount(const struct clause *clause, int64_t amount)
{
    if (clause->operation == OPERATION_PRESENT)
        return truth_of(amount > 0);
    return truth_of(amount != UNKNOWN && clause->is_number &&
                    clause->outcomes & outcome(COMPARE((long double)amount, clause->number)));
}

/* strace spells a failure as "-1 ENOENT (No such file)". */
static bool number_of(struct text value, long double *number)
{
    const char *space = text_find(value, TEXT(" "));
    return read_number(space ? text_between(value.data, space) : value, number);
}

static enum truth test_number(const struct clause *clause, const struct value_node *value)
{
    long double number;
    if (value_is_mark(value))
        return IS_UNKNOWN;
    if (number_of(value->text, &number))
        return truth_of(clause->outcomes & outcome(COMPARE(number, clause->number)));
    return value->kind == VALUE_SCALAR && value_first_gap(value)
               ? IS_UNKNOWN
               : truth_of(clause->outcomes == (LESS | GREATER));
}

static bool matches(struct condition *condition, const struct clause *clause, struct text text)
{
    buffer_set(&condition->scratch, text);
    return pattern_matches(clause->regex, buffer_string(&condition->scratch));
}

/* A string may be typed as it is shown, with escapes, or as it is. */
static enum truth test_pattern(struct condition *condition, const struct clause *clause,
                               const struct value_node *value)
{
    if (value_is_mark(value))
        return IS_UNKNOWN;
    struct text shown = value_inside(value);
    struct text bytes =
        value->kind == VALUE_STRING ? value_unescape(shown, &condition->tree.scratch) : shown;
    if (matches(condition, clause, shown) ||
        (bytes.size != shown.size && matches(condition, clause, bytes)))
        return truth_of(clause->outcomes & EQUAL);
    return value_first_gap(value) ? IS_UNKNOWN : truth_of(clause->outcomes & LESS);
}

static bool is_other_name(const struct clause *clause, const struct value_node *value)
{
    struct text word = text_of(clause->word);
    if (clause->subject == SUBJECT_FUNCTION)
        return text_equal(short_name(value->text.data), word);
    return value->text.size <= sizeof "false" && is_listed(word, "true false") &&
           is_listed(text_after(value->text, text_starts(value->text, TEXT("$"))), clause->word);
}

/* What is shown before a gap decides the order, unless the word starts with just that. */
static enum truth test_word(struct condition *condition, const struct clause *clause,
                            const struct value_node *value)
{
    struct text shown = value_inside(value), word = {clause->word, strlen(clause->word)};
    if ((shown.size && text_equal(shown, word)) || is_other_name(clause, value))
        return truth_of(clause->outcomes & EQUAL);
    const char *gap = value_first_gap(value);
    struct text known = gap ? text_between(shown.data, MAX(gap, shown.data)) : shown;
    if (gap && text_starts(word, known))
        return IS_UNKNOWN;
    if (value->kind == VALUE_STRING)
        known = value_unescape(known, &condition->tree.scratch);
    if (gap && text_starts(word, known))
        return IS_UNKNOWN;
    int order = memcmp(known.data, clause->word, MIN(known.size, word.size));
    return truth_of(clause->outcomes & outcome(order ? order : COMPARE(known.size, word.size)));
}

static enum truth test_part(struct condition *condition, struct clause *clause,
                            struct text spelling, struct value_path path)
{
    const struct value_node *value = value_find(&condition->tree, spelling, path);
    if (!value)
        return IS_FALSE;
    clause->was_seen = true;
    if (clause->operation == OPERATION_PRESENT)
        return value_is_mark(value) && !value->text.size ? IS_UNKNOWN : IS_TRUE;
    if (clause->operation == OPERATION_MATCH)
        return test_pattern(condition, clause, value);
    return clause->is_number ? test_number(clause, value) : test_word(condition, clause, value);
}

static enum truth test_value(const struct trial *trial, struct clause *clause)
{
    struct value_path path = {clause->keys.items, clause->keys.count};
    struct text spelling = spelling_of_subject(trial, clause->subject, &path);
    clause->was_tried = true;
    if (!spelling.data)
        return IS_FALSE;
    if (!path.count)
        return test_part(trial->condition, clause, spelling, path);
    /* The same objects are passed again and again, and hashing costs less than parsing. */
    if (!clause->recent)
        clause->recent = xcalloc(RECENT_VALUES, sizeof *clause->recent);
    uint64_t hash = (text_hash(spelling) + (path.count << 3)) >> 3 | UINT64_C(1) << 61;
    uint64_t *slot = &clause->recent[hash % RECENT_VALUES];
    if (*slot >> 2 != hash)
        *slot = hash << 2 | test_part(trial->condition, clause, spelling, path);
    return (enum truth)(*slot & 3);
}

/* Tests each value that was given to the name which ends so many keys of the clause's path. The
 * keys before that must be what the line called the object. */
static void test_changes(const struct trial *trial, struct clause *clause, size_t named)
{
    const struct value_key *keys = clause->keys.items;
    struct value_path rest = {keys + named, clause->keys.count - named};
    struct series series = series_named_loosely(trial->db, keys[named - 1].name).set;
    struct change_texts texts = {0};
    struct change change;
    for (int64_t i = 0; series_at(trial->db, series, i, &change); i++) {
        uint8_t *truth = &clause->by_variables[change.call];
        if (*truth == IS_TRUE)
            continue;
        query_change_texts(trial->db, &change, &texts);
        if (texts.json.size &&
            (named == 1 || text_ends(buffer_text(&texts.through), keys[named - 2].name))) {
            enum truth now = test_part(trial->condition, clause, buffer_text(&texts.value), rest);
            *truth = (uint8_t)MAX(*truth, now);
        }
    }
    change_texts_free(&texts);
}

/* A call passes if an argument does, or any value that it gave a variable of that name. */
static enum truth test_named(const struct trial *trial, struct clause *clause)
{
    const struct summary *summary = trial->db ? db_summary(trial->db) : NULL;
    enum truth truth = test_value(trial, clause);
    if (!summary || !summary->changes || truth == IS_TRUE)
        return truth;
    /* The trace of a program that still runs grows. */
    if (clause->rows_tested != summary->call_rows + summary->changes) {
        clause->rows_tested = summary->call_rows + summary->changes;
        free(clause->by_variables);
        clause->by_variables = xcalloc((size_t)summary->call_rows + 1, 1);
        for (size_t named = 1; named <= clause->keys.count; named++)
            test_changes(trial, clause, named);
    }
    return MAX(truth, clause->by_variables[trial->call->id]);
}

/* Millions of calls share a few names, so each is tried once. */
static enum truth test_name(const struct trial *trial, struct clause *clause, uint32_t id)
{
    ARRAY_RESERVE(clause->verdicts, (size_t)id + 1);
    if (!clause->verdicts.items[id])
        clause->verdicts.items[id] = (uint8_t)(1 + test_value(trial, clause));
    return clause->verdicts.items[id] - 1;
}

static enum truth test(const struct trial *trial, size_t index)
{
    struct clause *clause = &trial->condition->clauses.items[index];
    const struct call *call = trial->call;
    assert(clause->operation >= OPERATION_PRESENT || clause->operands[1] < index);
    if (clause->operation == OPERATION_NOT)
        return IS_TRUE - test(trial, clause->operands[1]);
    if (clause->operation == OPERATION_AND || clause->operation == OPERATION_OR) {
        enum truth decisive = truth_of(clause->operation == OPERATION_OR);
        enum truth first = test(trial, clause->operands[0]);
        enum truth second = first == decisive ? first : test(trial, clause->operands[1]);
        return decisive == IS_TRUE ? MAX(first, second) : MIN(first, second);
    }
    switch (clause->subject) {
    case SUBJECT_DURATION:
        return test_amount(clause, call->total[trial->timing]);
    case SUBJECT_SELF:
        return test_amount(clause, call->self[trial->timing]);
    case SUBJECT_DEPTH:
        return test_amount(clause, call->depth);
    case SUBJECT_UNFINISHED:
        return test_amount(clause, call->flags & CALL_UNFINISHED);
    case SUBJECT_FUNCTION:
        return test_name(trial, clause, call->function);
    case SUBJECT_THREAD:
        return test_name(trial, clause, call->lane);
    case SUBJECT_ARGUMENT:
        return test_named(trial, clause);
    default:
        return test_value(trial, clause);
    }
}

bool condition_holds(struct condition *condition, struct db *db, enum measure timing,
                     const struct call *call, const struct stored_values *values)
{
    enum truth truth =
        test(&(struct trial){condition, db, timing, call, values}, condition->clauses.count - 1);
    condition->met_partial |= truth == IS_UNKNOWN;
    return truth == IS_TRUE;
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
