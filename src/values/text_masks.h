/* Finds the secrets inside a statement, a message or a URL. */
#pragma once

#include "values/names.h"

enum text_kind {
    TEXT_PROSE, /* a secret may follow its name with no sign between */
    TEXT_VALUE, /* only what surely introduces one counts */
    TEXT_NAME,  /* a function's or a span's, where "auth: login" is no setting */
};

enum text_fact {
    TEXT_IS_SQL = 1,
    TEXT_NAMES_SECRET = 2 /* it is SQL, and a secret's name is in it */
};

/* Gives the facts of the text. */
unsigned text_find_secrets(struct masker *masker, enum text_kind kind, const char *text,
                           size_t size, const struct finder *finder);
/* False for most strings, which have nothing that could introduce a secret. */
bool text_may_name_secret(const char *text, size_t size);

enum {
    TEXT_MOST = 3000 /* bytes; with a name and the rest of a spelling, it fits one record */
};

/* What does not fit is left out. */
struct masked_text {
    size_t size;
    bool is_sql, names_secret;
    char text[TEXT_MOST + 8];
};

/* For TEXT_PROSE. */
void text_mask(struct masker *masker, const char *text, size_t size, struct masked_text *out);

/* For TEXT_VALUE. `remember` is given what is surely a secret. It and `out` may be NULL. True if
 * anything is masked. */
bool text_mask_value(struct masker *masker, const char *text, size_t size,
                     void (*remember)(const char *secret, size_t size), struct masked_text *out);
