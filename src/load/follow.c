#include "src/load/follow.h"

#include "base/units.h"
#include "formats/recording/directory.h"

#define SHORTEST_REST (500 * MILLISECOND)

enum {
    REST_PER_LOAD = 4 /* leaves the program most of the machine */
};

static bool is_live(const char *path)
{
    struct recording recording = {0};
    bool is = recording_open(&recording, path, &(struct error){0}) && recording_is_live(&recording);
    recording_close(&recording);
    return is;
}

struct db *follower_poll(struct follower *follower, struct error *error)
{
    int64_t now = monotonic_now();
    struct db *db = NULL;
    if (!recording_exists(follower->recording)) {
        /* Its database has taken its place. */
        follower_rest(follower);
        follower->recording = NULL;
        return db_open(follower->name, follower->name, error);
    }
    if (!follower->loader.process && now >= follower->due && !follower->has_stopped) {
        follower->started = now;
        follower->has_stopped = !is_live(follower->recording);
        follower->loader.looks_at_threads = true;
        loader_start(&follower->loader, follower->recording, error);
    } else if (follower->loader.process &&
               loader_finish(&follower->loader, follower->name, &db, error)) {
        follower->due = now + MAX(SHORTEST_REST, REST_PER_LOAD * (now - follower->started));
        /* The recorder may have been taking the files away. */
        if (!db && !is_live(follower->recording))
            *error = (struct error){0};
    }
    return db;
}

void follower_rest(struct follower *follower)
{
    loader_stop(&follower->loader);
    follower->due = 0;
    follower->has_stopped = false;
}
