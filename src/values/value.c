/* Looks into a value's tree, and compares two. */
#include "values/value.h"

#include "base/unicode.h"
#include "values/marks.h"
#include "values/scan.h"

#include <assert.h>

enum {
    LONGEST_ID = 40
};

static const struct value_node unknown = {.text = {"", 0}, .size = 1, .kind = VALUE_CUT};

struct text value_unquoted(struct text spelling)
{
    if (spelling.size < 2)
        return spelling;
    char first = *spelling.data;
    struct text string =
        text_after(spelling, first == 'b' || first == 'L' || first == 'u' || first == ':');
    if (string.size < 2 || !is_quote(*string.data))
        return spelling;
    if (string.size > 4 && text_ends(string, TEXT("\"...")))
        string.size -= 3;
    return string.data[string.size - 1] == *string.data
               ? (struct text){string.data + 1, string.size - 2}
               : spelling;
}

struct text value_inside(const struct value_node *node)
{
    if (node->kind != VALUE_STRING)
        return node->text;
    return node->is_open ? text_after(node->text, 1 + !is_quote(*node->text.data))
                         : value_unquoted(node->text);
}

static uint32_t take_digits(struct text *rest, int base, size_t most)
{
    uint32_t code = 0;
    for (int digit; most-- && rest->size && (digit = hex_digit(*rest->data)) >= 0 && digit < base;
         *rest = text_after(*rest, 1))
        code = code * (uint32_t)base + (uint32_t)digit;
    return code;
}

/* JSON writes a character above U+FFFF as two. */
static uint32_t take_character(struct text *rest, size_t digits)
{
    uint32_t code = take_digits(rest, 16, digits);
    if (code >> 10 == 0xd800 >> 10 && text_starts(*rest, TEXT("\\u"))) {
        *rest = text_after(*rest, 2);
        code = 0x10000 + ((code & 0x3ff) << 10 | (take_digits(rest, 16, 4) & 0x3ff));
    }
    return code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0xfffd : code;
}

/* `rest` is what follows the backslash. */
static void add_escape(struct buffer *out, struct text *rest)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    char letter = *rest->data;
    const char *known = memchr(letters, letter, sizeof letters - 1);
    bool is_octal = letter >= '0' && letter <= '7';
    *rest = text_after(*rest, !is_octal);
    bool has_digits = rest->size && hex_digit(*rest->data) >= 0;
    if (is_octal || (letter == 'x' && has_digits))
        buffer_add_char(out, (char)take_digits(rest, is_octal ? 8 : 16, is_octal ? 3 : 2));
    else if ((letter == 'u' || letter == 'U') && has_digits)
        utf8_add(out, take_character(rest, letter == 'u' ? 4 : 8));
    else
        buffer_add_char(out, (char)(known ? meanings[known - letters] : letter));
}

struct text value_unescape(struct text inside, struct buffer *scratch)
{
    if (!inside.size || !memchr(inside.data, '\\', inside.size))
        return inside;
    for (scratch->size = 0; inside.size;) {
        char c = *inside.data;
        inside = text_after(inside, 1);
        if (c == '\\' && inside.size)
            add_escape(scratch, &inside);
        else
            buffer_add_char(scratch, c);
    }
    return buffer_text(scratch);
}

bool value_is_null(const struct value_node *node)
{
    return text_equal(node->text, TEXT("None")) || text_equal(node->text, TEXT("nil")) ||
           text_equal(node->text, TEXT("null")) || text_equal(node->text, TEXT("$null"));
}

/* Look-up */

static bool has_name(struct value_tree *tree, struct text written, struct text name)
{
    if (written.size <= name.size)
        return text_equal(written, name);
    struct text inside = value_unquoted(written);
    if (inside.size == written.size)
        return *written.data == ':' && text_equal(text_after(written, 1), name);
    return inside.size >= name.size && text_equal(value_unescape(inside, &tree->scratch), name);
}

bool value_key_is(struct value_tree *tree, struct text written, const struct value_key *key)
{
    return key->kind != KEY_POSITION && has_name(tree, written, key->name) &&
           (key->kind == KEY_NAME ||
            (key->kind == KEY_STRING) == (written.size && is_quote(*written.data)));
}

/* Whether the item may stand for others, or have had another key. */
static bool hides_key(const struct value_node *item)
{
    if (!item->key.data)
        return item->kind == VALUE_CUT;
    return value_first_gap(&(struct value_node){
        item->key, .size = 1, .kind = item->key.size ? VALUE_STRING : VALUE_SCALAR});
}

