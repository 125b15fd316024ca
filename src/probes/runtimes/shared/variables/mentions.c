/* A file is split into statements, and each is searched for the paths that it stores, that it
 * passes to a call, and whose methods it calls. Python's statement is a logical line. Ruby's is a
 * physical one, since the lines of a block or an `if` may stand inside an assignment; such a line
 * inherits the stores of those that it is indented under. */
#include "probes/runtimes/shared/variables/mentions.h"

#include "base/memory.h"
#include "probes/core/lines.h"
#include "probes/runtimes/shared/variables/paths.h"
#include "values/scan.h"

enum {
    NESTED_MOST = 32
};

/* Python's, which change nothing that they are given or called on. */
#define PURE_FUNCTIONS                                                                          \
    "len isinstance issubclass str repr int float bool print range enumerate zip hasattr "      \
    "getattr type id min max sum abs list tuple set dict sorted reversed any all super append " \
    "add join format get"
#define PURE_METHODS "items keys values copy index count startswith endswith"

/* A statement that the lines after it are indented under. */
struct outer {
    size_t indent;
    struct text class;
    const struct statement *statement;
};

struct parser {
    struct text source;
    struct statements *statements;
    struct tokens tokens;
    int open_count, open[TOKENS_MOST]; /* brackets */
    int depth;                         /* of all brackets, those past TOKENS_MOST too */
    uint32_t first_line;
    size_t indent;
    int outer_count;
    struct outer outers[NESTED_MOST];
    struct statement *last;
    struct statement *draft; /* with room for MENTIONS_MOST */
};

static struct probe_table files; /* by the hashes of their paths */

static void add_mention(struct statement *draft, const struct path *path, unsigned uses)
{
    for (int i = 0; path && i < draft->count; i++) {
        struct mention *same = &draft->mentions[i];
        if (same->path->text == path->text && path->steps[path->count - 1].end) {
            same->uses |= uses;
            return;
        }
    }
    if (path && draft->count < MENTIONS_MOST)
        draft->mentions[draft->count++] = (struct mention){path, uses};
}

/* Whether the token is the = of an assignment, as it is in += and is not in <= or =>. */
static bool assigns(const struct tokens *tokens, int i)
{
    char before = (char)(is_glued(tokens, i) ? symbol_at(tokens, i - 1) : '\0');
    char after = (char)(is_glued(tokens, i + 1) ? symbol_at(tokens, i + 1) : '\0');
    bool is_shift = is_among(before, "<>") && symbol_at(tokens, i - 2) == before;
    return symbol_at(tokens, i) == '=' && (is_shift || !is_among(before, "=!<>")) &&
           !is_among(after, tokens->grammar == GRAMMAR_RUBY ? "=>~" : "=");
}

/* How many tokens an operator that assigns has, if one starts here. */
static int assignment_size(const struct tokens *tokens, int i)
{
    int size = 0;
    while (size < 2 && is_among(symbol_at(tokens, i + size), "+-*/%&|^<>@:") &&
           is_glued(tokens, i + size + 1))
        size++;
    return assigns(tokens, i + size) ? size + 1 : 0;
}

static bool keyword_is_in(const struct tokens *tokens, int i, const char *keywords)
{
    return i >= 0 && i < tokens->count && tokens->list[i].kind == TOKEN_KEYWORD &&
           word_is_in(tokens, i, keywords);
}

static int next_at_level(const struct tokens *tokens, int i)
{
    return is_opener(symbol_at(tokens, i)) ? tokens->closers[i] + 1 : i + 1;
}

/* The first of these symbols or keywords outside brackets, or `end`. */
static int find(const struct tokens *tokens, int i, int end, char symbol, const char *keywords)
{
    for (; i < end; i = next_at_level(tokens, i))
        if (symbol_at(tokens, i) ? symbol_at(tokens, i) == symbol && !assigns(tokens, i + 1)
                                 : keyword_is_in(tokens, i, keywords))
            return i;
    return end;
}

