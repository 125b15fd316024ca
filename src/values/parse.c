/* One grammar covers every spelling. A value is a run of pieces: plain text, strings, and groups
 * in brackets. It is a string if that is its only piece, and has items if it ends with a group, for
 * which the text before is the type. An item is a value, or two with `:`, `=` or `=>` between.
 *
 * Some text is written with no escapes, and may hold any quote, comma or bracket: an exception's
 * message, a regular expression, a symbol such as :>, a field's name. Each such place is a choice
 * between the ends that it could have. The likeliest, which for a message is the nearest, is tried
 * first. If what follows then makes no sense, the parse starts again with the last choice moved on,
 * so that the choices count up like the digits of a number. If none will do, all from the first
 * choice on is left unread, and the groups around it are open: what is looked up there is unknown,
 * and never a guess. */
#include "values/value.h"

#include "values/literals.h"
#include "values/marks.h"
#include "values/scan.h"

#include <assert.h>

enum {
    MOST_DEPTH = 64,
    MOST_SKIPPED_DEPTH = 8,
    MOST_CHOICES = 64, /* after so many, the likeliest end is taken */
    MOST_ATTEMPTS = 256,
    MOST_AHEAD = 4200, /* bytes searched for what may never come; a path fits */
};

/* These are tried in turn. */
enum manner {
    WITH_PLAIN_NAMES,
    WITH_ODD_NAMES,
    WITH_NO_CHOICES
};

struct parser {
    struct value_tree *tree;
    const char *start, *at, *end;
    struct value_path path;
    size_t keys_met; /* of the path, by the groups that are open */
    size_t depth;
    enum manner manner;
    bool has_failed;
    size_t choice_count, choices_set;
    uint8_t choices[MOST_CHOICES]; /* how many ends each passes over */
    bool is_exhausted;             /* the last choice has no such end */
};

/* What may end a value. At the top, where all is zero, only the end of the text does. */
struct place {
    char closer, separator;
    bool takes_colon, takes_equals; /* it may be a key */
};

static inline char peek(const struct parser *parser, const char *at)
{
    return at < parser->end ? *at : '\0';
}

static inline bool is_next(const struct parser *parser, const char *at, struct text text)
{
    return text_starts(text_between(at, parser->end), text);
}

static inline bool is_name_byte(char c)
{
    __extension__ static const bool table[256] = {['0' ... '9'] = true,
                                                  ['A' ... 'Z'] = true,
                                                  ['a' ... 'z'] = true,
                                                  ['_'] = true,
                                                  [0x80 ... 0xff] = true};
    return table[(unsigned char)c];
}

static inline bool is_plain(char c)
{
    static const bool is_special[256] = {
        ['"'] = true, ['\''] = true, ['('] = true, [')'] = true, ['['] = true, [']'] = true,
        ['{'] = true, ['}'] = true,  ['<'] = true, ['>'] = true, [','] = true, [';'] = true,
        [':'] = true, ['='] = true,  ['/'] = true, [' '] = true};
    return !is_special[(unsigned char)c];
}

static inline const char *past_name(const struct parser *parser, const char *at)
{
    while (at < parser->end && is_name_byte(*at))
        at++;
    return at;
}

static inline void skip_spaces(struct parser *parser)
{
    while (parser->at < parser->end && (*parser->at == ' ' || *parser->at == '\n'))
        parser->at++;
}

static struct text text_ahead(const struct parser *parser, const char *at)
{
    return (struct text){at, MIN((size_t)(parser->end - at), MOST_AHEAD)};
}

static void fail(struct parser *parser)
{
    parser->has_failed = true;
    parser->at = parser->end;
}

/* The size of the `:`, `=` or `=>` that ends a key here, or 0. */
static inline size_t key_sign(const struct parser *parser, const char *at, struct place place)
{
    if (!place.takes_equals)
        return 0;
    char next = peek(parser, at + 1);
    if (*at == ':')
        return place.takes_colon && (next == ' ' || is_quote(at[-1]));
    if (*at != '=' || next == '=' || at[-1] == '=')
        return 0;
    if (next == '>')
        return place.closer == '}' ? 2 : 0;
    /* Ruby's setters are symbols that end with one. */
    return next != ',' && next != place.closer && !is_next(parser, at + 1, TEXT(": "));
}

/* As after the type in <Request method='GET'> or #<User id: 1>. */
static bool starts_field(const struct parser *parser, const char *at)
{
    at += peek(parser, at) == '@';
    const char *stop = past_name(parser, at);
    return stop > at && (peek(parser, stop) == '=' || is_next(parser, stop, TEXT(": ")));
}

