#include "analysis/origin/trail.h"

#include "analysis/find/needle.h"
#include "analysis/words.h"
#include "values/bounds.h"
#include "values/stored.h"

enum {
    SHORTEST_RARE_VALUE = 3
};

bool is_commonplace(struct text spelling)
{
    return !spelling.size || is_listed(spelling, "0 1 -1 0.0 1.0 none nil null $null true false "
                                                 "$true $false '' \"\" [] {} () 0x0");
}

bool is_rare(struct text spelling)
{
    return !is_commonplace(spelling) && value_unquoted(spelling).size >= SHORTEST_RARE_VALUE;
}

struct wanted anywhere_inside(struct wanted wanted)
{
    wanted.hint = wanted.route.count ? wanted.route : wanted.hint;
    wanted.route = (struct route){0};
    wanted.is_inside = true;
    return wanted;
}

/* From 1,234.50, but not from 1,5. */
static void drop_separators(char *number)
{
    char *to = number;
    for (const char *at = number; *at; at++)
        if (!has_shape(text_of(at), ",999") || is_digit(at[4]))
            *to++ = *at;
    *to = '\0';
}

/* Gives false if what is wanted is not a number. */
static bool compare_numbers(const struct wanted *wanted, struct text bare, struct text spelling,
                            enum likeness *likeness)
{
    struct needle needle;
    struct error error = {0};
    char *typed = text_copy(bare);
    if (wanted->is_printed)
        drop_separators(typed);
    bool is_number = (has_shape(bare, "9") || has_shape(bare, "-9")) &&
                     needle_set(&needle, typed, NEEDLE_ROUNDED, &error);
    free(typed);
    if (!is_number)
        return false;
    needle.tolerance = wanted->is_printed ? needle.tolerance : 0;
    struct text whole = value_unquoted(spelling), found = needle_find(&needle, whole);
    *likeness = !found.data || (needle.is_hex && !find_word(whole, found)) ? LIKE_NOT
                : found.size == whole.size                                 ? LIKE_SAME
                                                                           : LIKE_HOLDS;
    needle_free(&needle);
    return true;
}

static bool holds_text(struct text spelling, struct text part)
{
    if (!part.size)
        return false;
    bool is_word = is_word_byte(*part.data) && is_word_byte(part.data[part.size - 1]);
    if (!is_word)
        return text_find(spelling, part);
    struct buffer scratch = {0};
    bool holds = find_word(spelling, part) || find_word(value_unescape(spelling, &scratch), part);
    buffer_free(&scratch);
    return holds;
}

static bool is_leaf(const struct value_node *node)
{
    return node->kind <= VALUE_STRING && !value_container(node);
}

/* What a string or a word shows before any gap. */
static struct text known_start(const struct value_node *leaf)
{
    struct text inside = value_inside(leaf);
    const char *gap = value_first_gap(leaf);
    return gap ? text_between(inside.data, MAX(gap, inside.data)) : inside;
}

/* An object's spelling may lag behind what untraced code did to it, so only its type counts. */
static bool may_spell_alike(const struct value_node *a, const struct value_node *b, bool is_object)
{
    if (value_is_mark(a) || value_is_mark(b))
        return true;
    if (!is_leaf(a) || !is_leaf(b))
        return (is_object || value_first_gap(a) || value_first_gap(b)) && !is_leaf(a) &&
               !is_leaf(b) && text_equal(a->type, b->type);
    if (is_object || a->kind != b->kind)
        return a->kind == b->kind;
    return (value_first_gap(a) && text_starts(known_start(b), known_start(a))) ||
           (value_first_gap(b) && text_starts(known_start(a), known_start(b)));
}

static bool may_be_equal(struct text a, struct text b, bool is_object)
{
    struct value_tree first = {0}, second = {0};
    bool may = may_spell_alike(value_parse(&first, a, WHOLE_VALUE),
                               value_parse(&second, b, WHOLE_VALUE), is_object);
    value_tree_free(&first);
    value_tree_free(&second);
    return may;
}

/* VALUE_SCALAR if it has no parts. */
static enum value_kind container_kind(struct text spelling)
{
    struct value_tree tree = {0};
    const struct value_node *value =
        spelling.data ? value_parse(&tree, spelling, WHOLE_VALUE) : NULL;
    if (value && value_container(value))
        value = value_container(value);
    enum value_kind kind = !value || is_leaf(value) ? VALUE_SCALAR : value->kind;
    value_tree_free(&tree);
    return kind;
}

static struct text bare_key(struct text key)
{
    return value_unquoted(text_after(key, has_shape(key, ":")));
}

static bool has_item(const struct value_node *container, struct text spelling)
{
    for (const struct value_node *each = container + 1; each < container + container->size; each++)
        if ((is_string(each->text) == is_string(spelling) &&
             text_equal(value_unquoted(each->text), value_unquoted(spelling))) ||
            (each->key.data && text_equal(bare_key(each->key), bare_key(spelling))))
            return true;
    return false;
}

/* A printed word may be a part of any text. A whole value is only ever handed on whole: to cut it
 * out of a string is to make it. */
static enum likeness likeness_of_part(const struct wanted *wanted, struct text spelling, bool holds)
{
    struct value_tree tree = {0}, own = {0};
    const struct value_node *node = value_parse(&tree, spelling, WHOLE_VALUE);
    bool may_hide = value_first_gap(node) || spelling_has_gap(&own, wanted->value);
    if (!wanted->is_printed) {
        holds = holds && has_item(node, wanted->value);
        may_hide = may_hide && (!is_leaf(node) || may_be_equal(wanted->value, spelling, false));
    }
    value_tree_free(&tree);
    value_tree_free(&own);
    return holds ? LIKE_HOLDS : may_hide ? LIKE_UNKNOWN : LIKE_NOT;
}

enum likeness likeness_of(const struct wanted *wanted, struct text spelling, int64_t identity)
{
    if (identity && identity == wanted->identity)
        return LIKE_SAME;
    if (!spelling.data || !wanted->value.data || text_equal(wanted->value, TEXT(MASKED)))
        return LIKE_UNKNOWN;
    struct text bare = value_unquoted(wanted->value);
    enum likeness likeness = LIKE_NOT;
    /* To turn '3' into 3, or back, is to make a value. */
    if (!wanted->is_printed && is_string(wanted->value) != is_string(spelling) &&
        container_kind(spelling) == VALUE_SCALAR)
        return may_be_equal(wanted->value, spelling, false) ? LIKE_UNKNOWN : LIKE_NOT;
    if (text_equal(bare, value_unquoted(spelling)))
        return identity && wanted->identity ? LIKE_NOT : LIKE_SAME;
    if (!compare_numbers(wanted, bare, spelling, &likeness) && holds_text(spelling, bare))
        likeness = LIKE_HOLDS;
    return likeness == LIKE_SAME ? likeness
                                 : likeness_of_part(wanted, spelling, likeness == LIKE_HOLDS);
}

bool may_be(const struct wanted *wanted, struct text spelling, int64_t identity)
{
    if (identity && wanted->identity)
        return identity == wanted->identity;
    return !spelling.data || !wanted->value.data ||
           likeness_of(wanted, spelling, identity) == LIKE_SAME ||
           may_be_equal(wanted->value, spelling, identity || wanted->identity);
}

bool is_map(struct text spelling)
{
    return container_kind(spelling) == VALUE_MAP;
}

bool is_container(struct text spelling)
{
    enum value_kind kind = container_kind(spelling);
    return kind != VALUE_SCALAR && kind != VALUE_OBJECT;
}
