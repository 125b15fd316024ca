/* What differs between any two runs of a program, and so says nothing of its behaviour. The rules
 * are listed in tracetui-investigate(1). */
#pragma once

#include "base/intern.h"
#include "query/db.h"
#include "values/value.h"

#include "base/pattern.h"

enum {
    MOST_ROOTS = 8
};

/* Seconds since 1970. */
struct period {
    int64_t first, last;
};

/* All zero, with the first two set as wanted, is ready to learn. */
struct noise {
    bool is_off;               /* only `extra` is noise */
    const struct regex *extra; /* the user's own; may be NULL */

    /* Both runs' ids and clock readings. Each is noise in both, so that a counter which passes
     * through one run's pid is still equal in the two. */
    struct intern numbers;
    struct period runs[2];
    size_t run_count;
    bool lacks_date;

    struct text roots[MOST_ROOTS]; /* directories, which live as long as their databases */
    size_t root_count;
    /* Whether the kernel may have picked a port, and those that the programs picked. */
    bool has_picked_ports;
    struct intern fixed_ports;
};

/* Room to work in, one for each thread. Needs only `noise` set to begin with. */
struct noise_filter {
    const struct noise *noise;
    struct buffer filtered[2], labelled[2], scratch;
    struct value_tree trees[2];
};

/* Call before anything is filtered. The two may be one. */
void noise_learn(struct noise *noise, struct db *left, struct db *right);
void noise_free(struct noise *noise);
void noise_filter_free(struct noise_filter *filter);

/* Texts with equal hashes are the same but for noise. It is 0 for an empty text. */
uint64_t noise_hash(struct noise_filter *filter, struct text text);
/* The same, but with only `extra` taken for noise. */
uint64_t noise_exact_hash(struct noise_filter *filter, struct text text);
/* Also true of some whose hashes differ: a temporary name may show only beside another. */
bool noise_same(struct noise_filter *filter, struct text left, struct text right);
/* Whether two spellings differ only in noise, and in what one of them does not show. */
bool noise_values_agree(struct noise_filter *filter, struct text name, struct text left,
                        struct text right);

/* Whether the function hands out times, ids or unique names: only its failures count. */
bool noise_is_source(const struct noise *noise, const struct function *function);
/* Whether its calls come and go with the scheduler. */
bool noise_is_scheduling(const struct noise *noise, const char *function);

/* noise_rules.c: adds the text with a mark in place of each piece of noise. */
void add_without_noise(const struct noise *noise, struct buffer *out, struct text text);

/* places.c. The second gives the size of the root that starts the text, or 0. */
void noise_learn_places(struct noise *noise, struct db *left, struct db *right);
size_t root_size(const struct noise *noise, struct text text);

/* sets.c */
void sort_sets(struct buffer *text, struct buffer *scratch);