static bool ends_value(const struct parser *parser, const char *at, struct place place)
{
    if (at == parser->end || !place.closer)
        return at == parser->end;
    if (*at == place.separator)
        return is_among(peek(parser, at + 1), " )") || is_next(parser, at + 1, TEXT(ELLIPSIS));
    return *at == place.closer || key_sign(parser, at, place) ||
           (place.takes_colon && is_next(parser, at, TEXT(" => ")));
}

/* Choices */

typedef bool end_test(const struct parser *parser, const char *at, struct place place);

/* Goes to one of the places from `first` to `last`, which may be backwards, that pass the test. */
static void choose_end(struct parser *parser, const char *first, const char *last, end_test *is_end,
                       struct place place)
{
    assert(first > parser->start && first <= parser->end && last <= parser->end);
    size_t choice = parser->choice_count++;
    int passed = choice < parser->choices_set ? parser->choices[choice] : 0;
    for (const char *at = first; parser->manner != WITH_NO_CHOICES; at += at < last ? 1 : -1) {
        if (is_end(parser, at, place) && !passed--) {
            parser->at = at;
            return;
        }
        if (at == last)
            break;
    }
    parser->is_exhausted = true;
    fail(parser);
}

/* False when every way has been tried. */
static bool move_choices_on(struct parser *parser)
{
    size_t count = MIN(parser->choice_count - parser->is_exhausted, MOST_CHOICES);
    while (parser->choices_set < count)
        parser->choices[parser->choices_set++] = 0;
    parser->choices_set = count;
    return count && ++parser->choices[count - 1];
}

static bool ends_angle(const struct parser *parser, const char *at, struct place place)
{
    return at == parser->end || (at[-1] == '>' && ends_value(parser, at, place));
}

static bool ends_regexp(const struct parser *parser, const char *at, struct place place)
{
    const char *options = at;
    while (options[-1] == 'm' || options[-1] == 'i' || options[-1] == 'x')
        options--;
    return at == parser->end || (options[-1] == '/' && ends_value(parser, at, place));
}

static bool ends_field_name(const struct parser *parser, const char *at, struct place place)
{
    return is_next(parser, at, place.closer == '>' ? TEXT("=") : TEXT(": "));
}

/* The size of the longest of Ruby's operators or special variables that is here, or 0. */
static size_t operator_size(const struct parser *parser, const char *at)
{
    static const char *const operators[] = {
        "[]=", "<=>", "===", "[]", "<<", ">>", "<=", ">=", "==", "=~", "!=", "<", ">", "/", NULL};
    if (!is_among(peek(parser, at), "[<=>!/$"))
        return 0;
    if (*at == '$')
        return at + 1 < parser->end && !is_name_byte(at[1]) ? 2 : 0;
    for (const char *const *name = operators; *name; name++)
        if (*at == **name && is_next(parser, at, text_of(*name)))
            return strlen(*name);
    return 0;
}

/* Pieces */

/* Past the <int, char> of a type, or the </path> or <TCP:[a->b]> that strace puts after a
 * descriptor. A sign that is never closed, as in 1<<3, stands for itself. */
static const char *past_annotation(const struct parser *parser, const char *open)
{
    if (peek(parser, open + 1) == '<')
        return open + 2;
    int depth = 0;
    for (const char *at = open, *end = open + text_ahead(parser, open).size; at < end; at++)
        if (!(depth += (*at == '<') - (*at == '>' && (open[1] == '/' || at[-1] != '-'))))
            return at + 1;
    return open + 1;
}

static inline struct value_node *node_at(const struct parser *parser, size_t index)
{
    assert(index < parser->tree->nodes.count);
    return &parser->tree->nodes.items[index];
}

static void parse_value(struct parser *parser, struct place place, struct text key);

/* Past a string, or a run of letters, digits and points. Most keys and values are no more. */
static inline const char *past_token(const struct parser *parser, const char *at)
{
    if (is_quote(peek(parser, at))) {
        const char *close = literal_close(at, parser->end);
        return close + (close < parser->end);
    }
    while (at < parser->end && (is_name_byte(*at) || *at == '.'))
        at++;
    return at;
}

