/* Finds where a statement begins and ends, and pairs its brackets. */

#include "analysis/variables/lexemes.h"

#include "base/words.h"

enum {
    MOST_LINES = 200,
    MOST_LINES_ABOVE = 60,
    MOST_LEXEMES = 4000
};

#define OPERATORS "== != <= >= += -= *= /= %= |= &= ^= ** << >> **= <<= >>= -> "
#define PYTHON_OPERATORS OPERATORS "// //= :="
#define OTHER_OPERATORS OPERATORS "&& || &&= ||= => :: &. ++ -- .. ... <=> === =~ !~ ??"
/* Outside Python, a line that ends with one of these goes on. */
#define UNFINISHED "+ - * / % , . &. = == && || | ? => << += -= ||= and or -and -or -f `"

struct scan {
    const struct syntax *syntax;
    const struct source_file *file; /* may be NULL */
    int64_t line;
    ARRAY(struct lexeme) lexemes; /* their texts have only a size, until `text` is whole */
    ARRAY(size_t) open;
    struct buffer text;
    bool is_spaced, is_in_string;
};

bool is_python(const struct syntax *syntax)
{
    return syntax->names && is_listed(TEXT("py"), syntax->names);
}

bool is_ruby(const struct syntax *syntax)
{
    return syntax->names && is_listed(TEXT("rb"), syntax->names);
}

/* Of the last lexeme, with so many bytes that were added after it. */
static struct text last_text(const struct scan *scan, size_t more)
{
    size_t size = scan->lexemes.count ? ARRAY_LAST(scan->lexemes)->text.size + more : 0;
    return text_after(buffer_text(&scan->text), scan->text.size - size);
}

/* Makes one lexeme of `+` and `=`, or of Ruby's `:name` and `$1`. */
static bool extend_last(struct scan *scan, struct token token)
{
    if (!scan->lexemes.count || scan->is_spaced || ARRAY_LAST(scan->lexemes)->kind != TOKEN_SYMBOL)
        return false;
    struct lexeme *last = ARRAY_LAST(scan->lexemes);
    bool is_after_value = scan->lexemes.count > 1 && !last->is_spaced && !last[-1].opens;
    struct text joined = last_text(scan, token.text.size);
    bool is_symbol = is_ruby(scan->syntax) && !is_after_value && last->text.size == 1 &&
                     *joined.data == ':' && is_word_byte(*token.text.data);
    bool is_name = has_shape(joined, "$") && last->text.size == 1 &&
                   (token.kind == TOKEN_NUMBER || is_listed(token.text, "~ & ! ?"));
    if (!is_symbol && !is_name &&
        !is_listed(joined, is_python(scan->syntax) ? PYTHON_OPERATORS : OTHER_OPERATORS))
        return false;
    last->kind = is_symbol ? TOKEN_STRING : is_name ? TOKEN_NAME : TOKEN_SYMBOL;
    last->text.size = joined.size;
    return true;
}

static struct lexeme *innermost(const struct scan *scan)
{
    return scan->open.count ? &scan->lexemes.items[*ARRAY_LAST(scan->open)] : NULL;
}

static void close_innermost(struct scan *scan)
{
    if (scan->open.count)
        scan->lexemes.items[scan->open.items[--scan->open.count]].close = scan->lexemes.count - 1;
}

/* `nesting` is how many more strings are open after the token than before it. */
static void pair(struct scan *scan, struct token token, int nesting)
{
    bool is_symbol = token.kind == TOKEN_SYMBOL, python = is_python(scan->syntax);
    bool is_in_keyword = scan->open.count && innermost(scan)->kind == TOKEN_KEYWORD;
    if (nesting > 0 || (is_symbol && is_listed(token.text, "( [ {")) ||
        (token.kind == TOKEN_KEYWORD && is_listed(token.text, python ? "lambda" : "do"))) {
        ARRAY_LAST(scan->lexemes)->opens = true;
        *ARRAY_ADD(scan->open) = scan->lexemes.count - 1;
    } else if (nesting < 0 || (is_symbol && is_listed(token.text, ") ] }")) ||
               (is_in_keyword && is_listed(token.text, python ? ":" : "end"))) {
        close_innermost(scan);
    }
}

