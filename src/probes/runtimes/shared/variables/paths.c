#include "probes/runtimes/shared/variables/paths.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/words.h"
#include "probes/core/value_text.h"
#include "values/scan.h"

#include <stdio.h>

enum {
    STEPS_MOST = 8,
    TERMS_MOST = 8,
    KEY_DEPTH_MOST = 3,
    PATH_TEXT_MOST = 120,
    NAME_MOST = 200,
};

/* Where a step is among the tokens. A name has no `key_end`. */
struct span {
    int at, key_end, end;
};

struct outline {
    struct reading reading;
    int count;
    struct span spans[STEPS_MOST];
};

static void *kept(const void *bytes, size_t size)
{
    char *copy = probe_keep(size + 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

const char *name_interned(struct text name)
{
    static struct probe_table names;
    struct probe_shelter shelter;
    uintptr_t key = name_hash(name.data, name.size) | 1;
    if (!probe_table_get(&names, key)) {
        probe_lock(&shelter);
        if (!probe_table_get(&names, key))
            probe_table_put(&names, key, (uintptr_t)kept(name.data, name.size));
        probe_unlock(&shelter);
    }
    return (const char *)probe_table_get(&names, key);
}

bool is_glued(const struct tokens *tokens, int i)
{
    return i > 0 && i < tokens->count &&
           tokens->list[i - 1].text.data + tokens->list[i - 1].text.size ==
               tokens->list[i].text.data;
}

static bool is_name(const struct tokens *tokens, int i)
{
    return i >= 0 && i < tokens->count && tokens->list[i].kind == TOKEN_NAME;
}

bool word_is_in(const struct tokens *tokens, int i, const char *words)
{
    return i >= 0 && i < tokens->count &&
           (is_name(tokens, i) || tokens->list[i].kind == TOKEN_KEYWORD) &&
           find_word(text_of(words), tokens->list[i].text);
}

bool starts_path(const struct tokens *tokens, int i)
{
    char before = symbol_at(tokens, i - 1);
    if (tokens->grammar == GRAMMAR_PYTHON)
        return is_name(tokens, i) && before != '.';
    return (is_name(tokens, i) || word_is_in(tokens, i, "self")) &&
           (before != '.' || symbol_at(tokens, i - 2) == '.') &&
           !(before == ':' && is_glued(tokens, i));
}

static bool has_bracket(const struct tokens *tokens, int i, char bracket)
{
    return symbol_at(tokens, i) == bracket &&
           (tokens->grammar == GRAMMAR_PYTHON || is_glued(tokens, i));
}

static int after_bracket(const struct tokens *tokens, int i)
{
    return MIN(tokens->closers[i] + 1, tokens->count);
}

/* The first argument of a call. */
static struct span first_argument(const struct tokens *tokens, int bracket)
{
    int i = bracket + 1;
    while (i < tokens->closers[bracket] && symbol_at(tokens, i) != ',')
        i = is_opener(symbol_at(tokens, i)) ? after_bracket(tokens, i) : i + 1;
    return (struct span){bracket + 1, i, after_bracket(tokens, bracket)};
}

/* False if no step starts at `end`. A method that only looks a key up is taken for an item. */
static bool next_span(const struct tokens *tokens, struct reading *reading, struct span *span)
{
    int i = reading->end + (symbol_at(tokens, reading->end) == '&');
    if (has_bracket(tokens, reading->end, '[')) {
        *span = (struct span){i + 1, tokens->closers[i], after_bracket(tokens, i)};
    } else if (symbol_at(tokens, i) != '.' || !is_name(tokens, i + 1)) {
        return false;
    } else if (!has_bracket(tokens, i + 2, '(')) {
        *span = (struct span){i + 1, 0, i + 2};
    } else if (word_is_in(tokens, i + 1, "get fetch setdefault")) {
        *span = first_argument(tokens, i + 2);
        reading->inserts |= word_is_in(tokens, i + 1, "setdefault");
    } else {
        *reading = (struct reading){i + 2, true, reading->inserts};
        return false;
    }
    reading->end = span->end;
    return true;
}

static struct outline outline_of(const struct tokens *tokens, int i)
{
    struct outline outline = {.reading = {i + 1, has_bracket(tokens, i + 1, '('), false}};
    if (outline.reading.is_called)
        return outline;
    outline.spans[outline.count++] = (struct span){i, 0, i + 1};
    for (struct span span; next_span(tokens, &outline.reading, &span); outline.count++)
        if (outline.count < STEPS_MOST)
            outline.spans[outline.count] = span;
    outline.count = outline.count <= STEPS_MOST ? outline.count : 0;
    return outline;
}

struct reading path_measure(const struct tokens *tokens, int i)
{
    return outline_of(tokens, i).reading;
}

/* What is between the quotes, if it needs no decoding. */
static struct text plain_string(struct token token)
{
    struct text text = token.text;
    if (token.kind != TOKEN_STRING || text.size < 2 || !is_quote(*text.data))
        return NO_TEXT;
    struct text inside = {text.data + 1, text.size - 2};
    bool is_plain = text.data[text.size - 1] == *text.data &&
                    !memchr(inside.data, '\\', inside.size) &&
                    !memchr(inside.data, *text.data, inside.size);
    return is_plain ? inside : NO_TEXT;
}

/* The string or symbol that starts at this token, and where it ends. */
static struct text literal_at(const struct tokens *tokens, int i, int *end)
{
    bool is_symbol = tokens->grammar == GRAMMAR_RUBY && symbol_at(tokens, i) == ':' &&
                     is_glued(tokens, i + 1) && !symbol_at(tokens, i + 1);
    *end = i + 1 + is_symbol;
    return i >= tokens->count ? NO_TEXT
           : is_symbol        ? tokens->list[i + 1].text
                              : plain_string(tokens->list[i]);
}

static const struct path *read_at_depth(const struct tokens *tokens, const struct outline *outline,
                                        int depth);

/* Gives the token after it, or 0 if there is no term here. */
static int read_term(const struct tokens *tokens, int i, struct term *term, int depth)
{
    int end, is_negative = symbol_at(tokens, i) == '-';
    struct text literal = literal_at(tokens, i, &end);
    if (literal.data) {
        term->kind = end == i + 1 ? TERM_STRING : TERM_SYMBOL;
        term->text = (struct text){kept(literal.data, literal.size), literal.size};
        return term->text.data ? end : 0;
    }
    if (starts_path(tokens, i)) {
        struct outline outline = outline_of(tokens, i);
        term->kind = TERM_PATH;
        term->path = outline.reading.is_called ? NULL : read_at_depth(tokens, &outline, depth + 1);
        return term->path ? outline.reading.end : 0;
    }
    struct text digits =
        i + is_negative < tokens->count ? tokens->list[i + is_negative].text : NO_TEXT;
    if (!digits.size || digits.size > 18 || leading_digits(digits).size != digits.size)
        return 0;
    term->kind = TERM_NUMBER;
    for (size_t at = 0; at < digits.size; at++)
        term->number =
            term->number * 10 + (is_negative ? '0' - digits.data[at] : digits.data[at] - '0');
    return i + is_negative + 1;
}

static void read_key(const struct tokens *tokens, struct span span, struct step *step, int depth)
{
    struct term terms[TERMS_MOST] = {0};
    int i = span.at, end = span.key_end;
    if (symbol_at(tokens, i) == '(' && tokens->closers[i] == end - 1)
        i++, end--;
    for (int count = 1; (i = read_term(tokens, i, &terms[count - 1], depth)); count++) {
        if (i == end) {
            step->key = kept(terms, (size_t)count * sizeof *terms);
            step->term_count = (uint8_t)count;
        }
        char joiner = symbol_at(tokens, i++);
        if (i >= end || count == TERMS_MOST || !is_among(joiner, "+-*%/,"))
            return;
        /* Only Python's // gives an integer. */
        if (joiner == '/' && tokens->grammar == GRAMMAR_PYTHON && symbol_at(tokens, i++) != '/')
            return;
        terms[count].joiner = joiner;
    }
}

/* Inside the class Cart, Python takes __total for _Cart__total. */
static const char *name_at(const struct tokens *tokens, int i)
{
    struct text name = tokens->list[i].text, class = tokens->class;
    char mangled[NAME_MOST];
    while (class.size && *class.data == '_')
        class = text_after(class, 1);
    if (!class.size || !text_starts(name, TEXT("__")) || text_ends(name, TEXT("__")))
        return name_interned(name);
    snprintf(mangled, sizeof mangled, "_%.*s%.*s", TEXT_ARGS(class), TEXT_ARGS(name));
    return name_interned(text_of(mangled));
}

static int first_secret(const struct tokens *tokens, const struct outline *outline)
{
    for (int i = 0; i < outline->count; i++) {
        struct span span = outline->spans[i];
        int end = span.key_end;
        struct text name = end ? literal_at(tokens, span.at, &end) : tokens->list[span.at].text;
        while (name.size && is_among(*name.data, "@$"))
            name = text_after(name, 1);
        if (name.size && end == span.key_end && probe_is_secret(name.data, name.size))
            return i;
    }
    return outline->count;
}

static const struct path *read_at_depth(const struct tokens *tokens, const struct outline *outline,
                                        int depth)
{
    struct path *path =
        outline->count && depth <= KEY_DEPTH_MOST
            ? probe_keep(sizeof *path + (size_t)outline->count * sizeof *path->steps)
            : NULL;
    char text[PATH_TEXT_MOST];
    size_t size = 0;
    for (int i = 0, token = outline->spans->at; path && i < outline->count; i++) {
        struct span span = outline->spans[i];
        if (span.key_end)
            read_key(tokens, span, &path->steps[i], depth);
        else if (!(path->steps[i].name = name_at(tokens, span.at)))
            return NULL;
        for (; token < span.end; token++)
            size += (size_t)snprintf(text + MIN(size, sizeof text),
                                     sizeof text - MIN(size, sizeof text),
                                     size && !is_glued(tokens, token) ? " %.*s" : "%.*s",
                                     TEXT_ARGS(tokens->list[token].text));
        path->steps[i].end = (uint16_t)(size < sizeof text ? size : 0);
    }
    if (!path)
        return NULL;
    path->count = (uint8_t)outline->count;
    path->secret_from = (uint8_t)first_secret(tokens, outline);
    path->text = name_interned((struct text){text, MIN(size, sizeof text - 1)});
    return path->text ? path : NULL;
}

const struct path *path_read(const struct tokens *tokens, int i, bool only_secret)
{
    struct outline outline = outline_of(tokens, i);
    if (only_secret && (outline.count < 2 || first_secret(tokens, &outline) == outline.count))
        return NULL;
    return read_at_depth(tokens, &outline, 0);
}
