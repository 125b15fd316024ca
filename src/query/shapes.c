#include "query/shapes.h"

#include <ctype.h>

enum {
    SHORTEST_DIGEST = 16
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static char at(struct text text, size_t index)
{
    return (char)(index < text.size ? text.data[index] : '\0');
}

static size_t past_word(struct text text, size_t size)
{
    while (is_word(at(text, size)))
        size++;
    return size;
}

static size_t past(struct text text, size_t size, struct text close)
{
    const char *end = text_find(text_after(text, size), close);
    return end ? (size_t)(end - text.data) + close.size : text.size;
}

static size_t blank_size(struct text text)
{
    return text_starts(text, TEXT("--"))   ? past(text, 2, TEXT("\n"))
           : text_starts(text, TEXT("/*")) ? past(text, 2, TEXT("*/"))
                                           : !!isspace((unsigned char)*text.data);
}

static size_t number_size(struct text text)
{
    size_t size = past_word(text, 1);
    size = at(text, size) == '.' ? past_word(text, size + 1) : size;
    bool has_sign = (text.data[size - 1] | 0x20) == 'e' &&
                    (at(text, size) == '-' || at(text, size) == '+') &&
                    is_digit(at(text, size + 1));
    return has_sign ? past_word(text, size + 1) : size;
}

/* Of the literal or placeholder that the text starts with; or 0. `last` is what came before. */
static size_t value_size(struct text text, char last)
{
    char first = *text.data, second = at(text, 1);
    size_t size = strchr("xXnNeE", first) && second == '\'';
    if (at(text, size) == '\'') {
        while (at(text, size) == '\'')
            size = past(text, size + 1, TEXT("'"));
        return size;
    }
    bool is_signed = first == '-' && strchr("(,=<>", last);
    if (is_digit(first) || ((first == '.' || is_signed) && is_digit(second)))
        return number_size(text);
    if (first == '%')
        return second == '(' ? past(text, 2, TEXT(")s")) : second == 's' ? 2 : 0;
    bool is_named = (first == ':' || first == '@' || first == '$') && is_word(second);
    return first == '?' || is_named ? past_word(text, 1) : text_starts(text, TEXT("<masked>")) * 8;
}

/* Of anything else: a name, which may be quoted, or a mark. */
static size_t token_size(struct text text)
{
    char first = *text.data;
    if (first == '"' || first == '`')
        return past(text, 1, (struct text){text.data, 1});
    return text_starts(text, TEXT("::")) || text_starts(text, TEXT("@@")) ? 2
           : is_word(first)                                               ? past_word(text, 1)
                                                                          : 1;
}

static bool drop_end(struct buffer *out, struct text end, size_t kept)
{
    bool ends = text_ends(buffer_text(out), end);
    out->size -= ends ? end.size - kept : 0;
    return ends;
}

void add_statement_shape(struct buffer *out, struct text statement)
{
    char last = ' ';
    bool is_spaced = false;
    for (size_t size; statement.size; statement = text_after(statement, size)) {
        if ((size = blank_size(statement))) {
            is_spaced = out->size;
            continue;
        }
        struct text token = TEXT("?");
        if (!(size = value_size(statement, last)))
            token = (struct text){statement.data, size = token_size(statement)};
        if (last == ',' || (is_spaced && last != '(' && !strchr(",);", *token.data)))
            buffer_add_char(out, ' ');
        buffer_add(out, token);
        last = *token.data;
        is_spaced = false;
        if (!drop_end(out, TEXT("(?, ?"), 2))
            drop_end(out, TEXT("(?), (?)"), 3);
    }
    drop_end(out, TEXT(";"), 0);
}

static bool is_identifier(struct text segment)
{
    size_t digits = 0;
    for (size_t i = 0; i < segment.size; i++) {
        if (hex_digit(segment.data[i]) < 0 && segment.data[i] != '-')
            return false;
        digits += is_digit(segment.data[i]);
    }
    return digits && (digits == segment.size || segment.size >= SHORTEST_DIGEST);
}

void add_route(struct buffer *out, struct text path)
{
    while (path.size && *path.data != '?' && *path.data != '#') {
        size_t size = 1;
        while (*path.data != '/' && !strchr("/.?#", at(path, size)))
            size++;
        struct text segment = {path.data, size};
        bool is_in_path =
            text_ends(buffer_text(out), TEXT("/")) && !text_ends(buffer_text(out), TEXT("://"));
        buffer_add(out, is_in_path && is_identifier(segment) ? TEXT("{id}") : segment);
        path = text_after(path, size);
    }
}
