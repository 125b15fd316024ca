/* Parses from the outside in: a range of lexemes is split at whatever binds least tightly outside
 * its brackets, and each part is parsed in turn. No rule depends on the rest being well formed, so
 * one grammar serves three languages, and a form that it lacks costs only the node that it is in.
 */

#include "analysis/variables/lexemes.h"

#include "base/words.h"

enum {
    DEEPEST = 100
};

#define ASSIGNMENTS "= := += -= *= /= //= %= |= &= ^= **= <<= >>= ||= &&="
static const char comparisons[] =
    "== != < > <= >= <=> === =~ !~ in is not -eq -ne -lt -le -gt -ge -like "
    "-notlike -match -notmatch -contains -notcontains -in -notin -is -isnot -as -join -split "
    "-replace";
#define CONSTANTS "none true false nil $true $false $null"

struct parser {
    struct arena *arena;
    const struct syntax *syntax;
    const struct lexeme *lexemes;
    bool is_python;
    int depth;
};

struct range {
    size_t first, end;
};

static struct node *parse(struct parser *parser, struct range range);

static struct range before(struct range range, size_t at)
{
    return (struct range){range.first, MIN(at, range.end)};
}

static struct range after(struct range range, size_t at)
{
    return (struct range){MIN(at + 1, range.end), range.end};
}

static struct range inside(const struct parser *parser, struct range range, size_t open)
{
    return after(before(range, parser->lexemes[open].close), open);
}

static size_t skip(const struct parser *parser, size_t at)
{
    return parser->lexemes[at].close + 1;
}

/* Whether an operator or a keyword of the list stands there. */
static bool is_at(const struct parser *parser, struct range range, size_t at, const char *list)
{
    const struct lexeme *lexeme = at < range.end ? &parser->lexemes[at] : NULL;
    return lexeme && (lexeme->kind == TOKEN_SYMBOL || lexeme->kind == TOKEN_KEYWORD) &&
           is_listed(lexeme->text, list);
}

static bool starts(const struct parser *parser, struct range range, const char *list)
{
    return is_at(parser, range, range.first, list);
}

/* The first such outside brackets, or the range's end. */
static size_t find(const struct parser *parser, struct range range, const char *list)
{
    size_t at = range.first;
    while (at < range.end && !is_at(parser, range, at, list))
        at = skip(parser, at);
    return MIN(at, range.end);
}

static bool is_value(const struct lexeme *lexeme)
{
    return lexeme->kind == TOKEN_KEYWORD ? is_listed(lexeme->text, CONSTANTS " self super yield")
                                         : lexeme->kind != TOKEN_SYMBOL || lexeme->opens;
}

/* The last such operator that has a value before it, or the range's end. */
static size_t find_binary(const struct parser *parser, struct range range, const char *list)
{
    size_t found = range.end;
    for (size_t at = range.first; at < range.end; at = skip(parser, at))
        if (is_value(&parser->lexemes[at]) && is_at(parser, range, skip(parser, at), list))
            found = skip(parser, at);
    return found;
}

static struct node *node_of(struct parser *parser, enum node_kind kind, struct range range)
{
    struct node *node = arena_alloc(parser->arena, 1, sizeof *node);
    node->kind = kind;
    node->text = node->word = TEXT("");
    if (range.first < range.end) {
        struct text last = parser->lexemes[range.end - 1].text;
        node->text = text_between(parser->lexemes[range.first].text.data, last.data + last.size);
    }
    return node;
}

static struct node *adopt(struct node *parent, struct node *child)
{
    struct node **link = &parent->first;
    while (*link)
        link = &(*link)->next;
    *link = child;
    return parent;
}

static struct node *wrap(struct parser *parser, enum node_kind kind, struct range range,
                         struct range child)
{
    return adopt(node_of(parser, kind, range), parse(parser, child));
}

static struct node *split(struct parser *parser, enum node_kind kind, struct range range, size_t at)
{
    struct node *node = wrap(parser, kind, range, before(range, at));
    node->word = parser->lexemes[at].text;
    return adopt(node, parse(parser, after(range, at)));
}

