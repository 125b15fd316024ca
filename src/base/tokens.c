/* Strings may hold code, and that code may hold strings, so what is open is a small stack. Each
 * entry is either in its enclosure's text or in one of its fields. */
#include "base/tokens.h"

#include "base/memory.h"
#include "base/words.h"

static bool is_one_of(char c, const char *set)
{
    return c && set && strchr(set, c);
}

static char byte_at(struct text text, size_t at)
{
    return (char)(at < text.size ? text.data[at] : '\0');
}

static bool is_keyword(const struct syntax *syntax, struct text word)
{
    if (!syntax->keywords || syntax->ignores_case)
        return syntax->keywords && is_listed(word, syntax->keywords);
    return find_word(text_of(syntax->keywords), word);
}

static bool starts_name(char c)
{
    return is_word_byte(c) && !is_digit(c);
}

/* 0 if the text does not start with one. */
static size_t name_size(const struct syntax *syntax, struct text text)
{
    size_t size = 0;
    while (size < 2 && is_one_of(byte_at(text, size), syntax->sigils))
        size++;
    bool has_sigil = size;
    if (!starts_name(byte_at(text, size)))
        return 0;
    size += leading_word(text_after(text, size)).size;
    while (syntax->has_hyphens && byte_at(text, size) == (has_sigil ? ':' : '-') &&
           starts_name(byte_at(text, size + 1)))
        size += 1 + leading_word(text_after(text, size + 1)).size;
    return size + (!has_sigil && is_one_of(byte_at(text, size), syntax->name_endings) &&
                   byte_at(text, size + 1) != '=');
}

/* With whatever is glued to it, as in 0x1f, 1_000 and 2.5f. */
static size_t number_size(struct text text)
{
    size_t size = leading_number(text).size;
    return size ? size + leading_word(text_after(text, size)).size : 0;
}

/* Of the text up to and with `close`, from `at` on; 0 if the line lacks it. */
static size_t size_through(struct text text, size_t at, char open, char close)
{
    for (int depth = 1; at < text.size; at++) {
        depth += text.data[at] == close ? -1 : text.data[at] == open;
        if (!depth)
            return at + 1;
        at += text.data[at] == '\\';
    }
    return 0;
}

/* /a+/, and Ruby's %w[a b] and %r{a+}, where no operator can stand. */
static size_t regex_size(const struct tokenizer *self)
{
    static const char opens[] = "([{<|/!", closes[] = ")]}>|/!";
    struct text text = self->rest;
    size_t at = 1 + is_one_of(byte_at(text, 1), "qQwWiIr");
    bool is_argument = self->previous == ' ' && !is_one_of(byte_at(text, 1), " =");
    if (!self->syntax->has_regexes || (self->is_after_value && !is_argument))
        return 0;
    if (*text.data == '/')
        return size_through(text, 1, '/', '/');
    if (*text.data != '%' || !self->syntax->has_heredocs || !is_one_of(byte_at(text, at), opens))
        return 0;
    return size_through(text, at + 1, text.data[at], closes[strchr(opens, text.data[at]) - opens]);
}

/* <<END, <<~END or <<-'END'. Only capitals are taken for one, since `list <<item` is not. */
static size_t open_heredoc(struct tokenizer *self)
{
    struct text text = self->rest;
    if (!self->syntax->has_heredocs || !has_shape(text, "<<") || is_word_byte(self->previous))
        return 0;
    size_t at = 2 + is_one_of(byte_at(text, 2), "~-"), quotes = is_one_of(byte_at(text, at), "'\"");
    char first = byte_at(text, at + quotes);
    if (first < 'A' || first > 'Z')
        return 0;
    self->state.heredoc = leading_word(text_after(text, at + quotes));
    return MIN(at + 2 * quotes + self->state.heredoc.size, text.size);
}

static const struct enclosure *innermost(const struct tokenizer *self)
{
    return &self->syntax->enclosures[self->state.open[self->state.depth - 1].enclosure];
}

static uint8_t *open_brackets(struct tokenizer *self)
{
    return &self->state.open[self->state.depth - 1].brackets;
}

/* Gives the size of its opening, or 0 if none opens here. */
static size_t open_enclosure(struct tokenizer *self)
{
    const struct syntax *syntax = self->syntax;
    struct text prefix = leading_word(self->rest), text = text_after(self->rest, prefix.size);
    if (self->state.depth == DEEPEST_ENCLOSURE || !text.size)
        return 0;
    for (const struct enclosure *each = syntax->enclosures; each && each->open; each++) {
        const char *prefixes = each->prefixes ? each->prefixes : syntax->prefixes;
        if (*each->open != *text.data || !text_starts(text, text_of(each->open)) ||
            (prefix.size ? each->kind != TOKEN_STRING || !prefixes || !is_listed(prefix, prefixes)
                         : each->prefixes != NULL))
            continue;
        self->state.open[self->state.depth++].enclosure = (uint8_t)(each - syntax->enclosures);
        *open_brackets(self) = 0;
        return prefix.size + strlen(each->open);
    }
    return 0;
}

