/* The latest strings that were masked, so that they stay masked under any other name. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KNOWN_COUNT = 64,
    KNOWN_LEAST = 4,
    KNOWN_UNIQUE = 16, /* one this long is inside no other string by chance */
    KNOWN_MOST = 48,   /* a longer one is known by its start */
    KNOWN_SEARCHED = 200 + KNOWN_MOST,
    KNOWN_START_BITS = 15,
};

struct known_secret {
    size_t size, whole_size;
    bool is_unescaped;
    char first[KNOWN_LEAST]; /* as it was given */
    char start[KNOWN_MOST];
};

struct known_ring {
    _Atomic size_t count;
    struct known_secret secrets[KNOWN_COUNT];
};

/* All zero is none. Threads may share one. */
struct known {
    /* Parts are many, and must not push out the strings that had a secret's name themselves. */
    struct known_ring named, parts;
    /* A bit for the first four bytes of each string that is looked for. Most text has none of them,
     * and is cleared in one pass however many there are. */
    _Atomic uint64_t starts[(1 << KNOWN_START_BITS) / 64];
    atomic_bool has_unescaped; /* those may start otherwise in the text */
};

/* The first is for a string that had a secret's name, the second for one that was found inside a
 * secret or inside other text. False if it is too short, or is known already. */
bool known_add(struct known *known, const char *text, size_t size);
bool known_add_part(struct known *known, const char *text, size_t size);

/* A caller may keep strings of its own, and use the one pass for them too. */
void known_add_start(struct known *known, const char *text);
bool known_has_start(const struct known *known, const char *text, size_t size);

/* Whether the first KNOWN_SEARCHED bytes hold one. */
bool known_is_in(const struct known *known, const char *text, size_t size);
/* The first place that holds one, or NULL. `stop` gets its end. Text that was cut may end with the
 * start of one. */
const char *known_find(const struct known *known, const char *text, const char *end,
                       const char **stop);
/* Stops looking for the starts of those that were pushed out. Only for one thread's own. */
void known_tidy(struct known *known);