static struct node *pair_of(struct parser *parser, struct range range, size_t at)
{
    struct node *pair = wrap(parser, NODE_PAIR, range, after(range, at));
    pair->key = parse(parser, before(range, at));
    pair->word = parser->lexemes[at].text;
    return pair;
}

/* Adds the items between commas. One such as `name=1` or `key: 1` is a pair. */
static struct node *add_items(struct parser *parser, struct node *node, struct range range)
{
    if (parser->is_python && find(parser, range, "for") < range.end)
        return adopt(node, parse(parser, range));
    const char *separators = node->kind == NODE_MAP && parser->syntax->has_hyphens ? ";" : ",";
    while (range.first < range.end) {
        struct range item = before(range, find(parser, range, separators));
        size_t mark = find(parser, item, "= : => ?");
        adopt(node, is_at(parser, item, mark, is_ruby(parser->syntax) ? ": =>" : "= : =>")
                        ? pair_of(parser, item, mark)
                        : parse(parser, item));
        range = after(range, item.end);
    }
    return node;
}

static struct node *parse_string(struct parser *parser, struct range range)
{
    struct node *node = node_of(parser, NODE_LITERAL, range);
    for (size_t at = range.first; at < range.end; at = skip(parser, at)) {
        struct range rest = inside(parser, range, at);
        for (size_t end = rest.first; rest.first < rest.end; end = rest.first) {
            while (end < rest.end && (parser->lexemes[end].kind != TOKEN_STRING ||
                                      (end > rest.first && parser->lexemes[end].is_spaced)))
                end = skip(parser, end);
            if (end > rest.first)
                adopt(node, parse(parser, before(rest, end)))->kind = NODE_TEXT;
            rest = after(rest, end);
        }
    }
    return node;
}

static struct node *parse_block(struct parser *parser, struct range range, size_t open)
{
    struct range body = inside(parser, range, open);
    struct range names = before(body, body.first);
    if (starts(parser, body, "|")) {
        names = after(body, body.first);
        names.end = find(parser, names, "|");
        body = after(body, names.end);
    }
    struct node *block = wrap(parser, NODE_BLOCK, (struct range){open, range.end}, body);
    block->key = add_items(parser, node_of(parser, NODE_LIST, names), names);
    return block;
}

static struct node *parse_brackets(struct parser *parser, struct range range)
{
    struct range inner = inside(parser, range, range.first);
    bool is_map = starts(parser, range, "{") &&
                  (inner.first == inner.end || find(parser, inner, ": => = **") < inner.end);
    if (parser->is_python && find(parser, inner, "for") < inner.end) {
        struct node *node = parse(parser, inner);
        node->text = node_of(parser, NODE_GROUP, range)->text;
        return node;
    }
    if (starts(parser, range, "(") && inner.first < inner.end &&
        find(parser, inner, ",") == inner.end)
        return parse(parser, inner);
    if (starts(parser, range, "do") || (starts(parser, range, "{") && !parser->is_python &&
                                        (!is_map || parser->syntax->has_hyphens)))
        return parse_block(parser, range, range.first);
    return add_items(parser, node_of(parser, is_map ? NODE_MAP : NODE_LIST, range), inner);
}

static struct node *parse_atom(struct parser *parser, struct range range)
{
    const struct lexeme *lexeme = &parser->lexemes[range.first];
    if (lexeme->kind == TOKEN_STRING)
        return parse_string(parser, range);
    if (lexeme->opens)
        return parse_brackets(parser, range);
    bool is_literal = lexeme->kind == TOKEN_NUMBER || starts(parser, range, CONSTANTS);
    return node_of(parser,
                   is_literal         ? NODE_LITERAL
                   : is_value(lexeme) ? NODE_NAME
                                      : NODE_GROUP,
                   range);
}

static struct node *parse_each(struct parser *parser, struct range range)
{
    struct node *node = node_of(parser, NODE_GROUP, range);
    for (size_t at = range.first; at < range.end; at = skip(parser, at))
        adopt(node, parse(parser, before((struct range){at, range.end}, skip(parser, at))));
    return node;
}

