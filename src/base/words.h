/* Finds the words and numbers in text. */
#pragma once

#include "base/text.h"

static inline bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_word_byte(char c)
{
    return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80);
}

/* Each of these gives the start of the text that is of its kind, which may be empty. */
struct text leading_word(struct text text);
struct text leading_digits(struct text text);
/* Digits, with a fraction and an exponent if they follow. No sign. */
struct text leading_number(struct text text);

/* Whether the text starts in that shape, where 9 is any digit and x any hexadecimal one. */
bool has_shape(struct text text, const char *shape);
/* Whether the word is in a list that has spaces between its words. Case does not count. */
bool is_listed(struct text word, const char *list);
/* The first place at which `word` stands whole, or NULL. */
const char *find_word(struct text text, struct text word);
/* What follows the last slash, or all of it. */
struct text path_name(struct text path);

/* The first place of `part`, which is not empty and has no capitals, in either case; or NULL. */
const char *text_find_caseless(struct text text, struct text part);