/* PowerShell shows an object that keeps its members to itself as [Type]. */
static bool is_closed_object(const struct value_node *list)
{
    struct text word = list->size == 2 && list[1].kind == VALUE_SCALAR ? list[1].text : NO_TEXT;
    return word.size && *list->text.data == '[' && *word.data >= 'A' && *word.data <= 'Z' &&
           !value_is_null(&list[1]) && !text_equal(word, TEXT("True")) &&
           !text_equal(word, TEXT("False"));
}

static const struct value_node *item_named(struct value_tree *tree, const struct value_node *node,
                                           const struct value_key *key)
{
    const struct value_node *other = NULL;
    FOR_EACH_ITEM (item, node) {

        if (!item->key.data || !has_name(tree, item->key, key->name))
            continue;
        if (value_key_is(tree, item->key, key))
            return item;
        other = other ? other : item;
    }
    if (other)
        return other;
    if (node->kind == VALUE_LIST && !node->is_open)
        return is_closed_object(node) ? &unknown : NULL;
    FOR_EACH_ITEM (item, node)
        if (hides_key(item))
            return &unknown;
    return node->is_open ? &unknown : NULL;
}

/* How many items a mark such as `… 9 more` stands for, or -1. */
static int64_t items_left_out(const struct value_node *mark)
{
    struct text rest = text_after(mark->text, sizeof ELLIPSIS);
    if (mark->is_open || !text_starts(mark->text, TEXT(ELLIPSIS " ")))
        return -1;
    size_t size = rest.size;
    uint32_t count = take_digits(&rest, 10, 9);
    return rest.size < size && text_starts(rest, TEXT(" ")) ? (int64_t)count : -1;
}

bool value_is_rest(const struct value_node *item)
{
    return item->kind == VALUE_CUT && !item->key.data && !text_ends(item->text, TEXT(">"));
}

static const struct value_node *item_at(const struct value_node *node, int64_t index)
{
    int64_t shown = 0, left_out = node->is_open ? -1 : 0;
    FOR_EACH_ITEM (item, node) {
        if (value_is_rest(item)) {
            left_out = item + 1 == node + node->size ? items_left_out(item) : -1;
            break;
        }
        if (shown++ == index)
            return item;
    }
    if (left_out < 0)
        return &unknown;
    if (index < 0)
        return index + shown + left_out < 0 ? NULL : item_at(node, index + shown + left_out);
    return index < shown + left_out ? &unknown : NULL;
}

static bool has_items(const struct value_node *node)
{
    return node->kind >= VALUE_LIST && node->kind <= VALUE_OBJECT;
}

/* What is in deque([1]), OpenStruct({id: 1}) or defaultdict(<class 'int'>, {'id': 1}). */
static const struct value_node *unwrapped(const struct value_node *node)
{
    if (!node->type.size || node->size == 1 || node->type.data[node->type.size] != '(')
        return node;
    const struct value_node *end = node + node->size, *inner = node + 1;
    inner += text_equal(node->type, TEXT("defaultdict")) ? inner->size : 0;
    return inner < end && inner + inner->size == end && has_items(inner) && !inner->key.data &&
                   !inner->type.size
               ? inner
               : node;
}

const struct value_node *value_container(const struct value_node *node)
{
    return has_items(node) ? unwrapped(node) : NULL;
}

int64_t value_length(const struct value_node *container)
{
    int64_t count = 0;
    FOR_EACH_ITEM (item, container) {
        int64_t items = value_is_rest(item) ? items_left_out(item) : 1;
        if (items < 0)
            return -1;
        count += items;
    }
    return container->is_open ? -1 : count;
}

static const struct value_node *part_of(struct value_tree *tree, const struct value_node *node,
                                        const struct value_key *key)
{
    if (value_is_mark(node))
        return &unknown;
    /* Such as <Order object at 0x10>, which has fields but shows none. */
    if (node->kind == VALUE_SCALAR)
        return node->is_open || text_find(node->text, TEXT(" object at 0x")) ? &unknown : NULL;
    if (node->kind == VALUE_STRING)
        return NULL;
    node = unwrapped(node);
    return key->kind == KEY_POSITION || (key->kind == KEY_INDEX && node->kind == VALUE_LIST)
               ? item_at(node, key->index)
               : item_named(tree, node, key);
}

const struct value_node *value_find(struct value_tree *tree, struct text spelling,
                                    struct value_path path)
{
    if (!path.count && !may_have_gap(spelling))
        return value_as_leaf(tree, spelling);
    const struct value_node *node = value_parse(tree, spelling, path);
    for (size_t i = 0; node && i < path.count; i++)
        node = part_of(tree, node, &path.keys[i]);
    return node;
}

