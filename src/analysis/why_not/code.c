#include "analysis/why_not/code.h"

#include "analysis/words.h"

#include <strings.h>

#define BRANCHES                                                                                 \
    "if elif elsif elseif else unless for foreach while until do switch case when match except " \
    "catch rescue"
#define LEAVERS "return raise throw continue next break exit goto"

enum {
    /* In lines. */
    FARTHEST_HEADER = 5000,
    LONGEST_STATEMENT = 20
};

static int indent_of(struct text line)
{
    int indent = 0;
    for (size_t i = 0; i < line.size && (line.data[i] == ' ' || line.data[i] == '\t'); i++)
        indent += line.data[i] == ' ' ? 1 : 8 - indent % 8;
    return indent;
}

/* Without indentation or the brace that closes the block before; empty for a comment. */
static struct text code_of(const struct source_file *file, int64_t line)
{
    struct text code = text_trim(source_line_text(file, line));
    if (has_shape(code, "#") || has_shape(code, "//") || has_shape(code, "/*") ||
        has_shape(code, "* ") || has_shape(code, "*/"))
        return TEXT("");
    return text_trim(text_after(code, has_shape(code, "}")));
}

bool code_branches(const struct source_file *file, int64_t line)
{
    return is_listed(leading_word(code_of(file, line)), BRANCHES);
}

bool code_is_sequel(const struct source_file *file, int64_t line)
{
    return is_listed(leading_word(code_of(file, line)), "else elif elsif elseif when case");
}

bool code_leaves(const struct source_file *file, int64_t line)
{
    return is_listed(leading_word(code_of(file, line)), LEAVERS);
}

/* PowerShell's have hyphens, and Ruby's may follow `self.`. */
static struct text name_after_keyword(struct text code)
{
    struct text rest = text_trim(text_after(code, leading_word(code).size));
    rest = text_after(rest, has_shape(rest, "self.") ? 5 : 0);
    size_t size = 0;
    while (size < rest.size && (is_word_byte(rest.data[size]) || strchr("-?!", rest.data[size])))
        size++;
    return (struct text){rest.data, size};
}

/* What follows the bracket that closes the line's first one. Moves `line` on to where that is. */
static struct text after_brackets(const struct source_file *file, int64_t *line)
{
    int depth = 0;
    for (int64_t at = *line; at < *line + LONGEST_STATEMENT && (depth || at == *line); at++) {
        struct text code = code_of(file, at);
        for (size_t i = 0; i < code.size; i++) {
            depth += code.data[i] == '(';
            if (code.data[i] == ')' && depth && !--depth) {
                *line = at;
                return text_trim(text_after(code, i + 1));
            }
        }
    }
    return NO_TEXT;
}

void code_add_rest(struct buffer *out, const struct source_file *file, int64_t line)
{
    int64_t last = line;
    after_brackets(file, &last);
    while (line++ < last)
        buffer_printf(out, " %.*s", TEXT_ARGS(code_of(file, line)));
}

/* `TYPE name(...)` with a block after it, as in C and C#. */
static struct text name_before_bracket(const struct source_file *file, int64_t line,
                                       struct text code)
{
    const char *bracket = text_find(code, TEXT("(")), *start;
    if (!bracket ||
        is_listed(leading_word(code),
                  BRANCHES " " LEAVERS " new await yield assert with using lock class print not"))
        return TEXT("");
    const char *types = text_ends(text_between(code.data, bracket), TEXT(">"))
                            ? memrchr(code.data, '<', (size_t)(bracket - code.data))
                            : NULL;
    start = bracket = types ? types : bracket;
    while (start > code.data && is_word_byte(start[-1]))
        start--;
    struct text before = text_between(code.data, start);
    int64_t last = line;
    struct text after = after_brackets(file, &last), next = code_of(file, last + 1);
    bool opens_below = !text_ends(after, TEXT(";")) &&
                       (has_shape(next, "{") || has_shape(next, ": ") || has_shape(next, "=>"));
    bool opens = opens_below || text_find(after, TEXT("{")) || has_shape(after, "=>") ||
                 has_shape(after, ": ");
    bool has_type = text_ends(before, TEXT(" ")) || text_ends(before, TEXT("*")) ||
                    text_ends(before, TEXT("&")) || text_ends(before, TEXT("::"));
    /* The type may stand on the line above. */
    bool is_bare = !before.size && opens_below && !indent_of(source_line_text(file, line));
    return (is_bare || (opens && has_type)) && is_word_byte(*code.data) &&
                   !text_find(before, TEXT("="))
               ? text_between(start, bracket)
               : TEXT("");
}

struct text code_defines(const struct source_file *file, int64_t line)
{
    struct text code = code_of(file, line);
    if (has_shape(code, "async "))
        code = text_after(code, 6);
    struct text word = leading_word(code);
    if (is_listed(word, "def function") && has_shape(text_after(code, word.size), " "))
        return name_after_keyword(code);
    return name_before_bracket(file, line, code);
}

/* Whether the end of `before` is in a comment, or in a string but not in one of its fields. */
static bool is_prose(struct text before)
{
    char quote = 0;
    int braces = 0;
    for (size_t i = 0; i < before.size; i++) {
        char c = before.data[i];
        if (c == '\\')
            i++;
        else if ((c == '"' || c == '\'') && (!quote || (quote == c && !braces)))
            quote = (char)(quote ? 0 : c);
        else if (quote)
            braces += c == '{' ? 1 : c == '}' && braces ? -1 : 0;
        else if (c == '#' || has_shape(text_after(before, i), "/*"))
            return true;
    }
    return quote && !braces;
}

