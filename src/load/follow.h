/* Keeping up with a recording that is still being made. */
#pragma once

#include "src/load/background.h"

/* Needs only the first two set to begin with. */
struct follower {
    const char *recording; /* NULL once there is nothing more to come */
    const char *name;      /* of the database that it will become */
    struct loader loader;
    struct shortcuts *shortcuts;
    int64_t started, due;  /* of the latest load, and of the next */
    uint64_t seen, loaded; /* stamps: at the last look, and of what the latest load surely has */
    bool has_stopped;      /* the program had ended before the latest load */
};

/* Never waits. Gives the recording as it is now, when a newer one is ready, and otherwise NULL. */
struct db *follower_poll(struct follower *follower, struct error *error);
/* Gives up any load. The next poll starts one. */
void follower_rest(struct follower *follower);