/* Takes a key that is one token or operator, and its sign. */
static inline struct text take_simple_key(struct parser *parser, struct place place, bool is_field)
{
    const char *start = parser->at + (*parser->at == '@' && place.closer == '>');
    const char *stop = past_token(parser, start);
    if (stop == start && place.takes_colon)
        stop += operator_size(parser, start);
    if (stop == start || parser->end - stop < 2 || (is_field && is_quote(*start)))
        return NO_TEXT;
    const char *sign = stop + (stop[0] == ' ' && stop[1] == '=');
    /* As in {id:1}, but not in Shop::Order or 12:30. */
    size_t size = *sign == ':' ? place.takes_colon &&
                                     (sign[1] == ' ' || (sign[1] != ':' && !is_digit(*start)))
                               : key_sign(parser, sign, place);
    if (!size)
        return NO_TEXT;
    parser->at = sign + size;
    return text_between(start, stop);
}

static inline void add_leaf(struct parser *parser, struct text key, const char *stop)
{
    *ARRAY_ADD(parser->tree->nodes) =
        (struct value_node){.text = text_between(parser->at, stop),
                            .key = key,
                            .size = 1,
                            .kind = is_quote(*parser->at) ? VALUE_STRING : VALUE_SCALAR};
    parser->at = stop;
}

/* Takes a value that is one token, if that is all of it. */
static inline bool take_simple_value(struct parser *parser, struct place place, struct text key)
{
    const char *start = parser->at, *stop = past_token(parser, start);
    if (stop == start || stop == parser->end ||
        (*stop != place.separator && *stop != place.closer) || *start == '.' || *start == *ELLIPSIS)
        return false;
    add_leaf(parser, key, stop);
    return true;
}

/* The name of an object's field can be any text, but that is the last thing to be supposed. */
static struct text take_odd_name(struct parser *parser, struct place place)
{
    const char *start = parser->at;
    const char *sign =
        text_find(text_ahead(parser, start), place.closer == '>' ? TEXT("=") : TEXT(": "));
    if (!sign || is_next(parser, start, TEXT(ELLIPSIS)) || is_next(parser, start, TEXT("...")))
        return NO_TEXT;
    if (up_to(start, sign, ",'\"()[]{}<>") == sign)
        parser->at = sign;
    else if (parser->manner == WITH_ODD_NAMES)
        choose_end(parser, start, parser->end, ends_field_name, place);
    else
        fail(parser);
    struct text name = text_between(start, parser->at);
    parser->at += !parser->has_failed;
    return name;
}

/* Gives the item's key. An item that has none is all taken. */
static inline struct text take_key(struct parser *parser, struct place place, bool is_field)
{
    struct text key = place.takes_equals ? take_simple_key(parser, place, is_field) : NO_TEXT;
    if (key.data || (is_field && (key = take_odd_name(parser, place)).data))
        return key;
    if (take_simple_value(parser, place, NO_TEXT))
        return NO_TEXT;
    size_t index = parser->tree->nodes.count;
    parse_value(parser, place, NO_TEXT);
    skip_spaces(parser);
    size_t sign = parser->at < parser->end ? key_sign(parser, parser->at, place) : 0;
    if (!sign)
        return NO_TEXT;
    key = node_at(parser, index)->text;
    parser->at += sign;
    parser->tree->nodes.count = index;
    return key;
}

/* Whether a brace closes nothing, or a mark such as `…`, `… 3 items` or `… 3 more`. */
static bool is_empty_or_cut(const char *closer)
{
    const char *at = closer;
    while (is_word(at[-1]) || at[-1] == ' ')
        at--;
    return at[-1] == ELLIPSIS[2] || closer[-1] == '{';
}

/* The end of the value that is here, found by its brackets alone and so much sooner. NULL unless
 * it is all so regular that parsing it would meet no choice. */
