/* A recording as the recorder sees it: the pool that probes write to, and the directory that it is
 * kept in. probes/raw.h is their format. Files are held open, so their names may go or change. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "probes/core/pool.h"

#define RECORDING_SUFFIX ".recording"

struct rules;

enum recording_file {
    RECORDING_CONTROL,
    RECORDING_NOTES,
    RECORDING_EVENTS,
    RECORDING_TOTALS,
    RECORDING_FILES
};

enum {
    RECORDING_CONTROL_SIZE = offsetof(struct raw_control, handovers), /* on disk */
    RECORDING_LEAST_SIZE = 1 << 20, /* that a recording and its database can be kept within */
};

/* A descriptor that is not open is 0. */
struct recording {
    char *path;                  /* absolute, if it was created */
    struct raw_control *control; /* the pool's, or a copy of the file */
    struct pool *pool;           /* NULL unless it was created or joined */
    int directory, pool_file, files[RECORDING_FILES];
    pid_t keeper;  /* if this process started one */
    int64_t began; /* the monotonic time at `control->start_time` */
};

struct recording_options {
    uint32_t options; /* of enum raw_option */
    uint32_t sample_hz;
    bool paused;
    int64_t last;     /* how many bytes of events to keep; 0 for all */
    int64_t max_size; /* with its database; 0 for half of the free space */
};

/* Close the recording even if these three fail. */
bool recording_create(struct recording *recording, const char *path,
                      const struct recording_options *options, const struct rules *rules,
                      struct error *error);
/* To read it. One that is running is first brought up to date. */
bool recording_open(struct recording *recording, const char *path, struct error *error);
/* To write to one that is running. */
bool recording_join(struct recording *recording, const char *path);
bool recording_exists(const char *path);
void recording_close(struct recording *recording);

/* Takes the keeper's files in place of the directory's, if it has had to move them into memory. */
void recording_follow_keeper(struct recording *recording);
/* Where `load` would find all of a recording that was created, or NULL. Free it. */
char *recording_whereabouts(const struct recording *recording);
/* Deletes the directory, wherever it is now, and a copy that has taken its place. */
void recording_remove(const struct recording *recording);

/* `first`, `second` and `place` may be NULL. A failure is among the trace's notices. */
bool recording_note(const struct recording *recording, struct raw_note note, const char *first,
                    const char *second);
void recording_notice(const struct recording *recording, const char *kind, const char *place);
void recording_property(const struct recording *recording, const char *key, const char *value);
/* Moves the coarse clock on, and measures again how long a tick is. */
void recording_tick(struct recording *recording);
/* How long to wait before doing that again. */
int recording_tick_ms(const struct recording *recording);
/* Whether its program is still running and being recorded. */
bool recording_is_live(const struct recording *recording);
