#include "analysis/find/condition_tree.h"

#include "analysis/words.h"
#include "query/output.h"

enum {
    MOST_CLAUSES = 200 /* which also bounds the recursion */
};

struct parser {
    const char *at;
    struct condition *condition;
    struct error *error;
    int nesting;
};

static void skip_spaces(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool take(struct parser *parser, const char *symbol)
{
    skip_spaces(parser);
    struct text rest = text_of(parser->at);
    bool is_there = is_letter(*symbol) ? is_listed(leading_word(rest), symbol)
                                       : text_starts(rest, text_of(symbol));
    parser->at += is_there ? strlen(symbol) : 0;
    return is_there;
}

static struct clause *add_clause(struct parser *parser, enum operation operation, size_t first)
{
    struct condition *condition = parser->condition;
    size_t last = condition->clauses.count - 1;
    *ARRAY_ADD(condition->clauses) =
        (struct clause){.operation = operation, .operands = {first, last}};
    return ARRAY_LAST(condition->clauses);
}

/* Takes what is in the brackets of [0], [-1], ['a b'] or [:name]. */
static bool take_subscript(struct text *rest, struct value_key *key)
{
    bool is_quoted = has_shape(*rest, "'") || has_shape(*rest, "\"");
    struct text inside = text_after(*rest, is_quoted || has_shape(*rest, ":"));
    const char *end = text_find(inside, is_quoted ? (struct text){rest->data, 1} : TEXT("]"));
    if (!end || end[is_quoted] != ']' || end == rest->data)
        return false;
    key->name = text_between(inside.data, end);
    key->kind = is_quoted                                                            ? KEY_STRING
                : inside.data == rest->data && parse_integer(key->name, &key->index) ? KEY_INDEX
                                                                                     : KEY_LITERAL;
    *rest = text_after(*rest, (size_t)(end + is_quoted + 1 - rest->data));
    return true;
}

/* Adds the keys that the text starts with, such as items[0].price, and gives their size. */
static size_t take_keys(struct clause *clause, struct text text)
{
    for (struct text rest = text;;) {
        bool is_first = rest.size == text.size;
        struct text after = text_after(rest, !is_first || has_shape(rest, "["));
        struct value_key key = {KEY_NAME, leading_word(after), 0};
        if (has_shape(rest, "[") ? !take_subscript(&after, &key)
                                 : !key.name.size || !(is_first || has_shape(rest, ".")))
            return text.size - rest.size;
        rest = key.kind == KEY_NAME ? text_after(after, key.name.size) : after;
        *ARRAY_ADD(clause->keys) = key;
    }
}

static bool parse_subject(struct parser *parser, struct clause *clause)
{
    static const char *const names[] = {[SUBJECT_ARGUMENT] = "args",
                                        [SUBJECT_RETURN] = "return result",
                                        [SUBJECT_EXCEPTION] = "exception",
                                        [SUBJECT_FUNCTION] = "function",
                                        [SUBJECT_THREAD] = "thread",
                                        [SUBJECT_DURATION] = "duration",
                                        [SUBJECT_SELF] = "self",
                                        [SUBJECT_DEPTH] = "depth",
                                        [SUBJECT_UNFINISHED] = "unfinished"};
    skip_spaces(parser);
    struct text rest = text_of(parser->at), first = leading_word(rest);
    if (!first.size || is_digit(*first.data))
        return FAIL(parser->error, "expected an argument's name, or return, exception, duration, "
                                   "self, depth, function or thread");
    size_t size = take_keys(clause, rest);
    struct text path = {rest.data, size};
    /* Only results have fields, so self.total is of the argument named self. */
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_listed(first, names[i]) && (size == first.size || i <= SUBJECT_RETURN)) {
            clause->subject = (enum subject)i;
            path = text_after(path, first.size + has_shape(text_after(path, first.size), "."));
        }
    }
    clause->path = text_copy(path);
    clause->keys.count = 0;
    take_keys(clause, text_of(clause->path));
    parser->at += size;
    return *parser->at != '[' ||
           FAIL(parser->error, "expected an index or a key in brackets, such as [0] or ['id']");
}