/* From `at` to the enclosure's end, a field, a variable or the end of the line. */
static struct token take_enclosed(struct tokenizer *self, size_t at)
{
    const struct enclosure *enclosure = innermost(self);
    struct text text = self->rest, close = text_of(enclosure->close),
                field = text_of(enclosure->field);
    for (; at < text.size; at++) {
        struct text here = text_after(text, at);
        if (*here.data == enclosure->escape || (field.size == 1 && has_shape(here, "{{"))) {
            at++;
        } else if (close.size && text_starts(here, close)) {
            self->state.depth--;
            at += close.size;
            break;
        } else if (field.size && text_starts(here, field)) {
            *open_brackets(self) = 1;
            at += field.size;
            break;
        } else if (field.size && *here.data == '$' && *field.data == '$' && self->syntax->sigils &&
                   name_size(self->syntax, here)) {
            if (!at)
                return (struct token){TOKEN_NAME, {text.data, name_size(self->syntax, here)}};
            break;
        }
    }
    return (struct token){enclosure->kind, {text.data, MIN(at, text.size)}};
}

/* Counts the bracket that the text starts with, if it does. */
static bool ends_field(struct tokenizer *self)
{
    uint8_t *brackets = open_brackets(self);
    char c = *self->rest.data;
    bool is_format = self->syntax->has_formats && *brackets == 1 &&
                     (c == ':' || (c == '!' && byte_at(self->rest, 1) != '='));
    *brackets += is_one_of(c, "([{") && *brackets < UINT8_MAX;
    *brackets -= is_one_of(c, ")]}") || is_format;
    return !*brackets;
}

static struct token take_code(struct tokenizer *self)
{
    const struct syntax *syntax = self->syntax;
    struct text text = self->rest;
    size_t size = 0;
    while (is_one_of(byte_at(text, size), " \t"))
        size++;
    if (size)
        return (struct token){TOKEN_SPACE, {text.data, size}};
    /* After a sigil, as in $' and $#, a quote or a hash is a name. */
    if (!(self->previous == '$' && syntax->sigils) && (size = open_enclosure(self)))
        return take_enclosed(self, size);
    if ((size = regex_size(self)) || (size = open_heredoc(self)))
        return (struct token){TOKEN_STRING, {text.data, size}};
    if ((size = number_size(text)))
        return (struct token){TOKEN_NUMBER, {text.data, size}};
    if (syntax->has_hyphens && *text.data == '-' && self->previous == ' ' &&
        is_letter(byte_at(text, 1)))
        return (struct token){TOKEN_KEYWORD,
                              {text.data, 1 + leading_word(text_after(text, 1)).size}};
    if (!(size = name_size(syntax, text)))
        return (struct token){TOKEN_SYMBOL, {text.data, 1}};
    text.size = size;
    return (struct token){
        self->previous != '.' && is_keyword(syntax, text) ? TOKEN_KEYWORD : TOKEN_NAME, text};
}

static void end_line(struct tokenizer *self)
{
    while (self->state.depth && !innermost(self)->spans_lines)
        self->state.depth--;
}

struct tokenizer tokens_begin(const struct syntax *syntax, struct token_state state,
                              struct text line)
{
    struct tokenizer self = {syntax, state, line, .is_in_heredoc = state.heredoc.size};
    if (text_equal(text_trim(line), state.heredoc))
        self.state.heredoc = NO_TEXT;
    return self;
}

bool token_next(struct tokenizer *self, struct token *token)
{
    if (!self->rest.size) {
        end_line(self);
        return false;
    }
    if (self->is_in_heredoc)
        *token = (struct token){TOKEN_STRING, self->rest};
    else if (self->state.depth && (!*open_brackets(self) || ends_field(self)))
        *token = take_enclosed(self, 0);
    else
        *token = take_code(self);
    self->rest = text_after(self->rest, token->text.size);
    self->previous = token->text.data[token->text.size - 1];
    if (token->kind != TOKEN_SPACE)
        self->is_after_value = token->kind == TOKEN_SYMBOL ? is_one_of(self->previous, ")]}")
                                                           : token->kind != TOKEN_KEYWORD;
    return true;
}
