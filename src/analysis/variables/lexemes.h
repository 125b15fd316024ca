/* The tokens of one statement, between statement.c and parse.c. */
#pragma once

#include "analysis/variables/statement.h"

struct lexeme {
    enum token_kind kind;
    struct text text; /* an operator is one lexeme, though it is several tokens */
    bool is_spaced;   /* from the one before */
    bool opens;       /* a bracket, a string with fields, a lambda's parameters or a `do` block */
    size_t close; /* the index of what ends that, which may be one past the last; else its own */
};

const struct node *parse_lexemes(struct arena *arena, const struct syntax *syntax,
                                 const struct lexeme *lexemes, size_t count);