/* What ends with an argument list, a key, a block or a field. */
static struct node *parse_postfix(struct parser *parser, struct range range)
{
    size_t last = range.first, previous = last;
    bool is_all_strings = true;
    for (size_t at = last; at < range.end; at = skip(parser, at)) {
        is_all_strings &= parser->lexemes[at].kind == TOKEN_STRING;
        previous = last;
        last = at;
    }
    if (last == range.first || is_all_strings)
        return parse_atom(parser, range);
    struct range head = before(range, last), inner = inside(parser, range, last);
    struct node *node;
    if (is_at(parser, range, previous, ". &. ::")) {
        node = wrap(parser, NODE_FIELD, range, before(range, previous));
        node->word = parser->lexemes[last].text;
        return node;
    }
    if (is_at(parser, range, last, "("))
        return add_items(parser, wrap(parser, NODE_CALL, range, head), inner);
    if (is_at(parser, range, last, "["))
        return adopt(wrap(parser, NODE_INDEX, range, head), parse(parser, inner));
    if (!is_at(parser, range, last, "{ do"))
        return parse_each(parser, range);
    node = parse(parser, head);
    struct node *block = parse_block(parser, range, last);
    /* A clause of PowerShell's switch. */
    if (parser->syntax->has_hyphens &&
        (node->kind == NODE_LITERAL || is_listed(node->text, "default")))
        return block->first;
    if (starts(parser, head, "->")) {
        head = after(head, head.first);
        head = starts(parser, head, "(") ? inside(parser, head, head.first) : head;
        block->key = add_items(parser, node_of(parser, NODE_LIST, head), head);
        return block;
    }
    if (node->kind != NODE_CALL)
        node = adopt(node_of(parser, NODE_CALL, range), node);
    node->text = node_of(parser, NODE_CALL, range)->text;
    return adopt(node, block);
}

/* PowerShell's @(1), @{a = 1}, $($a) and [int]$a. */
static struct node *parse_powershell_prefix(struct parser *parser, struct range range)
{
    size_t next = skip(parser, range.first);
    struct range rest = {MIN(next, range.end), range.end};
    if (!parser->syntax->has_hyphens || next >= range.end || starts(parser, rest, ":: ."))
        return NULL;
    if (starts(parser, range, "@") && starts(parser, rest, "{ (") &&
        skip(parser, next) >= range.end)
        return add_items(parser,
                         node_of(parser, starts(parser, rest, "{") ? NODE_MAP : NODE_LIST, range),
                         inside(parser, rest, next));
    return starts(parser, range, "@ $ [") ? parse(parser, rest) : NULL;
}

static struct node *parse_operation(struct parser *parser, struct range range)
{
    static const char *const levels[] = {
        "or || ?? -or", "and && -and",     comparisons, ".. ... -f", "| ^ -bor -bxor",
        "& -band",      "<< >> -shl -shr", "+ -",       "* / // % @"};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        if (level == 2 && starts(parser, range, "not -not"))
            break;
        size_t at = find_binary(parser, range, levels[level]);
        if (at < range.end && !(parser->syntax->has_hyphens && is_at(parser, range, at, "@")))
            return split(parser, level < 2 ? NODE_CHOICE : NODE_OPERATION, range, at);
    }
    struct node *node = parse_powershell_prefix(parser, range);
    if (node || starts(parser, range, "await"))
        return node ? node : parse(parser, after(range, range.first));
    if (starts(parser, range, "- + ~ ! * ** & not -not in")) {
        node = wrap(parser, NODE_OPERATION, range, after(range, range.first));
        node->word = parser->lexemes[range.first].text;
        return node;
    }
    size_t power = find_binary(parser, range, "** ++ --");
    if (power == range.end)
        return parse_postfix(parser, range);
    return split(parser, is_at(parser, range, power, "**") ? NODE_OPERATION : NODE_ASSIGNMENT,
                 range, power);
}