static void add_token(struct scan *scan, struct token token, int nesting)
{
    size_t count = scan->lexemes.count;
    buffer_repeat(&scan->text, ' ', scan->is_spaced && count);
    buffer_add(&scan->text, token.text);
    if (!extend_last(scan, token)) {
        *ARRAY_ADD(scan->lexemes) = (struct lexeme){
            token.kind, {NULL, token.text.size}, scan->is_spaced && count, .close = count};
        pair(scan, token, nesting);
    }
    scan->is_spaced = false;
}

/* Gives the text from the brace that closes the field. */
static struct text add_field(struct scan *scan, struct text code)
{
    struct tokenizer tokenizer = tokens_begin(scan->syntax, (struct token_state){0}, code);
    int braces = 1, depth = 0;
    for (struct token token; scan->lexemes.count < MOST_LEXEMES && token_next(&tokenizer, &token);
         depth = tokenizer.state.depth) {
        if (token.kind == TOKEN_SYMBOL &&
            !(braces += is_listed(token.text, "{") - is_listed(token.text, "}")))
            return text_between(token.text.data, code.data + code.size);
        if (token.kind == TOKEN_SPACE)
            scan->is_spaced = true;
        else
            add_token(scan, token, token.kind == TOKEN_STRING ? tokenizer.state.depth - depth : 0);
    }
    return TEXT("}");
}

static const char *next_field(struct text string)
{
    const char *field = text_find(string, TEXT("#{"));
    while (field && field > string.data && field[-1] == '\\')
        field = text_find(text_between(field + 1, string.data + string.size), TEXT("#{"));
    return field;
}

/* The lines that belong to <<~END follow those of its statement. */
static void add_heredoc_body(const struct scan *scan, struct buffer *string)
{
    int64_t last = scan->file ? MIN(scan->line + MOST_LINES, (int64_t)scan->file->ends.count) : 0;
    for (int64_t line = scan->line + 1;
         line <= last && source_tokens(scan->file, line).is_in_heredoc; line++)
        buffer_printf(string, " %.*s", TEXT_ARGS(text_trim(source_line_text(scan->file, line))));
}

/* Ruby's %(a #{b}), /a#{b}/ and <<~END are each one token, where "a #{b}" comes in pieces. This
 * cuts them up alike. False if the token is none of those, or has no field. */
static bool add_with_fields(struct scan *scan, struct text token)
{
    bool is_heredoc = has_shape(token, "<<") && !text_ends(token, TEXT("'"));
    bool is_percent = has_shape(token, "%") && token.size > 1 && !strchr("qwis", token.data[1]);
    if (!is_heredoc && !is_percent && !has_shape(token, "/"))
        return false;
    struct buffer whole = {0};
    buffer_set(&whole, token);
    if (is_heredoc)
        add_heredoc_body(scan, &whole);
    struct text rest = buffer_text(&whole);
    int fields = 0;
    for (const char *field; scan->lexemes.count < MOST_LEXEMES && (field = next_field(rest));) {
        struct text piece = text_between(rest.data, field + strlen("#{"));
        add_token(scan, (struct token){TOKEN_STRING, piece}, !fields++);
        rest = add_field(scan, text_after(rest, piece.size));
    }
    if (fields)
        add_token(scan, (struct token){TOKEN_STRING, rest}, -1);
    buffer_free(&whole);
    return fields;
}

/* The text of the innermost bracket or keyword that is open. */
static const char *open_text(const struct scan *scan)
{
    size_t at = 0;
    for (const struct lexeme *each = scan->lexemes.items, *open = innermost(scan); each <= open;
         each++)
        at += each->is_spaced + (each < open ? each->text.size : 0);
    return scan->text.data + at;
}

