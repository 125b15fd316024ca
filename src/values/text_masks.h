/* Finds the secrets inside a statement, a message or a URL. */
#pragma once

#include "values/names.h"

enum {
    TEXT_MOST = 3000 /* bytes; with a name and the rest of a spelling, it fits one record */
};

/* What does not fit is left out. */
struct masked_text {
    size_t size;
    bool is_sql, names_secret;
    char text[TEXT_MOST + 8];
};

void text_mask(struct masker *masker, const char *text, size_t size, struct masked_text *out);

/* For any other string, where prose is left alone. `remember` is given what is surely a secret. It
 * and `out` may be NULL. True if anything is masked. */
bool text_mask_value(struct masker *masker, const char *text, size_t size,
                     void (*remember)(const char *secret, size_t size), struct masked_text *out);
/* False for most strings, which have nothing that could introduce a secret. */
bool text_may_name_secret(const char *text, size_t size);
