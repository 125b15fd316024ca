#include "analysis/origin/trail.h"

#include "analysis/find/needle.h"
#include "analysis/words.h"
#include "values/stored.h"

bool is_commonplace(struct text spelling)
{
    return !spelling.size || is_listed(spelling, "0 1 -1 0.0 1.0 none nil null $null true false "
                                                 "$true $false '' \"\" [] {} () 0x0");
}

struct wanted anywhere_inside(struct wanted wanted)
{
    wanted.hint = wanted.route.count ? wanted.route : wanted.hint;
    wanted.route = (struct route){0};
    wanted.is_inside = true;
    return wanted;
}

/* Gives false if what is wanted is not a number. */
static bool compare_numbers(const struct wanted *wanted, struct text bare, struct text spelling,
                            enum likeness *likeness)
{
    struct needle needle;
    struct error error = {0};
    char *typed = text_copy(bare);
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

static bool has_gap(struct text spelling)
{
    struct value_tree tree = {0};
    bool has = spelling_has_gap(&tree, spelling);
    value_tree_free(&tree);
    return has;
}

enum likeness likeness_of(const struct wanted *wanted, struct text spelling, int64_t identity)
{
    if (identity && identity == wanted->identity)
        return LIKE_SAME;
    if (!spelling.data || !wanted->value.data)
        return LIKE_UNKNOWN;
    struct text bare = value_unquoted(wanted->value);
    enum likeness likeness = LIKE_NOT;
    if (text_equal(bare, value_unquoted(spelling)))
        return identity && wanted->identity ? LIKE_NOT : LIKE_SAME;
    if (!compare_numbers(wanted, bare, spelling, &likeness) && holds_text(spelling, bare))
        likeness = LIKE_HOLDS;
    return likeness == LIKE_NOT && (has_gap(spelling) || has_gap(wanted->value)) ? LIKE_UNKNOWN
                                                                                 : likeness;
}
