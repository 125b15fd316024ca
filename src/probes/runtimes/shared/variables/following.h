/* Follows a path through the program's objects, and records the value at its end. */
#pragma once

#include "probes/runtimes/shared/variables/scope.h"

/* One look at a frame. */
struct look {
    struct probe_thread *thread;
    const struct scope *scope;
    const struct objects *objects;
    uint32_t statement; /* to which changes are put down */
};

/* Where a value is kept. Let go of it with place_release. */
struct place {
    enum variable_kind kind;
    bool is_known;  /* if not, nothing can be said of the value, not even that there is none */
    bool is_secret; /* by the name of something that it is inside */
    int slot;       /* of a local, or -1 */
    script_value owner, key, value;
    uint64_t sharers; /* of a local: the owner that other frames know it by */
    const char *name; /* with neither this nor a key, it is at `index` */
    size_t index;
    struct text through;
};

#define NO_PLACE ((struct place){.slot = -1, .owner = ABSENT, .key = ABSENT, .value = ABSENT})

void place_release(const struct look *look, struct place *place);
struct place place_of_slot(const struct look *look, int slot);
/* -1 if the frame has none of this name. */
int slot_named(const struct layout *layout, const char *name);

enum following {
    FOLLOW_STORES = 1,  /* the last step is to be stored */
    FOLLOW_REPORTS = 2, /* record where each object was found, if this is the first sight of it */
};

/* Takes at most `*count` steps, and stops after one that has no value. Says how many it took. */
struct place path_follow(const struct look *look, const struct path *path, int *count,
                         unsigned how);
/* A step from an owner, which the place takes over. */
struct place place_inside(const struct look *look, script_value owner, const struct path *path,
                          int step, bool stores);

/* 0 if it has none. */
uint64_t identity_number(const struct objects *objects, script_value value);
/* Each record of a change advances its owner's stamp, so that other frames that are watching that
 * object know that the change was not theirs. */
void place_record(const struct look *look, const struct place *place, unsigned flags);
/* The same for a parameter that was just given to probe_argument. */
void place_record_argument(const struct look *look, const struct place *place, unsigned flags);
