/* Equal sets may have their items in any order, which in Python changes from run to run. */
#include "analysis/diff/noise.h"

#include "analysis/words.h"
#include "values/marks.h"

enum {
    MOST_ITEMS = 64,
    LONGEST_SET = 4096,
    HOLE = '\2' /* where items were dropped, until all sets are done */
};

static int by_bytes(const void *a, const void *b)
{
    const struct text *first = a, *second = b;
    int order = memcmp(first->data, second->data, MIN(first->size, second->size));
    return order ? order : COMPARE(first->size, second->size);
}

/* Splits what follows the opening of a set. Gives the number of items, or 0 if they have keys or no
 * end. */
static size_t split_items(struct text rest, char closer, struct text *items)
{
    size_t count = 0, start = 0;
    char quote = 0;
    for (size_t at = 0, depth = 0; at < MIN(rest.size, LONGEST_SET) && count < MOST_ITEMS; at++) {
        char c = rest.data[at];
        if (c == '\\' && at + 1 < rest.size && rest.data[at + 1] != '"') {
            at++;
        } else if (quote || c == '\'' || c == '"') {
            quote = quote == c ? 0 : quote ? quote : c;
        } else if (c == '(' || c == '[' || c == '{') {
            depth++;
        } else if (depth) {
            depth -= c == ')' || c == ']' || c == '}';
        } else if (closer == '}' && (c == ':' || c == '=')) {
            return 0;
        } else if (c == closer || (c == ',' && at + 1 < rest.size && rest.data[at + 1] == ' ')) {
            items[count++] = (struct text){rest.data + start, at - start};
            start = at + 2;
            if (c == closer)
                return count;
        }
    }
    return 0;
}

/* Where the last brace before `end` is, or the bracket of Ruby's Set[...]; else the text's size. */
static size_t opening_before(const struct buffer *text, size_t end)
{
    while (end--)
        if (text->data[end] == '{' ||
            (text->data[end] == '[' && text_ends((struct text){text->data, end}, TEXT("Set")) &&
             (end == 3 || !is_word_byte(text->data[end - 4]))))
            return end;
    return text->size;
}

void sort_sets(struct buffer *text, struct buffer *scratch)
{
    struct text items[MOST_ITEMS];
    bool has_holes = false;
    /* From the end, so that inner sets are in order before the outer ones are. */
    for (size_t at = text->size; (at = opening_before(text, at)) < text->size;) {
        char closer = text->data[at] == '{' ? '}' : ']';
        struct text rest = text_after(buffer_text(text), at + 1);
        /* Between braces numbers keep their order, and in C such a list is an array. */
        bool is_numbers = closer == '}' && rest.size && (is_digit(*rest.data) || *rest.data == '-');
        size_t count = is_numbers ? 0 : split_items(rest, closer, items);
        if (count < 2)
            continue;
        size_t size = (size_t)(items[count - 1].data - rest.data) + items[count - 1].size;
        size_t first = kind_of_word(items[count - 1], closer) == VALUE_CUT
                           ? count - 1
                           : 0; /* another part may have been kept */
        sort_items(items + first, count - first, sizeof *items, by_bytes);
        scratch->size = 0;
        for (size_t i = first; i < count; i++) {
            buffer_add(scratch, i > first ? TEXT(", ") : NO_TEXT);
            buffer_add(scratch, items[i]);
        }
        buffer_repeat(scratch, HOLE, size - scratch->size);
        memcpy(text->data + at + 1, scratch->data, size);
        has_holes |= first > 0;
    }
    size_t kept = 0;
    for (size_t i = 0; has_holes && i < text->size; i++)
        if (text->data[i] != HOLE)
            text->data[kept++] = text->data[i];
    text->size = has_holes ? kept : text->size;
}
