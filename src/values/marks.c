#include "values/marks.h"

/* The fewest bytes that come before a cut. A probe leaves out a character that does not fit, and
 * viztracer and uftrace keep a little under 100. */
enum {
    STRING_KEPT = STRING_MOST - 3,
    VALUE_KEPT = VALUE_TEXT_MOST - 3,
    OTHERS_KEPT = 90
};

size_t mark_size(struct text text, enum value_kind *kind)
{
    static const struct {
        const char *text;
        enum value_kind kind;
    } marks[] = {{MASKED, VALUE_MASKED},
                 {ENVIRONMENT, VALUE_MASKED},
                 {UNREADABLE, VALUE_UNREADABLE},
                 {OPTIMIZED_OUT, VALUE_UNREADABLE}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (text_starts(text, text_of(marks[i].text))) {
            *kind = marks[i].kind;
            return strlen(marks[i].text);
        }
    }
    return 0;
}

enum value_kind kind_of_word(struct text text, char closer)
{
    if (text_starts(text, TEXT("<int of ")) || text_starts(text, TEXT("#<Integer of ")) ||
        (closer ? text_starts(text, TEXT(ELLIPSIS)) : text_equal(text, TEXT(ELLIPSIS))))
        return VALUE_CUT;
    /* Plain text has these too, as in `values (?)` and `f(...)`. */
    if (closer == ')')
        return VALUE_SCALAR;
    if (closer && (text_equal(text, TEXT("...")) || text_starts(text, TEXT("... "))))
        return VALUE_CUT;
    return text_equal(text, TEXT("?")) ? VALUE_UNREADABLE : VALUE_SCALAR;
}

const char *final_cut(struct text text, bool is_open)
{
    bool is_cut = text_ends(text, TEXT(ELLIPSIS))
                      ? is_open || text.size >= VALUE_KEPT + 3
                      : text_ends(text, TEXT("...")) && (is_open || text.size >= OTHERS_KEPT + 3);
    return is_cut ? text.data + text.size - 3 : NULL;
}

/* strace puts its dots after the closing quote. Bytes hold no ellipsis of their own. */
static const char *cut_in_string(struct text text)
{
    struct text inside = value_unquoted(text);
    const char *end = inside.data + inside.size;
    if (text_ends(text, TEXT("\"...")))
        return end;
    if (!text_ends(inside, TEXT(ELLIPSIS)))
        return *text.data == '"' ? final_cut(inside, false) : NULL;
    struct buffer scratch = {0};
    bool is_cut = *text.data == 'b' || value_unescape(inside, &scratch).size >= STRING_KEPT + 3;
    buffer_free(&scratch);
    return is_cut ? end - 3 : NULL;
}

static const char *earlier(const char *a, const char *b)
{
    return a && (!b || a < b) ? a : b;
}

const char *value_first_gap(const struct value_node *node)
{
    if (node->is_whole)
        return NULL;
    if (value_is_mark(node))
        return node->kind == VALUE_UNREADABLE && node->is_open ? final_cut(node->text, true)
                                                               : node->text.data;
    /* Keys, messages and strings may be masked in part. */
    const char *gap =
        earlier(text_find(node->text, TEXT(MASKED)), final_cut(node->text, node->is_open));
    if (node->kind == VALUE_STRING)
        return node->is_open ? gap : earlier(gap, cut_in_string(node->text));
    FOR_EACH_ITEM (item, node) {
        const char *inner = item->key.size ? cut_in_string(item->key) : NULL;
        if (inner || (inner = value_first_gap(item)))
            return earlier(gap, inner);
    }
    return gap;
}

bool may_have_gap(struct text text)
{
    static const bool starts_mark[256] = {['.'] = true, ['<'] = true, ['?'] = true, [0xe2] = true};
    enum value_kind kind;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!starts_mark[(unsigned char)c])
            continue;
        struct text rest = text_after(text, i);
        if (c == '?' || text_starts(rest, TEXT(ELLIPSIS)) || text_starts(rest, TEXT("...")) ||
            (c == '<' && (mark_size(rest, &kind) || text_starts(rest, TEXT("<int of ")) ||
                          text_starts(rest, TEXT("<Integer of ")))))
            return true;
    }
    return false;
}