/* The arguments of a PowerShell command have spaces between them. */
static struct node *add_words(struct parser *parser, struct node *call, struct range range)
{
    for (size_t name = range.end; range.first < range.end;) {
        size_t end = skip(parser, range.first);
        while (end < range.end &&
               (!parser->lexemes[end].is_spaced || is_at(parser, range, end - 1, ",")))
            end = skip(parser, end);
        struct node *node = parse(parser, before(range, end));
        if (parser->lexemes[range.first].kind == TOKEN_KEYWORD && has_shape(node->text, "-")) {
            name = range.first;
        } else if (name < range.end) {
            struct node *pair =
                node_of(parser, NODE_PAIR, before((struct range){name, end}, range.end));
            pair->key = node_of(parser, NODE_NAME, (struct range){name, name + 1});
            adopt(call, adopt(pair, node));
            name = range.end;
        } else {
            adopt(call, node);
        }
        range.first = MIN(end, range.end);
    }
    return call;
}

/* A call with no brackets around its arguments; NULL if it is not one. */
static struct node *parse_command(struct parser *parser, struct range range)
{
    const struct lexeme *first = &parser->lexemes[range.first];
    size_t at = range.first + 1;
    if (parser->is_python || (first->kind != TOKEN_NAME && !starts(parser, range, "yield super")))
        return NULL;
    if (parser->syntax->has_hyphens) {
        size_t pipe = find(parser, range, "|");
        if (*first->text.data == '$' || at == range.end || !parser->lexemes[at].is_spaced ||
            pipe < range.end || is_listed(first->text, "default"))
            return NULL;
        return add_words(parser, wrap(parser, NODE_CALL, range, before(range, at)),
                         (struct range){at, range.end});
    }
    while (is_at(parser, range, at, ". &. ::"))
        at += 2;
    if (at >= range.end || !parser->lexemes[at].is_spaced || !is_value(&parser->lexemes[at]) ||
        is_at(parser, range, at, "{"))
        return NULL;
    return add_items(parser, wrap(parser, NODE_CALL, range, before(range, at)),
                     (struct range){at, range.end});
}

static struct node *parse_loop(struct parser *parser, struct range range)
{
    size_t in = find(parser, range, "in");
    return in < range.end ? split(parser, NODE_LOOP, range, in) : parse(parser, range);
}

static struct node *parse_comprehension(struct parser *parser, struct range range, size_t at)
{
    struct node *node = node_of(parser, NODE_COMPREHENSION, range);
    for (add_items(parser, node, before(range, at)); at < range.end;) {
        struct range rest = after(range, at), clause = before(rest, find(parser, rest, "for if"));
        adopt(node, (is_at(parser, range, at, "for") ? parse_loop : parse)(parser, clause));
        at = clause.end;
    }
    return node->first ? node : node_of(parser, NODE_GROUP, range);
}

static struct node *parse_choice(struct parser *parser, struct range range, size_t mark)
{
    bool is_if = is_at(parser, range, mark, "if");
    struct range rest = after(range, mark), head = before(range, mark),
                 middle = before(rest, find(parser, rest, is_if ? "else" : ":"));
    struct node *node = wrap(parser, NODE_CHOICE, range, is_if ? head : middle);
    adopt(node, parse(parser, after(rest, middle.end)));
    return adopt(node, parse(parser, is_if ? middle : head));
}

static struct node *parse_expression(struct parser *parser, struct range range)
{
    size_t at;
    struct node *command = parse_command(parser, range);
    if (command)
        return command;
    if (parser->is_python && (at = find(parser, range, "for")) < range.end)
        return parse_comprehension(parser, range, at);
    if (find(parser, range, ",") < range.end && find(parser, range, "-f") == range.end)
        return add_items(parser, node_of(parser, NODE_LIST, range), range);
    if (parser->is_python && starts(parser, range, "lambda"))
        return wrap(parser, NODE_BLOCK, range, after(range, parser->lexemes[range.first].close));
    if ((at = find(parser, range, "-f")) < range.end ||
        (at = find(parser, range, "as")) < range.end)
        return split(parser, NODE_OPERATION, range, at);
    if ((at = find(parser, range, parser->is_python ? "if" : "?")) < range.end)
        return parse_choice(parser, range, at);
    if ((at = find(parser, range, ":")) < range.end)
        return split(parser, NODE_OPERATION, range, at);
    return parse_operation(parser, range);
}