/* In PowerShell's @{} and @(), the end of a line parts two entries. */
static bool ends_entry(const struct scan *scan)
{
    if (!scan->syntax->has_hyphens || !scan->open.count || innermost(scan)->kind != TOKEN_SYMBOL)
        return false;
    const char *open = open_text(scan);
    return open > scan->text.data && open[-1] == '@' &&
           !is_listed(last_text(scan, 0), UNFINISHED " ; ( {");
}

/* Gives whether the line ends with a mark that it goes on, which is dropped. */
static bool add_line(struct scan *scan, struct tokenizer tokenizer)
{
    bool goes_on = false, is_first = true;
    scan->is_spaced = !scan->lexemes.count || !ARRAY_LAST(scan->lexemes)->opens;
    int depth = tokenizer.state.depth;
    for (struct token token; scan->lexemes.count < MOST_LEXEMES && token_next(&tokenizer, &token);
         depth = tokenizer.state.depth) {
        goes_on = token.kind == TOKEN_SYMBOL && is_listed(token.text, "\\ `");
        if (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT || goes_on) {
            scan->is_spaced |= !is_first;
            continue;
        }
        scan->is_spaced &= !(is_first && is_listed(token.text, ") ] }"));
        if (is_first && !is_listed(token.text, "} )") && ends_entry(scan)) {
            scan->is_spaced = false;
            add_token(scan,
                      (struct token){.kind = TOKEN_SYMBOL,
                                     .text = *open_text(scan) == '{' ? TEXT(";") : TEXT(",")},
                      0);
            scan->is_spaced = true;
        }
        is_first = false;
        if (token.kind == TOKEN_STRING && !depth && !tokenizer.is_in_heredoc &&
            is_ruby(scan->syntax) && add_with_fields(scan, token.text))
            continue;
        add_token(scan, token, token.kind == TOKEN_STRING ? tokenizer.state.depth - depth : 0);
    }
    scan->is_in_string = tokenizer.state.depth;
    return goes_on;
}

/* The lines of a block are statements of their own, unlike those of a map. */
static bool is_in_block(const struct scan *scan)
{
    const struct lexeme *open = innermost(scan);
    if (is_python(scan->syntax) || open->kind == TOKEN_STRING)
        return false;
    const char *at = open_text(scan);
    struct text before = text_trim(text_between(scan->text.data, at));
    if (open->kind == TOKEN_KEYWORD || *at != '{')
        return open->kind == TOKEN_KEYWORD;
    return scan->syntax->has_hyphens
               ? !text_ends(before, TEXT("@"))
               : before.size && (open[-1].kind != TOKEN_SYMBOL || text_ends(before, TEXT(")")) ||
                                 text_ends(before, TEXT("->")));
}

static bool is_unfinished(const struct scan *scan, struct text next_line)
{
    if (scan->open.count)
        return !is_in_block(scan) && (scan->is_in_string || innermost(scan)->kind != TOKEN_STRING);
    next_line = text_trim(next_line);
    return !is_python(scan->syntax) && scan->lexemes.count &&
           (is_listed(last_text(scan, 0), UNFINISHED) ||
            (is_ruby(scan->syntax) && (has_shape(next_line, ".") || has_shape(next_line, "&."))));
}

static ptrdiff_t indent_of(const struct source_file *file, int64_t line)
{
    struct text text = source_line_text(file, line), code = text_trim(text);
    bool is_code = code.size && !has_shape(code, "#") && !source_tokens(file, line).state.depth;
    return is_code ? code.data - text.data : PTRDIFF_MAX;
}

