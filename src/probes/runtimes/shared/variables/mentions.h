/* What each statement of a file may change, as its text shows. Text serves every version of an
 * interpreter, where its instructions would need a table for each. A misreading costs no more than
 * a change that is not seen, since every value is read from the program itself. */
#pragma once

#include "base/text.h"

enum {
    MENTIONS_MOST = 32 /* of one statement */
};

/* One operand of a key such as [2 * i + 1] or [row, 'total']. */
struct term {
    enum term_kind {
        TERM_NUMBER,
        TERM_STRING,
        TERM_SYMBOL,
        TERM_PATH
    } kind;
    char joiner; /* what joins it to the term before: one of "+-*%/,", or 0 */
    int64_t number;
    struct text text;
    const struct path *path;
};

/* A variable, or a field or an item of the step before. */
struct step {
    const char *name;       /* interned; NULL for an item */
    const struct term *key; /* of an item, unless it is more than terms can say */
    uint8_t term_count;
    uint16_t end; /* of the path's text, up to this step */
};

/* self.rows[i].total */
struct path {
    const char *text;
    uint8_t count;
    uint8_t secret_from; /* the first step with a secret's name, or `count` */
    struct step steps[];
};

enum use {
    USE_READ = 0,     /* it is mentioned only if it has a secret's name */
    USE_PASSED = 1,   /* to a call, which may change what is in it */
    USE_RECEIVER = 2, /* of a method or an operator, which is likely to */
    USE_STORED = 4,
    USE_CERTAIN = 8, /* it has been stored, once the statement has run to its end */
    USE_DELETED = 16,
};

struct mention {
    const struct path *path;
    unsigned uses;
};

struct statement {
    uint32_t line;      /* its first */
    uint32_t body_line; /* of a header such as `for`: its stores are certain only if this is next */
    bool is_header;
    bool goes_on; /* it loops or yields, so its line may start again before it has ended */
    bool yields;
    uint8_t count;
    struct mention mentions[];
};

struct statements {
    uint32_t line_count;
    const struct statement *by_line[]; /* from line 1 */
};

enum grammar {
    GRAMMAR_PYTHON,
    GRAMMAR_RUBY
};

/* With --vars, reads a file, at the moment when the program does. */
void statements_read(const char *file, enum grammar grammar);
/* What was last read of it, or NULL. */
const struct statements *statements_of(const char *file);

/* NULL for a line that is not known. */
static inline const struct statement *statement_at(const struct statements *statements, long line)
{
    return line > 0 && line <= statements->line_count ? statements->by_line[line - 1] : NULL;
}

/* One copy of a name, which lasts, so that names compare as pointers. NULL with no memory. */
const char *name_interned(struct text name);
