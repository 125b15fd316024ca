/* Reads paths from the tokens of one statement, for mentions.c. */
#pragma once

#include "base/tokens.h"
#include "probes/runtimes/shared/variables/mentions.h"

enum {
    TOKENS_MOST = 1024 /* the rest of a longer statement, such as a table, is not read */
};

/* With no spaces or comments. */
struct tokens {
    enum grammar grammar;
    struct text class; /* that the statement is in, where that changes private names */
    int count;
    struct token list[TOKENS_MOST];
    int closers[TOKENS_MOST]; /* of an opening bracket: its closing one, or `count` */
};

/* 0 for any other token, and past either end. */
static inline char symbol_at(const struct tokens *tokens, int i)
{
    bool is_symbol = i >= 0 && i < tokens->count && tokens->list[i].kind == TOKEN_SYMBOL;
    return (char)(is_symbol ? *tokens->list[i].text.data : '\0');
}

static inline bool is_opener(char symbol)
{
    return symbol == '(' || symbol == '[' || symbol == '{';
}

/* Whether no space stands between this token and the one before. */
bool is_glued(const struct tokens *tokens, int i);
/* Whether it is one of these words, which have spaces between them. */
bool word_is_in(const struct tokens *tokens, int i, const char *words);
bool starts_path(const struct tokens *tokens, int i);

struct reading {
    int end;        /* the token after the path */
    bool is_called; /* the name of a method or function follows; `end` is its bracket */
    bool inserts;   /* a step of it makes the item that it lacks */
};

/* The path that starts at this token, if it is worth keeping for this use. NULL if there is none.
 */
const struct path *path_read(const struct tokens *tokens, int i, bool only_secret);
/* Only finds its end. */
struct reading path_measure(const struct tokens *tokens, int i);