/* Gives the last line of the statement that begins at this one. */
static int64_t scan_from(struct scan *scan, const struct source_file *file, int64_t first)
{
    scan->lexemes.count = scan->open.count = scan->text.size = 0;
    int64_t line = first;
    while ((add_line(scan, source_tokens(file, scan->line = line)) ||
            is_unfinished(scan, source_line_text(file, line + 1))) &&
           line < MIN(first + MOST_LINES, (int64_t)file->ends.count) &&
           /* A bracket that was misread then costs only the lines of its own block. */
           (is_python(scan->syntax) || indent_of(file, line + 1) >= indent_of(file, first)))
        line++;
    return line;
}

static const struct statement *finish(struct arena *arena, struct scan *scan, int64_t first,
                                      int64_t last)
{
    struct text text = arena_copy(arena, buffer_text(&scan->text));
    const char *at = text.data;
    for (size_t i = 0; i < scan->lexemes.count; i++) {
        struct lexeme *lexeme = &scan->lexemes.items[i];
        lexeme->text.data = at + lexeme->is_spaced;
        at = lexeme->text.data + lexeme->text.size;
    }
    for (size_t i = 0; i < scan->open.count; i++)
        scan->lexemes.items[scan->open.items[i]].close = scan->lexemes.count;
    struct statement *statement = arena_alloc(arena, 1, sizeof *statement);
    *statement = (struct statement){
        first, last, text, scan->syntax,
        parse_lexemes(arena, scan->syntax, scan->lexemes.items, scan->lexemes.count)};
    free(scan->lexemes.items);
    free(scan->open.items);
    buffer_free(&scan->text);
    return statement;
}

const struct statement *statement_at(struct arena *arena, const struct source_file *file,
                                     int64_t line)
{
    struct scan scan = {.syntax = file->syntax, .file = file};
    int64_t first = line;
    if (line < 1 || line > (int64_t)file->ends.count)
        return finish(arena, &scan, line, line);
    for (int64_t above = line - 1; above >= MAX(line - MOST_LINES_ABOVE, 1); above--)
        if (text_trim(source_line_text(file, above)).size &&
            !source_tokens(file, above).state.depth && scan_from(&scan, file, above) >= first &&
            scan.lexemes.count)
            first = above;
    return finish(arena, &scan, first, scan_from(&scan, file, first));
}

const struct statement *statement_of_text(struct arena *arena, const struct syntax *syntax,
                                          struct text text)
{
    struct scan scan = {.syntax = syntax};
    add_line(&scan, tokens_begin(syntax, (struct token_state){0}, text));
    return finish(arena, &scan, 0, 0);
}

int64_t last_line_under(const struct source_file *file, const struct statement *head)
{
    ptrdiff_t indent = indent_of(file, head->first_line);
    int64_t line = head->last_line;
    while (line < (int64_t)file->ends.count && indent_of(file, line + 1) > indent)
        line++;
    return line;
}

int64_t line_above(const struct source_file *file, int64_t line)
{
    ptrdiff_t indent = indent_of(file, line);
    while (line > 0 && indent_of(file, line) >= indent)
        line--;
    return line;
}

const struct node *last_of_kind(const struct node *node, enum node_kind kind)
{
    const struct node *last = NULL;
    if (node->kind == kind)
        return node;
    FOR_EACH_CHILD (child, node) {
        const struct node *found = last_of_kind(child, kind);
        last = found ? found : last;
    }
    return last;
}

bool is_reference(const struct node *node)
{
    return node->kind == NODE_NAME ||
           ((node->kind == NODE_FIELD || node->kind == NODE_INDEX) && is_reference(node->first));
}

bool is_slice(const struct node *node)
{
    return node->kind == NODE_INDEX && node->first->next->kind == NODE_OPERATION &&
           text_equal(node->first->next->word, TEXT(":"));
}

bool is_starred(const struct node *node)
{
    return node->kind == NODE_OPERATION && has_shape(node->word, "*") && !node->first->next;
}

struct text node_name(const struct node *node)
{
    return node->kind == NODE_CALL    ? node_name(node->first)
           : node->kind == NODE_FIELD ? node->word
           : node->kind == NODE_NAME  ? node->text
                                      : TEXT("");
}