bool code_same_name(const struct source_file *file, struct text a, struct text b)
{
    return a.size == b.size && a.size &&
           !(file->syntax->ignores_case ? strncasecmp : strncmp)(a.data, b.data, a.size);
}

static const char *find_name(const struct source_file *file, struct text code, struct text name)
{
    if (!file->syntax->ignores_case)
        return find_word(code, name);
    for (size_t at = 0; at + name.size <= code.size; at++)
        if (code_same_name(file, (struct text){code.data + at, name.size}, name) &&
            (!at || !is_word_byte(code.data[at - 1])) &&
            !leading_word(text_after(code, at + name.size)).size)
            return code.data + at;
    return NULL;
}

/* The statement that a condition on the same line governs; empty if there is none. */
static struct text governed(const struct source_file *file, int64_t line)
{
    struct text code = code_of(file, line);
    if (code_branches(file, line)) {
        const char *colon = text_find(code, TEXT(": "));
        int64_t last = line;
        struct text after = after_brackets(file, &last);
        bool is_bracketed = has_shape(text_trim(text_after(code, leading_word(code).size)), "(");
        return is_bracketed && last == line ? after
               : colon                      ? text_between(colon + 1, code.data + code.size)
                                            : TEXT("");
    }
    const char *word = text_find(code, TEXT(" if "));
    word = word ? word : text_find(code, TEXT(" unless "));
    return word && !is_prose(text_between(code.data, word)) ? text_between(code.data, word)
                                                            : TEXT("");
}

bool code_guards_in_line(const struct source_file *file, int64_t line, struct text name)
{
    struct text statement = governed(file, line);
    return statement.size && find_name(file, statement, name);
}

bool code_may_leave(const struct source_file *file, int64_t line)
{
    struct text statement = text_trim(governed(file, line));
    return is_listed(leading_word(text_trim(text_after(statement, has_shape(statement, "{")))),
                     LEAVERS);
}

bool code_uses(const struct source_file *file, int64_t line, struct text name)
{
    struct text code = code_of(file, line), defined;
    const char *at = find_name(file, code, name), *end = code.data + code.size;
    if (!at || is_listed(leading_word(code), "import from require using extern") ||
        has_shape(code, "\"\"\""))
        return false;
    /* A declaration in C stands at the margin and has a type before it. */
    if (!indent_of(source_line_text(file, line)) && text_ends(code, TEXT(");")) && at > code.data &&
        !text_find(text_between(code.data, at), TEXT("=")) &&
        !text_find(text_between(code.data, at), TEXT("(")))
        return false;
    defined = code_defines(file, line);
    for (; at; at = find_name(file, text_between(at + name.size, end), name))
        if (at != defined.data && !is_prose(text_between(code.data, at)))
            return true;
    return false;
}

/* As in `done:` and `public:`, which stand outside the indentation. */
static bool is_label(struct text code)
{
    struct text word = leading_word(code);
    return text_equal(text_after(code, word.size), TEXT(":")) &&
           !is_listed(word, BRANCHES " try finally default");
}

int64_t code_header(const struct source_file *file, int64_t line)
{
    int indent = indent_of(source_line_text(file, line));
    bool is_sequel = code_is_sequel(file, line);
    for (int64_t above = line - 1; above > MAX(line - FARTHEST_HEADER, 0); above--) {
        struct text code = code_of(file, above);
        if (code.size && !strchr("{)]", *code.data) && !is_label(code) &&
            indent_of(source_line_text(file, above)) < indent + is_sequel)
            return above;
    }
    return 0;
}

int64_t code_function_around(const struct source_file *file, int64_t line)
{
    while (line && !code_defines(file, line).size)
        line = code_header(file, line);
    return line;
}

bool code_loops(const struct source_file *file, int64_t line)
{
    struct token token;
    struct text last = NO_TEXT;
    for (struct tokenizer tokens = source_tokens(file, line); token_next(&tokens, &token);) {
        if ((token.kind == TOKEN_KEYWORD && is_listed(token.text, "for foreach while until do")) ||
            (token.kind == TOKEN_NAME && is_listed(token.text, "ForEach-Object")) ||
            (text_equal(last, TEXT("{")) && text_equal(token.text, TEXT("|"))))
            return true;
        last = token.kind == TOKEN_SPACE ? last : token.text;
    }
    return false;
}

bool code_is_prelude(const struct source_file *file, int64_t line)
{
    return !code_of(file, line).size ||
           is_listed(leading_word(code_of(file, line)), "else try finally begin ensure");
}

int64_t code_header_end(const struct source_file *file, int64_t line)
{
    struct token token;
    for (int64_t at = line, depth = 0; at < line + LONGEST_STATEMENT; at++) {
        for (struct tokenizer tokens = source_tokens(file, at); token_next(&tokens, &token);)
            if (token.kind == TOKEN_SYMBOL)
                depth += is_listed(token.text, "( [") - is_listed(token.text, ") ]");
        if (depth <= 0 && !text_ends(code_of(file, at), TEXT("\\")))
            return at;
    }
    return line;
}

int64_t code_block_end(const struct source_file *file, int64_t line)
{
    int indent = indent_of(source_line_text(file, line));
    int64_t last = code_header_end(file, line);
    for (int64_t at = last + 1; at <= (int64_t)file->ends.count; at++) {
        struct tokenizer tokens = source_tokens(file, at);
        struct text code = code_of(file, at);
        if (!code.size || text_equal(code, TEXT("{")) || tokens.state.depth || tokens.is_in_heredoc)
            continue;
        if (indent_of(source_line_text(file, at)) <= indent)
            break;
        last = at;
    }
    return last;
}