/* `if x: y`, `for x in y:`, `foreach ($x in $y) { z }` and the like. */
static struct node *parse_compound(struct parser *parser, struct range range)
{
    struct range rest = after(range, range.first);
    size_t end = find(parser, rest, parser->is_python ? ":" : "then do {");
    struct range head = before(rest, end);
    struct node *node = node_of(parser, NODE_GROUP, range);
    if (starts(parser, head, "(") && skip(parser, head.first) >= head.end)
        head = inside(parser, head, head.first);
    /* The braces of PowerShell's statements hold no code of its own. */
    bool has_body = parser->syntax->has_hyphens && is_at(parser, rest, end, "{");
    size_t next = has_body ? skip(parser, end) : range.end;
    if (starts(parser, range, "if elseif") && is_at(parser, range, next, "else elseif")) {
        node = wrap(parser, NODE_CHOICE, range, inside(parser, range, end));
        adopt(node,
              parse(parser, is_at(parser, range, next + 1, "{") ? inside(parser, range, next + 1)
                                                                : (struct range){next, range.end}));
        return adopt(node, parse(parser, head));
    }
    if (starts(parser, range, "for foreach"))
        adopt(node, parse_loop(parser, head));
    else if (!starts(parser, range, "def class function"))
        adopt(node, parse(parser, head));
    if (has_body && next >= range.end)
        return adopt(node, parse(parser, inside(parser, range, end)));
    return adopt(node,
                 parse(parser, is_at(parser, rest, end, "do {") ? (struct range){end, range.end}
                                                                : after(rest, end)));
}

static struct node *parse_assignment(struct parser *parser, struct range range, size_t at)
{
    struct range target = before(range, at);
    struct node *node =
        wrap(parser, NODE_ASSIGNMENT, range, before(target, find(parser, target, ":")));
    node->word = parser->lexemes[at].text;
    return adopt(node, parse(parser, after(range, at)));
}

static struct node *parse_statement(struct parser *parser, struct range range)
{
    struct range rest = after(range, range.first);
    size_t at;
    if (starts(parser, range, "async } )"))
        return parse(parser, rest);
    bool is_compound = starts(parser, range,
                              "if elif elsif elseif else unless while until when case switch for "
                              "foreach with try except catch finally def class function");
    if ((at = find(parser, range, ";")) < range.end && !(is_compound && parser->is_python))
        return split(parser, NODE_GROUP, range, at);
    if (is_ruby(parser->syntax) && starts(parser, range, "def") &&
        (at = find(parser, range, "=")) < range.end && parser->lexemes[at].is_spaced)
        return wrap(parser, NODE_RETURN, range, after(range, at));
    if (is_compound)
        return parse_compound(parser, range);
    if (!parser->is_python && (at = find(parser, rest, "if unless while until")) < range.end &&
        !is_at(parser, range, at - 1, ASSIGNMENTS))
        return split(parser, NODE_GROUP, range, at);
    if (starts(parser, range, parser->is_python ? "return yield" : "return next")) {
        struct node *node = wrap(parser, NODE_RETURN, range,
                                 starts(parser, rest, "from") ? after(rest, rest.first) : rest);
        node->word = parser->lexemes[range.first + starts(parser, rest, "from")].text;
        return node;
    }
    if (starts(parser, range, "import from global nonlocal param"))
        return node_of(parser, NODE_GROUP, range);
    if (starts(parser, range, "assert raise throw del break"))
        return wrap(parser, NODE_GROUP, range, rest);
    at = find(parser, range, ASSIGNMENTS);
    return at < range.end ? parse_assignment(parser, range, at) : parse_expression(parser, range);
}

static struct node *parse(struct parser *parser, struct range range)
{
    if (range.first >= range.end || parser->depth == DEEPEST)
        return node_of(parser, NODE_GROUP, range);
    parser->depth++;
    struct node *node = parse_statement(parser, range);
    parser->depth--;
    return node;
}

const struct node *parse_lexemes(struct arena *arena, const struct syntax *syntax,
                                 const struct lexeme *lexemes, size_t count)
{
    struct parser parser = {arena, syntax, lexemes, is_python(syntax), 0};
    return parse(&parser, (struct range){0, count});
}