static void take_path(struct parser *parser, int i, unsigned uses)
{
    const struct tokens *tokens = &parser->tokens;
    struct reading reading = path_measure(tokens, i);
    int assignment = assignment_size(tokens, reading.end);
    bool is_ruby = tokens->grammar == GRAMMAR_RUBY;
    if (reading.is_called) {
        uses = is_ruby || !word_is_in(tokens, reading.end - 1, PURE_METHODS) ? USE_RECEIVER : 0;
    } else if (assignment && (is_ruby || symbol_at(tokens, reading.end) == ':')) {
        uses = uses & USE_STORED ? uses : USE_STORED;
    } else if (assignment && !(uses & USE_STORED)) {
        return; /* the name of an argument */
    } else if (is_ruby && !(uses & USE_STORED)) {
        uses = reading.end > i + 1 || symbol_at(tokens, reading.end) == '<' ? USE_RECEIVER
                                                                            : USE_PASSED;
    }
    /* += changes a list where it is. */
    if (reading.inserts || (assignment > 1 && !is_ruby && symbol_at(tokens, reading.end) != ':'))
        uses |= USE_RECEIVER;
    add_mention(parser->draft, path_read(tokens, i, !uses), uses);
}

/* The use of what is inside a bracket. */
static unsigned use_inside(const struct tokens *tokens, int i, unsigned outside)
{
    enum token_kind before = i ? tokens->list[i - 1].kind : TOKEN_KEYWORD;
    if (before != TOKEN_NAME && before != TOKEN_STRING && !is_among(symbol_at(tokens, i - 1), ")]"))
        return outside;
    return symbol_at(tokens, i) == '(' && !word_is_in(tokens, i - 1, PURE_FUNCTIONS) ? USE_PASSED
                                                                                     : USE_READ;
}

static void scan(struct parser *parser, int i, int end, unsigned uses, unsigned binding);

/* After `for` or `as`. Gives the token after the targets. */
static int scan_bound(struct parser *parser, int i, int end, unsigned binding)
{
    const struct tokens *tokens = &parser->tokens;
    int after = word_is_in(tokens, i, "for") ? find(tokens, i + 1, end, ';', "in")
                                             : find(tokens, i + 1, end, ',', "if");
    scan(parser, i + 1, after, binding, binding);
    return after;
}

/* `binding` is the use of what follows `for` or `as`. */
static void scan(struct parser *parser, int i, int end, unsigned uses, unsigned binding)
{
    const struct tokens *tokens = &parser->tokens;
    while (i < end) {
        if (is_opener(symbol_at(tokens, i)))
            scan(parser, i + 1, MIN(tokens->closers[i], end), use_inside(tokens, i, uses),
                 USE_STORED);
        else if (starts_path(tokens, i))
            take_path(parser, i, uses);
        bool binds = keyword_is_in(tokens, i, "for as");
        i = binds ? scan_bound(parser, i, end, binding) : next_at_level(tokens, i);
    }
}

/* Where the targets of an assignment end and its value starts; `i` if there are none. */
static int end_of_targets(const struct tokens *tokens, int i, int end)
{
    int found = i;
    end = find(tokens, i, end, ';', "lambda");
    for (; i < end; i = next_at_level(tokens, i))
        found = assigns(tokens, i) && symbol_at(tokens, i - 1) != ':' ? i + 1 : found;
    return found;
}

static void scan_simple_python(struct parser *parser, int i, int end, unsigned stored)
{
    const struct tokens *tokens = &parser->tokens;
    int value = end_of_targets(tokens, i, end);
    if (word_is_in(tokens, i, "del")) {
        scan(parser, i + 1, end, USE_STORED | USE_DELETED, USE_STORED);
    } else if (!word_is_in(tokens, i, "import from global nonlocal")) {
        scan(parser, i, find(tokens, i, value, ':', ""), stored, USE_STORED);
        scan(parser, value, end, USE_READ, USE_STORED);
    }
}

static bool is_python_header(const struct tokens *tokens)
{
    if (word_is_in(tokens, 0, "match case"))
        return !is_among(symbol_at(tokens, 1), ":=.,") &&
               find(tokens, 0, tokens->count, ':', "") < tokens->count;
    return word_is_in(tokens, 0, "if elif else for while try except finally with def class async");
}

