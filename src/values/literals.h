/* What a quoted string or a shell's word stands for, and where each byte of that was written. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

enum literal_syntax {
    LITERAL_ESCAPED, /* the inside of a string of JSON, C, Python or Ruby */
    LITERAL_SHELL    /* a whole word, with its quotes */
};

struct literal {
    struct buffer bytes;
    ARRAY(struct text) sources; /* of each byte, if they were asked for */
};

/* It is good for finding secrets, and for no more: a NUL becomes a line end, as in /proc/1/environ
 * it ends an entry, and \u with no ASCII meaning becomes one byte. */
struct text literal_decode(struct literal *literal, enum literal_syntax syntax, struct text written,
                           bool wants_sources);
void literal_free(struct literal *literal);

/* The quote that closes the one at `open`, or `end`. */
static inline const char *literal_close(const char *open, const char *end)
{
    for (const char *at = open + 1; (at = memchr(at, *open, (size_t)(end - at))); at++) {
        const char *escapes = at;
        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at;
    }
    return end;
}

/* Where the word that starts here ends. The list in NAME=(a b) is part of it. */
const char *shell_word_end(const char *word, const char *end);
