/* Finds the secrets in values that another tool has spelled: JSON, a Python repr, strace's
 * arguments, a shell's command, and any of those in a string of another. */
#pragma once

#include "values/known.h"
#include "values/literals.h"
#include "values/text_masks.h"

enum {
    SEARCH_DEPTH = 6 /* of strings in strings; a deeper one is searched as it is written */
};

struct secret_place {
    const char *start, *end;
    bool is_json; /* a whole value of the outermost JSON, whose mask needs quotes */
};

/* One search follows another, and knows the secrets that those before it found. */
struct secret_search {
    struct masker masker;
    ARRAY(struct secret_place) places; /* what was found, in any order; the caller empties it */

    struct known known;
    uint64_t learned;     /* how many have been added to that */
    uint64_t clean[4096]; /* hashes of texts that have no secret, of those known so far */
    struct literal literals[SEARCH_DEPTH];
    int depth;
    bool is_in_environment; /* so the items of a list are NAME=value */
    int masked_groups;      /* -1 outside a secret; otherwise how many brackets deep inside it */
};

/* `masker` is then to be given its rules. */
void search_open(struct secret_search *search);
void search_close(struct secret_search *search);

/* With `is_call`, an object's members are a function's arguments. Then this gives whether one is
 * the name of a secret, which makes secrets of the rest and of the result. */
bool search_json(struct secret_search *search, struct text json, bool is_call);
/* For JSON that is a secret as a whole. */
void search_secret_json(struct secret_search *search, struct text json);
void search_text(struct secret_search *search, struct text text);
void search_name(struct secret_search *search, struct text name);
/* In source code, only for a known secret that ends a string. */
void search_source(struct secret_search *search, struct text code);
/* For one command, quoted as a shell takes it. */
void search_command(struct secret_search *search, struct text command);
