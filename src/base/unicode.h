/* UTF-8, its width in terminal cells, and making it safe to print. */
#pragma once

#include "base/buffer.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

/* Call once, first. Widths are right afterwards whatever the user's locale is. */
void unicode_start(void);
/* Whether the user's own locale is UTF-8. If not, draw in ASCII. */
bool unicode_is_shown(void);

/* Takes one character off a non-empty text. A bad byte gives REPLACEMENT_CHARACTER. */
uint32_t utf8_take(struct text *text);
/* The same for UTF-16, with its low bytes first. */
uint32_t utf16_take(struct text *text);
void utf8_add(struct buffer *buffer, uint32_t character);
bool utf8_is_valid(struct text text);
/* Adds the text with REPLACEMENT_CHARACTER for each bad byte and NUL. */
void utf8_add_valid(struct buffer *buffer, struct text text);

/* Control codes, and the marks that reorder the text around them. */
bool is_unprintable(uint32_t character);
/* 0, 1 or 2 cells. */
int character_width(uint32_t character);
size_t text_width(struct text text);
/* The longest start of the text that fits. */
struct text text_fit(struct text text, size_t cells);

/* Adds the text or, if it does not fit, its start and three dots. */
void add_abridged(struct buffer *out, struct text text, size_t cells);

/* Adds the text with what is unprintable spelled out, as in \n, \x1b and \u202e. */
void add_printable(struct buffer *buffer, struct text text);
/* The same, also safe inside XML text or a quoted attribute. */
void add_xml(struct buffer *buffer, struct text text);
