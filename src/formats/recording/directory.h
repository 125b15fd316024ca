/* A recording: the pool that probes write to, and the directory that it is
 * kept in. probes/abi/raw.h is their format. Files are held open, so their names may go or change.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "probes/abi/pool.h"

#define RECORDING_SUFFIX ".recording"
/* While the files are not in the directory, this one names their own; see record/hideaway.h. */
#define RECORDING_ELSEWHERE "elsewhere"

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
    char *hideaway;              /* where its files are made instead, or NULL */
    bool is_hidden;              /* they are made there, or with no names */
    struct raw_control *control; /* the pool's, or a copy of the file */
    struct pool *pool;           /* NULL unless it was created or joined */
    int directory, pool_file, files[RECORDING_FILES];
    pid_t keeper;  /* if this process started one */
    int64_t began; /* the monotonic time at `control->start_time` */
};

extern const char *const recording_file_names[RECORDING_FILES];

/* Close the recording even if these three fail. */
/* To read it. One that is running is first brought up to date. */
bool recording_open(struct recording *recording, const char *path, struct error *error);
/* The same, as it was last saved. */
bool recording_open_saved(struct recording *recording, const char *path, struct error *error);
/* To write to one that is running. */
bool recording_join(struct recording *recording, const char *path);
void recording_close(struct recording *recording);

bool recording_exists(const char *path);
/* Whether the directory is of the same run as that control. */
bool recording_is_copy(const char *path, const struct raw_control *control);
/* Whether its keeper is still there, as it is until the database is made. */
bool recording_is_kept(const struct recording *recording);
/* Whether its program is still running and being recorded. */
bool recording_is_live(const struct recording *recording);

/* Differs once events have been written to its files, give or take a tick of their clock. */
uint64_t recording_stamp(const struct recording *recording);

/* Has the keeper bring the files up to date. False if it has gone, or takes longer than this. */
bool recording_save(const struct recording *recording, int patience_ms);
/* Takes the keeper's files in place of the directory's, if it has had to move them into memory. */
void recording_follow_keeper(struct recording *recording);
