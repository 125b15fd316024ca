#pragma once

#include "cli/command.h"
#include "record/recording.h"
#include "rules/rules.h"

extern const struct command command_record, command_pause, command_resume;

/* What the options of `record` ask for. */
struct request {
    struct recording_options recording;
    struct rules rules;
    int64_t min_duration;
    bool quiet, opens;
};

/* facts.c */

void note_request(const struct recording *recording, const struct request *request,
                  char *const *command);
void note_exit(const struct recording *recording, int status);
/* Tells the user too. */
void note_unmatched(const struct recording *recording, const struct request *request);

/* save.c */

struct reading;

/* Makes the database: as `path` if it can, and otherwise elsewhere. Gives where it is, or NULL. */
char *save_recording(const struct invocation *invocation, const struct request *request,
                     struct recording *recording, struct reading *reading, const char *path);

/* Runs the program, writes the database, and gives the exit status. */
int record(const struct invocation *invocation, const struct request *request, const char *path);
