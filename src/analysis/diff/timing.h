/* How each function's cost changed from one run to another. */
#pragma once

#include "analysis/diff/events.h"

struct timing_change {
    const struct function *function; /* the right run's, if it has it */
    bool is_gone;
    /* 0 for a run that lacks the function; UNKNOWN for one that lacks the figure. */
    int64_t calls[SIDES], total[SIDES], self[SIDES];
    int64_t before, change; /* of the figure that is ranked */
};

struct timing_list {
    struct timing_change *items;
    size_t count, capacity;
    int64_t whole; /* the left run's self figures, added up */
};

/* Functions are matched by name. The greatest change, up or down, comes first. */
void timing_changes(struct db *const dbs[SIDES], const struct scope scopes[SIDES], bool by_total,
                    struct timing_list *list);

/* A change counts if it reaches both. */
struct threshold {
    double percent;
    int64_t amount; /* UNKNOWN for a hundredth of the whole run */
};

#define USUAL_THRESHOLD ((struct threshold){10, UNKNOWN})

bool timing_is_notable(const struct timing_list *list, const struct timing_change *change,
                       struct threshold threshold);
/* "+1.20 ms" */
struct label change_label(const struct db *db, enum measure measure, int64_t change);
/* "+35%", "new" or "gone" */
struct label change_percent_label(const struct timing_change *change);
