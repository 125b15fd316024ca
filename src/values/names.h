/* Which names are those of secrets. */
#pragma once

#include "values/bounds.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PLAIN_NAME_SIZE = 128,
    MASKER_PATTERNS = 64,
    MASKER_PROGRAM_BITS = 1 << 15
};

/* What patterns say of a name. One that is both is revealed. */
enum name_verdict {
    NAME_MASKED = 1,
    NAME_REVEALED = 2
};

struct name_rules {
    /* Gives the verdicts, among `wanted`, of the patterns that match a plain name. */
    unsigned (*match)(void *context, const char *plain, unsigned wanted);
    void *context;
};

/* The rules, and what is remembered of their answers. Threads may share one. */
struct masker {
    struct name_rules names;
    _Atomic uint64_t verdicts[4096]; /* each is a name's hash, with its verdict in the low bits */
    /* The letters of each pattern that masks. A name that has all of no pattern's is plain. */
    uint64_t pattern_letters[MASKER_PATTERNS];
    size_t pattern_count; /* past MASKER_PATTERNS, any name may match */
    const char *commands; /* see commands.h */
    _Atomic uint64_t programs[MASKER_PROGRAM_BITS / 64]; /* a filter of those there */
};

/* Takes the secrets that are found in a text, which may overlap and come in any order. One that
 * `is_sure` is worth looking for in other text. */
struct finder {
    void (*found)(void *context, const char *secret, const char *end, bool is_sure);
    void *context;
};

/* Says that this is the pattern of that number, from 0, among those that mask. */
void masker_set_pattern(struct masker *masker, size_t number, const char *pattern);

/* Makes one name of apiKey, API_KEY and api-key. */
void plain_name(const char *name, size_t size, char plain[PLAIN_NAME_SIZE]);
/* Whether a parameter, field or key of this name holds a secret. */
bool name_is_secret(const struct name_rules *rules, const char *name, size_t size);
/* The same for names that come again and again. */
bool masks_name(struct masker *masker, const char *name, size_t size);
/* Whether a rule reveals this name. Secrets that are known by their form have names for this. */
bool reveals_name(struct masker *masker, const char *name, size_t size);
/* Whether the result of a function of this name is a secret. */
bool name_gives_secret(const struct name_rules *rules, const char *name, size_t size);
/* Whether a string is one word that names a secret, and so makes one of the next value. */
bool word_names_secret(struct masker *masker, const char *text, size_t size);
/* Whether it is such a word that is an option, as --password is. */
bool word_is_secret_option(struct masker *masker, const char *text, size_t size);