static void scan_python(struct parser *parser)
{
    const struct tokens *tokens = &parser->tokens;
    int i = 0, count = tokens->count;
    if (is_python_header(tokens)) {
        i = find(tokens, 0, count, ':', "") + 1;
        parser->draft->is_header = i >= count;
        if (find(tokens, 0, MIN(count, 2), '@', "def class") == MIN(count, 2))
            scan(parser, 0, MIN(i - 1, count), USE_READ,
                 USE_STORED | (i >= count ? USE_CERTAIN : 0));
    }
    for (unsigned stored = USE_STORED | (i ? 0 : USE_CERTAIN); i < count;) {
        int end = find(tokens, i, count, ';', "");
        scan_simple_python(parser, i, end, stored);
        i = end + 1;
    }
}

/* Whether all of the line runs once it has begun, as far as a store at its start is concerned. */
static bool is_plain_ruby(const struct tokens *tokens, int value)
{
    bool is_conditional = is_among(symbol_at(tokens, value - 2), "|&");
    return !is_conditional && !is_among(symbol_at(tokens, tokens->count - 1), ",([{|\\") &&
           find(tokens, 0, tokens->count, ';',
                "if unless while until case begin do def return next break rescue redo retry") ==
               tokens->count;
}

static void scan_ruby(struct parser *parser)
{
    const struct tokens *tokens = &parser->tokens;
    int i = 0;
    while (i < tokens->count && (starts_path(tokens, i) || is_among(symbol_at(tokens, i), "*,")))
        i = symbol_at(tokens, i) ? i + 1
            : symbol_at(tokens, path_measure(tokens, i).end) == ',' ||
                    assignment_size(tokens, path_measure(tokens, i).end)
                ? path_measure(tokens, i).end
                : tokens->count;
    int value = assignment_size(tokens, i) ? i + assignment_size(tokens, i) : 0;
    scan(parser, 0, value, USE_STORED | (is_plain_ruby(tokens, value) ? USE_CERTAIN : 0),
         USE_STORED);
    if (!word_is_in(tokens, 0, "class module") &&
        !(word_is_in(tokens, 0, "def") &&
          find(tokens, 0, tokens->count, ';', "end") == tokens->count &&
          end_of_targets(tokens, 0, tokens->count) == 0))
        scan(parser, value, tokens->count, USE_PASSED, USE_STORED);
    for (int outer = 0; outer < parser->outer_count; outer++) {
        const struct statement *statement = parser->outers[outer].statement;
        for (int j = 0; j < statement->count; j++)
            if (statement->mentions[j].uses & USE_STORED)
                add_mention(parser->draft, statement->mentions[j].path, USE_STORED);
    }
}

static void note_keywords(const struct tokens *tokens, struct statement *draft)
{
    for (int i = 0; i < tokens->count; i++) {
        if (tokens->list[i].kind != TOKEN_KEYWORD || tokens->grammar != GRAMMAR_PYTHON)
            continue;
        draft->yields |= word_is_in(tokens, i, "yield await");
        draft->goes_on |= word_is_in(tokens, i, "yield await for while");
    }
}

static size_t size_of(const struct statement *statement)
{
    return sizeof *statement + statement->count * sizeof *statement->mentions;
}

static void end_statement(struct parser *parser, uint32_t last_line)
{
    struct tokens *tokens = &parser->tokens;
    while (parser->open_count)
        tokens->closers[parser->open[--parser->open_count]] = tokens->count;
    while (parser->outer_count && parser->outers[parser->outer_count - 1].indent >= parser->indent)
        parser->outer_count--;
    tokens->class = parser->outer_count ? parser->outers[parser->outer_count - 1].class : NO_TEXT;
    *parser->draft = (struct statement){.line = parser->first_line};
    (tokens->grammar == GRAMMAR_PYTHON ? scan_python : scan_ruby)(parser);
    note_keywords(tokens, parser->draft);

    struct statement *statement = probe_keep(size_of(parser->draft));
    if (parser->last)
        parser->last->body_line = parser->first_line;
    if ((parser->last = statement))
        memcpy(statement, parser->draft, size_of(parser->draft));
    for (uint32_t line = parser->first_line; line <= last_line; line++)
        parser->statements->by_line[line - 1] = statement;
    bool is_class =
        tokens->grammar == GRAMMAR_PYTHON && word_is_in(tokens, 0, "class") && tokens->count > 1;
    if (statement && parser->outer_count < NESTED_MOST)
        parser->outers[parser->outer_count++] = (struct outer){
            parser->indent, is_class ? tokens->list[1].text : tokens->class, statement};
    tokens->count = parser->depth = 0;
}