static const char *past_regular_value(const struct parser *parser, struct place place)
{
    struct level {
        char closer;
        bool has_key; /* its present item has had one */
    } levels[MOST_SKIPPED_DEPTH], *outer = levels, level = {place.closer, true};
    for (const char *at = parser->at, *end = parser->end - 1; at < end; at++) {
        char c = *at;
        if (is_plain(c))
            continue;
        switch (c) {
        case ' ':
            break;
        case '"':
        case '\'':
            if (is_name_byte(at[-1]) || at[-1] == '$')
                return NULL;
            while (++at < end && *at != c)
                at += *at == '\\' && at + 1 < end;
            break;
        case ':':
            if (*++at == ' ' ? level.closer != '}' || level.has_key
                             : !is_name_byte(*at) && *at != ':')
                return NULL;
            level.has_key |= *at == ' ';
            break;
        case '=':
            level.has_key = true;
            at += at[1] == '>' && level.closer == '}';
            break;
        case '(':
        case '[':
        case '{':
        case '<':
            if (outer == levels + MOST_SKIPPED_DEPTH)
                return NULL;
            *outer++ = level;
            level = (struct level){(char)(c == '(' ? ')' : c + 2), false};
            break;
        default:
            if (outer == levels)
                return c == place.closer || c == place.separator ? at : NULL;
            if ((c != ',' && c != level.closer) ||
                (level.closer == '}' && !level.has_key && !is_empty_or_cut(at)))
                return NULL;
            level.has_key = false;
            level = c == ',' ? level : *--outer;
            at += c == ',' && at[1] == ' ';
        }
    }
    return NULL;
}

static inline void parse_keyed(struct parser *parser, struct place place, struct text key)
{
    const struct value_key *wanted =
        parser->keys_met + 1 == parser->depth && parser->keys_met < parser->path.count
            ? &parser->path.keys[parser->keys_met]
            : NULL;
    bool is_sought = wanted && value_key_is(parser->tree, key, wanted);
    bool is_needless = wanted && !is_sought && wanted->kind == KEY_NAME && !parser->choice_count;
    parser->keys_met += is_sought;
    skip_spaces(parser);
    const char *stop = is_needless ? past_regular_value(parser, place) : NULL;
    if (stop)
        add_leaf(parser, key, stop);
    else if (!take_simple_value(parser, place, key))
        parse_value(parser, (struct place){place.closer, place.separator, false, false}, key);
    parser->keys_met -= is_sought;
    /* Only the rest of the text can tell whether a choice was right. */
    if (is_sought && !parser->choice_count && !parser->has_failed)
        parser->at = parser->end;
}

/* From after the opening bracket to after the closing one. Gives whether any item has a key. */
static bool parse_items(struct parser *parser, size_t index, struct place place, bool has_fields)
{
    bool has_keys = false;
    if (++parser->depth > MOST_DEPTH)
        fail(parser);
    for (skip_spaces(parser); parser->at < parser->end && *parser->at != place.closer;
         skip_spaces(parser)) {
        size_t item = parser->tree->nodes.count;
        struct text key = take_key(parser, place, has_fields);
        if (key.data)
            parse_keyed(parser, place, key);
        else if (has_keys && parser->choice_count && parser->at < parser->end &&
                 node_at(parser, item)->kind != VALUE_CUT)
            fail(parser);
        has_keys |= key.data != NULL;
        char next = peek(parser, parser->at);
        if (next == place.separator)
            parser->at++;
        else if (next != place.closer && next != ' ' && parser->at < parser->end)
            fail(parser);
    }
    parser->depth--;
    if (parser->at < parser->end)
        parser->at++;
    else
        node_at(parser, index)->is_open = true;
    return has_keys;
}

static bool parse_group(struct parser *parser, size_t index, const char *start)
{
    char opener = *parser->at;
    struct text type = text_between(start, parser->at++);
    bool is_powershell = text_ends(type, TEXT("@"));
    type.size -= is_powershell;
    bool has_braces = opener == '{';
    struct place place = {has_braces      ? '}'
                          : opener == '[' ? ']'
                                          : ')',
                          is_powershell && has_braces ? ';' : ',', has_braces && !is_powershell,
                          opener != '['};
    parser->tree->nodes.count = index + 1;
    bool has_fields = place.takes_colon && type.size && type.data[type.size - 1] != ' ';
    bool has_keys = parse_items(parser, index, place, has_fields);
    struct value_node *node = node_at(parser, index);
    bool is_empty = parser->tree->nodes.count == index + 1 || node[1].kind == VALUE_CUT;
    node->type = type;
    node->kind = !has_keys && !(has_braces && is_empty) ? VALUE_LIST
                 : type.size                            ? VALUE_OBJECT
                                                        : VALUE_MAP;
    return has_keys;
}

