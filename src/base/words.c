#include "base/words.h"

#include <strings.h>

struct text leading_word(struct text text)
{
    size_t size = 0;
    while (size < text.size && is_word_byte(text.data[size]))
        size++;
    return (struct text){text.data, size};
}

struct text leading_digits(struct text text)
{
    size_t size = 0;
    while (size < text.size && is_digit(text.data[size]))
        size++;
    return (struct text){text.data, size};
}

struct text leading_number(struct text text)
{
    size_t size = leading_digits(text).size;
    if (size && has_shape(text_after(text, size), ".9"))
        size += 1 + leading_digits(text_after(text, size + 1)).size;
    if (size && size + 1 < text.size && (text.data[size] | 0x20) == 'e') {
        size_t mark = text.data[size + 1] == '-' || text.data[size + 1] == '+' ? 2 : 1;
        size_t digits = leading_digits(text_after(text, size + mark)).size;
        size += digits ? mark + digits : 0;
    }
    return (struct text){text.data, size};
}

bool has_shape(struct text text, const char *shape)
{
    for (size_t i = 0; shape[i]; i++)
        if (i == text.size || !(shape[i] == '9'   ? is_digit(text.data[i])
                                : shape[i] == 'x' ? hex_digit(text.data[i]) >= 0
                                                  : shape[i] == text.data[i]))
            return false;
    return true;
}

bool is_listed(struct text word, const char *list)
{
    while (word.size && *list) {
        const char *end = strchrnul(list, ' ');
        if ((size_t)(end - list) == word.size && !((*list ^ *word.data) & ~0x20) &&
            !strncasecmp(list, word.data, word.size))
            return true;
        list = end + (*end == ' ');
    }
    return false;
}

const char *find_word(struct text text, struct text word)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; word.size && (at = text_find(text_between(at, end), word));
         at++)
        if ((at == text.data || !is_word_byte(at[-1])) &&
            (at + word.size == end || !is_word_byte(at[word.size])))
            return at;
    return NULL;
}

struct text path_name(struct text path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? text_between(slash + 1, path.data + path.size) : path;
}

const char *text_find_caseless(struct text text, struct text part)
{
    char first = *part.data | 0x20;
    for (size_t at = 0; at + part.size <= text.size; at++) {
        if ((text.data[at] | 0x20) != first)
            continue;
        const char *rest = text.data + at;
        size_t same = 0;
        while (same < part.size &&
               (rest[same] | (is_letter(rest[same]) ? 0x20 : 0)) == part.data[same])
            same++;
        if (same == part.size)
            return rest;
    }
    return NULL;
}
