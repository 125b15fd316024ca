/* Spells a command as it could be typed again, but for its secrets, such as those of --password X,
 * TOKEN=X, -pX and a URL. */
#pragma once

#include "base/text.h"
#include "values/commands.h"
#include "values/known.h"
#include "values/text_masks.h"

/* The fields after `context` begin as zero. */
struct command_words {
    struct masker *masker;
    const struct known *known; /* strings to mask wherever they are; may be NULL */
    struct masked_text *room;
    void (*add)(void *context, struct text piece);
    void *context;
    struct command_line line;
    bool has_begun;
};

void command_words_add(struct command_words *words, struct text word);
/* Only masks a text, with no quotes and no space before it. */
void command_words_add_masked(struct command_words *words, struct text text);

enum {
    VARIABLE_LEAST = 8 /* a shorter value is a setting */
};

/* The value of a NAME=value in an environment, if that is a secret; otherwise NULL. */
const char *variable_secret(struct masker *masker, const char *entry);
