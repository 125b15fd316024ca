/* Making a recording, keeping its clock, and removing it. */
#pragma once

#include "formats/recording/directory.h"

struct rules;

struct recording_options {
    uint32_t options; /* of enum raw_option */
    uint32_t sample_hz;
    bool paused;
    int64_t last;     /* how many bytes of events to keep; 0 for all */
    int64_t max_size; /* with its database; 0 for half of the free space */
};

/* Close the recording even if this fails. */
bool recording_create(struct recording *recording, const char *path,
                      const struct recording_options *options, const struct rules *rules,
                      struct error *error);
/* Where `load` would find all of a recording that was created, or NULL. Free it. */
char *recording_whereabouts(const struct recording *recording);
/* Deletes the directory, wherever it is now, and a copy that has taken its place. */
void recording_remove(const struct recording *recording);

/* Moves the coarse clock on, and measures again how long a tick is. */
void recording_tick(struct recording *recording);
/* Whether that length is known well enough to stay as it is. */
bool recording_clock_is_settled(const struct recording *recording);
/* How long to wait before doing that again. */
int recording_tick_ms(const struct recording *recording);