/* An object with fields, or else free text, such as <KeyError: 'id'> or <function main>. */
static void parse_angle(struct parser *parser, size_t index, struct place place)
{
    bool is_ruby = *parser->at == '#';
    const char *type = parser->at + 1 + is_ruby;
    bool is_struct =
        is_ruby && (is_next(parser, type, TEXT("struct ")) || is_next(parser, type, TEXT("data ")));
    type = is_struct ? past_name(parser, type) + 1 : type;
    /* Ruby's class may be (anonymous Struct). */
    const char *stop = peek(parser, type) == '(' ? up_to(type, parser->end, ")") : type;
    while (stop < parser->end && *stop != ' ' && *stop != '>')
        stop = *stop == '<' ? past_annotation(parser, stop) : stop + 1;
    const char *first = stop + (peek(parser, stop) == ' ');
    if (stop[-1] != ':' &&
        (is_struct || starts_field(parser, first) ||
         (is_ruby && (peek(parser, stop) == '>' || is_next(parser, first, TEXT(ELLIPSIS)))))) {
        parser->at = first;
        parse_items(parser, index, (struct place){'>', ',', !is_struct, true}, is_struct);
        node_at(parser, index)->kind = VALUE_OBJECT;
        node_at(parser, index)->type = text_between(type, stop);
    } else if (place.closer) {
        /* What is no message has its brackets in pairs. */
        const char *paired = stop[-1] == ':' ? stop : past_annotation(parser, parser->at + is_ruby);
        choose_end(parser, MAX(stop, paired), parser->end, ends_angle, place);
    } else {
        parser->at = parser->end;
    }
}

/* Takes what can only stand at the start of a value. */
static inline void parse_start(struct parser *parser, size_t index, struct place place)
{
    const char *at = parser->at;
    char next = peek(parser, at + 1);
    size_t size;
    if (*at == '<' &&
        (size = mark_size(text_between(at, parser->end), &node_at(parser, index)->kind)))
        parser->at += size;
    else if (*at == '<' || (*at == '#' && next == '<'))
        parse_angle(parser, index, place);
    else if (*at == '/' && !place.closer) /* a path or a regular expression */
        parser->at = parser->end;
    else if (*at == '/' && next && next != '*')
        choose_end(parser, at + 2, parser->end, ends_regexp, place);
    else if (*at == ':' && place.closer && (size = operator_size(parser, at + 1)))
        choose_end(parser, at + 1 + size,
                   place.closer == '>' && next != '$' ? at + 2 : at + 1 + size, ends_value, place);
}

static inline bool is_string_prefix(const char *start, const char *quote)
{
    return quote == start ||
           (quote == start + 1 && (*start == 'b' || *start == 'L' || *start == 'u'));
}

/* Takes a byte that opens nothing here. */
static inline void take_sign(struct parser *parser, struct place place)
{
    const char *at = parser->at++, *close;
    if (*at == '<') {
        parser->at = past_annotation(parser, at);
    } else if (*at == '/' && peek(parser, at + 1) == '*' &&
               (close = text_find(text_ahead(parser, at), TEXT("*/")))) {
        parser->at = close + 2;
    } else if (*at == ':' && peek(parser, at + 1) == ' ') {
        /* The exceptions of .NET and PowerShell are in no brackets. */
        if (place.closer)
            choose_end(parser, at + 2, parser->end, ends_value, place);
    } else if (place.closer &&
               (*at == ')' || *at == ']' || *at == '}' || (*at == '>' && parser->choice_count))) {
        fail(parser);
    }
}

static inline void parse_pieces(struct parser *parser, size_t index, struct place place,
                                const char *start)
{
    const char *whole = parser->at; /* the kind that was found holds if the value ends here */
    bool has_keys = node_at(parser, index)->kind == VALUE_OBJECT;
    for (;;) {
        const char *at = parser->at;
        while (at < parser->end && is_plain(*at))
            at++;
        parser->at = at;
        if (at == parser->end ||
            (place.closer &&
             (*at == place.closer || *at == place.separator || key_sign(parser, at, place) ||
              (*at == ' ' && place.closer == '>' && starts_field(parser, at + 1))))) {
            break;
        }
        if (is_quote(*at) && (is_string_prefix(start, at) || !is_name_byte(at[-1]))) {
            const char *close = literal_close(at, parser->end);
            bool is_closed = close < parser->end;
            parser->at = close + is_closed;
            if (parser->choice_count && is_name_byte(peek(parser, parser->at)) &&
                !is_next(parser, parser->at, TEXT(ELLIPSIS)))
                fail(parser);
            if (is_string_prefix(start, at)) {
                node_at(parser, index)->kind = VALUE_STRING;
                node_at(parser, index)->is_open = !is_closed;
                whole = parser->at + (is_next(parser, parser->at, TEXT("...")) ? 3 : 0);
            }
        } else if ((*at == '(' || *at == '[' || *at == '{') && has_keys) {
            /* Of strace's {in} => {out}, the first has the fields. */
            size_t count = parser->tree->nodes.count;
            *ARRAY_ADD(parser->tree->nodes) = (struct value_node){0};
            parse_group(parser, count, at);
            parser->tree->nodes.count = count;
        } else if (*at == '(' || *at == '[' || *at == '{') {
            has_keys = parse_group(parser, index, start);
            whole = parser->at;
        } else {
            take_sign(parser, place);
        }
    }
    const char *stop = parser->at;
    while (stop > whole && (stop[-1] == ' ' || stop[-1] == '\n'))
        stop--;
    struct value_node *node = node_at(parser, index);
    /* A cut may come just after a value that is whole. */
    if (stop == parser->end && whole > start &&
        text_equal(text_between(whole, stop), TEXT(ELLIPSIS)))
        stop = whole;
    node->text = text_between(start, place.closer ? stop : parser->at);
    if (stop > whole && whole > start && parser->choice_count && (has_keys || !place.closer))
        fail(parser);
    /* strace counts a list's items in a comment. */
    if (stop > whole && !has_keys &&
        !(node->kind == VALUE_LIST && text_ends(node->text, TEXT("*/")))) {
        node->kind = VALUE_SCALAR;
        parser->tree->nodes.count = index + 1;
    }
}