/* Comparison */

struct comparer {
    value_comparer *is_same;
    void *context;
};

static bool ends_word(char c)
{
    return is_among(c, " ,/='\"([{");
}

/* The text up to the end of so many words, or all of it. */
static struct text first_words(struct text text, size_t count)
{
    size_t size = 0;
    while (count && size < text.size)
        count -= ends_word(text.data[size++]);
    return (struct text){text.data, size};
}

/* SIZE_MAX if it has no gap. */
static size_t words_before(const struct value_node *node, const char *gap)
{
    size_t count = 0;
    for (const char *at = node->text.data; gap && at < gap; at++)
        count += ends_word(*at);
    return gap ? count : SIZE_MAX;
}

static bool may_be_id(struct text text)
{
    struct text word = first_words(text, 1);
    return word.size < LONGEST_ID &&
           up_to(word.data, word.data + word.size, "0123456789") < word.data + word.size;
}

/* Compares the words that both show whole, which need not be as long as each other. The one that
 * was cut counts too, unless it may be the start of a number or id that does not matter. */
static bool starts_agree(const struct comparer *comparer, struct text key,
                         const struct value_node *const nodes[2], const char *const gaps[2])
{
    size_t count = MIN(words_before(nodes[0], gaps[0]), words_before(nodes[1], gaps[1]));
    struct text words[2], rests[2];
    for (int i = 0; i < 2; i++) {
        struct text known = gaps[i] ? text_between(nodes[i]->text.data, gaps[i]) : nodes[i]->text;
        words[i] = first_words(known, count);
        rests[i] = text_after(known, words[i].size);
    }
    int shorter = rests[1].size < rests[0].size;
    return comparer->is_same(comparer->context, key, words[0], words[1]) &&
           ((gaps[shorter] && text_starts(rests[!shorter], rests[shorter])) ||
            text_equal(rests[0], rests[1]) || (may_be_id(rests[0]) && may_be_id(rests[1])));
}

/* What is masked by its name is so in both. Otherwise it was a string, and so not null. */
static bool is_mask_beside_null(const struct value_node *one, const struct value_node *other)
{
    return one->kind == VALUE_MASKED &&
           (value_is_null(other) || text_equal(other->text, TEXT("NULL")));
}

static bool agree(const struct comparer *comparer, struct text key, const struct value_node *left,
                  const struct value_node *right);

static bool items_agree(const struct comparer *comparer, const struct value_node *left,
                        const struct value_node *right)
{
    const struct value_node *a = left + 1, *a_end = left + left->size;
    const struct value_node *b = right + 1, *b_end = right + right->size;
    for (; a < a_end && b < b_end; a += a->size, b += b->size) {
        if (value_is_rest(a) || value_is_rest(b))
            return items_left_out(a) < 0 || items_left_out(b) < 0 ||
                   items_left_out(a) == items_left_out(b);
        /* A cut in a key leaves an item with none. */
        if (!a->key.data != !b->key.data)
            return a->key.data ? b->is_open : a->is_open;
        if (!(hides_key(a) || hides_key(b) ||
              comparer->is_same(comparer->context, NO_TEXT, a->key, b->key)) ||
            !agree(comparer, a->key, a, b))
            return false;
    }
    assert(a <= a_end && b <= b_end);
    return (a == a_end || right->is_open) && (b == b_end || left->is_open);
}

static bool agree(const struct comparer *comparer, struct text key, const struct value_node *left,
                  const struct value_node *right)
{
    const char *left_gap = value_first_gap(left), *right_gap = value_first_gap(right);
    if (!left_gap && !right_gap)
        return comparer->is_same(comparer->context, key, left->text, right->text);

    if (is_mask_beside_null(left, right) || is_mask_beside_null(right, left))
        return false;
    if (has_items(left) && has_items(right))
        return comparer->is_same(comparer->context, NO_TEXT, left->type, right->type) &&
               items_agree(comparer, left, right);
    /* What follows a mask in a text is shown, and where both have one it can be compared. */
    if (left_gap && right_gap && *left_gap == '<' && *right_gap == '<' && !value_is_mark(left) &&
        !value_is_mark(right) && !left->is_open && !right->is_open)
        return comparer->is_same(comparer->context, key, left->text, right->text);
    return starts_agree(comparer, key, (const struct value_node *[]){left, right},
                        (const char *[]){left_gap, right_gap});
}

bool values_agree(struct text name, const struct value_node *left, const struct value_node *right,
                  value_comparer *is_same, void *context)
{
    return agree(&(struct comparer){is_same, context}, name, left, right);
}
