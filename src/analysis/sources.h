/* A trace's source files, split into lines and kept once read. */
#pragma once

#include "base/intern.h"
#include "base/tokens.h"
#include "query/lines.h"

typedef ARRAY(struct token_state) token_states;

struct source_file {
    enum source_origin origin;
    const struct syntax *syntax;
    token_states *starts; /* of its lines, as far as they have been asked for */
    struct buffer text;
    ARRAY(size_t) ends; /* of its lines; `ends.count` is how many it has */
};

/* All zero but for the first two to begin with. */
struct sources {
    struct db *db;
    bool or_at_hand; /* see query_source */
    struct intern paths;
    ARRAY(struct source_file *) files;
};

/* A file that cannot be had, or a NULL path, gives one with no lines. */
const struct source_file *source_file(struct sources *sources, const char *path);
/* Numbered from 1, without its line end. Empty if there is no such line. */
struct text source_line_text(const struct source_file *file, int64_t line);
/* for (struct tokenizer t = source_tokens(file, line); token_next(&t, &token);) ... */
struct tokenizer source_tokens(const struct source_file *file, int64_t line);
void sources_free(struct sources *sources);

/* Adds "orders.py:12: if total < 0:", as far as the text is known. */
void add_source_place(struct buffer *out, struct sources *sources, const char *path, int64_t line);
