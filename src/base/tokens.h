/* Splits lines of source code into tokens, by a small table for each language. Any text can be
 * split, and the tokens of a line add up to all of it. */
#pragma once

#include "base/text.h"

enum token_kind {
    TOKEN_SPACE,
    TOKEN_NAME, /* with its sigil: `total`, `@items`, `$script:count`, `empty?`, `Get-Item` */
    TOKEN_KEYWORD,
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes. The fields in it, such as an f-string's, come as code */
    TOKEN_COMMENT,
    TOKEN_SYMBOL /* any other single byte */
};

struct token {
    enum token_kind kind;
    struct text text;
};

/* A string or a comment. */
struct enclosure {
    const char *open, *close;
    enum token_kind kind;
    char escape;          /* 0 if it has none */
    bool spans_lines;     /* otherwise it ends with its line, so a misreading does little harm */
    const char *field;    /* what opens code inside it; may be NULL */
    const char *prefixes; /* one of these words must come before it; may be NULL */
};

struct syntax {
    const char *names; /* of its extensions and interpreters, with spaces between */
    const char *keywords;
    const struct enclosure *enclosures; /* the first that fits is taken; ends with an empty one */
    const char *prefixes;               /* words that any string may begin with */
    const char *sigils, *name_endings;
    bool ignores_case;
    bool has_hyphens; /* in names, and before operators that are words */
    bool has_formats; /* a colon ends the code in a field */
    bool has_regexes; /* between slashes */
    bool has_heredocs;
};

/* By the file's extension, or else its `#!` line. A file of no known language has no keywords,
 * strings or comments. */
const struct syntax *syntax_of(const char *path, struct text contents);

enum {
    DEEPEST_ENCLOSURE = 4
};

/* What is open at a place in a file. All zero at its start. */
struct token_state {
    struct text heredoc; /* the word that will end one */
    uint8_t depth;
    struct {
        uint8_t enclosure; /* its index in the syntax */
        uint8_t brackets;  /* 0 in its text; in a field, how many are open */
    } open[DEEPEST_ENCLOSURE];
};

struct tokenizer {
    const struct syntax *syntax;
    struct token_state state; /* after the last token, it is that of the next line */
    struct text rest;
    bool is_in_heredoc, is_after_value;
    char previous; /* the last byte of the token before */
};

struct tokenizer tokens_begin(const struct syntax *syntax, struct token_state state,
                              struct text line);
bool token_next(struct tokenizer *tokenizer, struct token *token);