static void add_token(struct parser *parser, struct token token)
{
    struct tokens *tokens = &parser->tokens;
    char symbol = (char)(token.kind == TOKEN_SYMBOL ? *token.text.data : '\0');
    bool closes = is_among(symbol, ")]}") && parser->depth;
    parser->depth += is_opener(symbol) - closes;
    if (tokens->count == TOKENS_MOST)
        return;
    if (is_opener(symbol))
        parser->open[parser->open_count++] = tokens->count;
    else if (closes)
        tokens->closers[parser->open[--parser->open_count]] = tokens->count;
    tokens->list[tokens->count++] = token;
}

/* Gives whether the statement goes on after this line. */
static bool take_line(struct parser *parser, struct tokenizer *tokenizer, uint32_t line)
{
    const char *start = tokenizer->rest.data;
    bool is_joined = false;
    for (struct token token; token_next(tokenizer, &token);) {
        is_joined = text_equal(token.text, TEXT("\\"));
        if (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT || is_joined)
            continue;
        /* These never stand inside brackets, so a misreading ends here. */
        if (parser->depth && token.kind == TOKEN_KEYWORD && parser->first_line < line &&
            (text_equal(token.text, TEXT("def")) || text_equal(token.text, TEXT("return"))))
            end_statement(parser, line - 1);
        if (!parser->tokens.count) {
            parser->first_line = line;
            parser->indent = (size_t)(token.text.data - start);
        }
        add_token(parser, token);
    }
    return parser->tokens.grammar == GRAMMAR_PYTHON &&
           (is_joined || parser->depth || tokenizer->state.depth);
}

static void parse(void *context)
{
    struct parser *parser = context;
    const struct syntax *syntax =
        syntax_of(parser->tokens.grammar == GRAMMAR_PYTHON ? ".py" : ".rb", NO_TEXT);
    struct text rest = parser->source;
    struct tokenizer tokenizer = {0};
    if (text_starts(rest, TEXT("\xef\xbb\xbf")))
        rest = text_after(rest, 3);
    for (uint32_t line = 1; line <= parser->statements->line_count; line++) {
        struct text text = text_between(rest.data, up_to(rest.data, rest.data + rest.size, "\n"));
        rest = text_after(rest, text.size + 1);
        text.size -= text_ends(text, TEXT("\r"));
        tokenizer = tokens_begin(syntax, tokenizer.state, text);
        if (!take_line(parser, &tokenizer, line) && parser->tokens.count)
            end_statement(parser, line);
    }
}

static void parse_source(const char *file, struct text source, void *grammar)
{
    uint32_t count = 1;
    for (size_t i = 0; i < source.size; i++)
        count += source.data[i] == '\n';
    size_t size =
        sizeof(struct parser) + sizeof(struct statement) + MENTIONS_MOST * sizeof(struct mention);
    struct parser *parser = probe_map(size);
    struct statements *statements =
        probe_keep(sizeof *statements + count * sizeof(struct statement *));
    if (parser && statements) {
        statements->line_count = count;
        parser->source = source;
        parser->statements = statements;
        parser->tokens.grammar = *(enum grammar *)grammar;
        parser->draft = (struct statement *)(parser + 1);
        probe_aside(parse, parser);
        probe_table_put(&files, probe_hash(0, file), (uintptr_t)statements);
    }
    probe_unmap(parser, size);
}

void statements_read(const char *file, enum grammar grammar)
{
    struct probe_shelter shelter;
    if (!(probe.options & RAW_OPTION_VARIABLES))
        return;
    probe_shelter(&shelter);
    probe_read_source(file, parse_source, &grammar);
    probe_unshelter(&shelter);
}

const struct statements *statements_of(const char *file)
{
    return (const struct statements *)probe_table_get(&files, probe_hash(0, file));
}