static bool parse_word(struct parser *parser, struct clause *clause, bool is_pattern)
{
    skip_spaces(parser);
    const char *start = parser->at, *end = start + strcspn(start, " \t\r\n)&|");
    bool is_quoted = *start == '"' || *start == '\'';
    if (is_quoted && !(end = strchr(start + 1, *start)))
        return FAIL(parser->error, "this quote is never closed");
    if (end == start)
        return FAIL(parser->error, "expected a value");
    struct text word = text_between(start + is_quoted, end);
    clause->word = text_copy(word);
    clause->is_number = !is_quoted && read_number(word, &clause->number);
    if (is_pattern) {
        struct regex *regex = xmalloc(sizeof *regex);
        if (!compile_pattern(regex, clause->word, parser->error)) {
            free(regex);
            return false;
        }
        clause->regex = regex;
    } else if (clause->subject == SUBJECT_DURATION || clause->subject == SUBJECT_SELF) {
        int64_t ns;
        if (!parse_duration(word, &ns))
            return FAIL(parser->error, "expected a time with its unit, such as 5ms");
        clause->is_number = true;
        clause->number = (long double)ns;
    }
    parser->at = end + is_quoted;
    return true;
}

static bool parse_comparison(struct parser *parser)
{
    static const struct {
        const char *symbol;
        unsigned outcomes;
    } signs[] = {{"==", EQUAL},
                 {"!=", LESS | GREATER},
                 {"<>", LESS | GREATER},
                 {"<=", LESS | EQUAL},
                 {">=", GREATER | EQUAL},
                 {"=~", EQUAL},
                 {"!~", LESS},
                 {"=", EQUAL},
                 {"<", LESS},
                 {">", GREATER},
                 {"~", EQUAL}};
    struct clause *clause = add_clause(parser, OPERATION_PRESENT, 0);
    if (!parse_subject(parser, clause))
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (take(parser, signs[i].symbol)) {
            clause->operation = strchr(signs[i].symbol, '~') ? OPERATION_MATCH : OPERATION_ORDER;
            clause->outcomes = signs[i].outcomes;
            return parse_word(parser, clause, clause->operation == OPERATION_MATCH);
        }
    }
    return true;
}

static bool parse_chain(struct parser *parser, enum operation operation);

static bool parse_term(struct parser *parser)
{
    if (++parser->nesting > MOST_CLAUSES)
        return FAIL(parser->error, "a condition may have %d parts at most", MOST_CLAUSES);
    if (take(parser, "not") || take(parser, "!"))
        return parse_term(parser) && add_clause(parser, OPERATION_NOT, 0);
    if (!take(parser, "("))
        return parse_comparison(parser);
    return parse_chain(parser, OPERATION_OR) &&
           (take(parser, ")") || FAIL(parser->error, "expected a closing bracket"));
}

static bool parse_chain(struct parser *parser, enum operation operation)
{
    bool is_or = operation == OPERATION_OR;
    for (size_t before = 0;; before = parser->condition->clauses.count) {
        if (!(is_or ? parse_chain(parser, OPERATION_AND) : parse_term(parser)))
            return false;
        if (before)
            add_clause(parser, operation, before - 1);
        if (!take(parser, is_or ? "or" : "and") && !take(parser, is_or ? "||" : "&&"))
            return true;
    }
}

struct condition *condition_parse(const char *typed, struct error *error, int *fault)
{
    struct parser parser = {typed, xcalloc(1, sizeof *parser.condition), error, 0};
    if (parse_chain(&parser, OPERATION_OR) &&
        (!*parser.at || FAIL(error, "expected a comparison, 'and' or 'or'")))
        return parser.condition;
    *fault = (int)(parser.at - typed);
    condition_free(parser.condition);
    return NULL;
}

void condition_free(struct condition *condition)
{
    if (!condition)
        return;
    for (size_t i = 0; i < condition->clauses.count; i++) {
        struct clause *clause = &condition->clauses.items[i];
        if (clause->regex)
            regex_free(clause->regex);
        free(clause->regex);
        free(clause->path);
        free(clause->keys.items);
        free(clause->recent);
        free(clause->by_variables);
        free(clause->word);
        free(clause->verdicts.items);
    }
    value_tree_free(&condition->tree);
    buffer_free(&condition->scratch);
    free(condition->clauses.items);
    free(condition);
}
