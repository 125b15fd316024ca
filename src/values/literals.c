#include "values/literals.h"

#include "base/word.h"
#include "values/scan.h"

static const char *take_digits(const char *at, const char *end, int most, int base, unsigned *value)
{
    for (*value = 0; most-- && at < end && hex_digit(*at) >= 0 && hex_digit(*at) < base; at++)
        *value = *value * (unsigned)base + (unsigned)hex_digit(*at);
    return at;
}

/* `at` is past the backslash, and before `end`. */
static inline const char *take_escape(const char *at, const char *end, char *byte)
{
    if (*at == '\\' || *at == '"') {
        *byte = *at;
        return at + 1;
    }
    if (*at == 'x' && end - at > 2 && (hex_digit(at[1]) | hex_digit(at[2])) > 0) {
        *byte = (char)(hex_digit(at[1]) << 4 | hex_digit(at[2]));
        return at + 3;
    }
    unsigned value = *at == 'n' ? '\n' : *at == 'r' ? '\r' : *at == 't' ? '\t' : (unsigned char)*at;
    const char *next = *at == 'x'                 ? take_digits(at + 1, end, 2, 16, &value)
                       : *at == 'u'               ? take_digits(at + 1, end, 4, 16, &value)
                       : *at >= '0' && *at <= '7' ? take_digits(at, end, 3, 8, &value)
                                                  : at + 1;
    *byte = (char)(!value ? '\n' : MIN(value, 0xff));
    return next;
}

/* Follows a shell's quotes. `quote` is the one that is open, with '$' for $'. Gives how many bytes
 * here only open or close one. */
static size_t take_quote(const char *at, const char *end, char *quote)
{
    if (*quote ? *at != (*quote == '$' ? '\'' : *quote)
               : !is_among(*at, "'\"") && !(*at == '$' && end - at > 1 && at[1] == '\''))
        return 0;
    *quote = (char)(*quote ? 0 : *at);
    return 1 + (*quote == '$');
}

const char *shell_word_end(const char *word, const char *end)
{
    char quote = 0;
    bool is_in_list = false;
    const char *at = word;
    while (at < end && (is_word(*at) || quote || is_in_list || !is_among(*at, " \t\n"))) {
        size_t size = is_word(*at) ? 1 : take_quote(at, end, &quote);
        if (!size && !quote)
            is_in_list = is_in_list ? *at != ')' : *at == '(' && at > word && at[-1] == '=';
        at += size ? size : 1U + (*at == '\\' && quote != '\'' && end - at > 1);
    }
    return at;
}

/* The usual case, in a loop of its own. */
static char *decode_escapes(char *out, const char *at, const char *end)
{
    for (;;) {
        if (at < end && *at != '\\')
            out += copy_up_to_backslash(out, &at, end);
        if (end - at < 2)
            return mempcpy(out, at, (size_t)(end - at));
        at = take_escape(at + 1, end, out++);
    }
}

struct text literal_decode(struct literal *literal, enum literal_syntax syntax, struct text written,
                           bool wants_sources)
{
    literal->bytes.size = literal->sources.count = 0;
    char *out = buffer_room(&literal->bytes, written.size), quote = 0;
    const char *at = written.data, *end = at + written.size;
    if (syntax == LITERAL_ESCAPED && !wants_sources) {
        out = decode_escapes(out, at, end);
        at = end;
    }
    for (const char *next; at < end; at = next) {
        next = at + (syntax == LITERAL_SHELL ? take_quote(at, end, &quote) : 0);
        if (next > at)
            continue;
        *out = *next++;
        if (*at == '\\' && next < end && (syntax == LITERAL_ESCAPED || quote == '$'))
            next = take_escape(next, end, out);
        else if (*at == '\\' && next < end && quote != '\'')
            *out = *next++;
        out++;
        if (wants_sources)
            *ARRAY_ADD(literal->sources) = text_between(at, next);
    }
    literal->bytes.size = (size_t)(out - literal->bytes.data);
    return buffer_text(&literal->bytes);
}

void literal_free(struct literal *literal)
{
    buffer_free(&literal->bytes);
    free(literal->sources.items);
}
