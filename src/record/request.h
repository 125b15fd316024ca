/* What a user asked to record. */
#pragma once

#include "record/recording.h"
#include "rules/rules.h"

struct request {
    struct recording_options recording;
    struct rules rules;
    int64_t min_duration;
    pid_t pid;        /* of a process that is already running, or 0 */
    int64_t duration; /* for which to watch that, or 0 */
    bool replaces, quiet, opens;
};

/* facts.c: what the recorder knows of a run, for `info`. */

void note_request(const struct recording *recording, const struct request *request,
                  char *const *command);
void note_exit(const struct recording *recording, int status);
void tell_unmatched(const struct recording *recording, const struct request *request);
void note_unmatched(const struct recording *recording, const struct request *request);

/* save.c */

struct reading;
/* Begins what can be done while the program runs; see record/head_start.h. */
struct head_start *save_early(const struct request *request, const struct recording *recording,
                              const struct reading *reading, const char *path);
/* Makes the database: as `path` if it can, and otherwise elsewhere, which it tells the user. Gives
 * where it is, or NULL. */
char *save_recording(const struct request *request, struct recording *recording,
                     struct reading *reading, struct head_start *head, const char *path,
                     bool *is_in_place);
