#include "src/load/follow.h"

#include "base/units.h"
#include "formats/recording/directory.h"
#include "formats/recording/shortcuts.h"

#define LOOKING_INTERVAL (100 * MILLISECOND)

/* Gives the recording's stamp, or 0 if its program has ended. */
static uint64_t look_at(const char *path)
{
    struct recording recording = {0};
    bool is_live =
        recording_open_saved(&recording, path, &(struct error){0}) && recording_is_live(&recording);
    uint64_t stamp = is_live ? recording_stamp(&recording) | 1 : 0;
    recording_close(&recording);
    return stamp;
}

/* A write may leave a stamp as it is if that is only just made, so one counts as loaded only when
 * it has been seen twice. */
static void load_if_changed(struct follower *follower, int64_t now, struct error *error)
{
    uint64_t stamp = look_at(follower->recording), before = follower->seen;
    follower->seen = stamp;
    follower->due = now + LOOKING_INTERVAL;
    if (stamp && stamp == follower->loaded)
        return;
    follower->loaded = stamp == before ? stamp : 0;
    follower->started = now;
    follower->has_stopped = !stamp;
    if (!follower->shortcuts)
        follower->shortcuts = shortcuts_new();
    follower->loader.options = (struct load_options){
        .looks_at_threads = true, .wants_only_end = true, .shortcuts = follower->shortcuts};
    loader_start(&follower->loader, follower->recording, error);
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
        load_if_changed(follower, now, error);
    } else if (follower->loader.process &&
               loader_finish(&follower->loader, follower->name, &db, error)) {
        /* Resting for as long as a load takes leaves the program most of the machine. */
        follower->due = now + MAX(LOOKING_INTERVAL, now - follower->started);
        /* The recorder may have been taking the files away. */
        if (!db && !look_at(follower->recording))
            *error = (struct error){0};
    }
    return db;
}

void follower_rest(struct follower *follower)
{
    loader_stop(&follower->loader);
    follower->due = 0;
    follower->loaded = 0;
    shortcuts_free(follower->shortcuts);
    follower->shortcuts = NULL;
    follower->has_stopped = false;
}