static void parse_value(struct parser *parser, struct place place, struct text key)
{
    size_t index = parser->tree->nodes.count;
    const char *start = parser->at;
    *ARRAY_ADD(parser->tree->nodes) = (struct value_node){.key = key};
    if (start < parser->end && !is_name_byte(*start))
        parse_start(parser, index, place);
    parse_pieces(parser, index, place, start);
    struct value_node *node = node_at(parser, index);
    node->size = (uint32_t)(parser->tree->nodes.count - index);
    if (node->kind != VALUE_SCALAR)
        return;
    node->is_open |= place.closer && parser->at == parser->end;
    if (parser->has_failed && place.closer)
        node->kind = VALUE_UNREADABLE;
    else if (!node->text.size || !is_digit(*start))
        node->kind = kind_of_word(node->text, place.closer);
}

static bool attempt(struct parser *parser)
{
    parser->tree->nodes.count = parser->choice_count = 0;
    parser->at = parser->start;
    parser->has_failed = parser->is_exhausted = false;
    parse_value(parser, (struct place){0}, NO_TEXT);
    assert(!parser->depth && !parser->keys_met && parser->at == parser->end);
    struct value_node *root = node_at(parser, 0);
    assert(root->size == parser->tree->nodes.count);
    return !parser->has_failed &&
           (!parser->choice_count || !root->is_open || final_cut(root->text, true));
}

/* uftrace escapes no quote in a string. Ruby's "a".."z" is a range. */
static bool is_one_string(struct text spelling)
{
    struct text inside = value_unquoted(spelling);
    return inside.size < spelling.size && *spelling.data != ':' &&
           (*spelling.data != '"' || !text_find(inside, TEXT("\"..")) ||
            literal_close(spelling.data, inside.data + inside.size) == inside.data + inside.size);
}

const struct value_node *value_as_leaf(struct value_tree *tree, struct text spelling)
{
    tree->nodes.count = 0;
    *ARRAY_ADD(tree->nodes) =
        (struct value_node){.text = spelling,
                            .size = 1,
                            .is_whole = true,
                            .kind = is_one_string(spelling) ? VALUE_STRING : VALUE_SCALAR};
    return tree->nodes.items;
}

const struct value_node *value_parse(struct value_tree *tree, struct text spelling,
                                     struct value_path path)
{
    spelling = spelling.size ? spelling : TEXT("");
    struct parser parser = {tree, spelling.data, .end = spelling.data + spelling.size, path};
    for (int count = 1; !attempt(&parser) && parser.manner != WITH_NO_CHOICES; count++) {
        if (count % MOST_ATTEMPTS == 0 || !move_choices_on(&parser)) {
            parser.manner++;
            parser.choices_set = 0;
        }
    }
    struct value_node *root = tree->nodes.items;
    if (root->kind == VALUE_SCALAR && is_one_string(spelling))
        root->kind = VALUE_STRING;
    return root;
}

void value_tree_free(struct value_tree *tree)
{
    free(tree->nodes.items);
    buffer_free(&tree->spelling);
    buffer_free(&tree->scratch);
    *tree = (struct value_tree){0};
}
