/* The loader: from the paths of traces, recordings, databases and logs to one database. */
#pragma once

#include "formats/log/options.h"
#include "query/db.h"

struct rules;

/* All zero is the defaults. */
struct load_options {
    const struct rules *rules; /* for masking; NULL for the built-in ones */
    const char *const *logs;
    size_t log_count;
    struct log_options log;
    const char *sample_type;
    bool replace;
    bool shows_progress;
    bool looks_at_threads;       /* of a program that is still being recorded */
    bool wants_only_end;         /* of such a program's calls */
    struct shortcuts *shortcuts; /* for that, from earlier loads; may be NULL */
};

bool load_files(char *const *paths, size_t count, const struct load_options *options,
                const char *destination, struct error *error);

/* Opens a database, or loads the files into one that has no name. Until a database is written its
 * recording stands in for it; with `follows`, even for an older one. */
struct db *load_open(char *const *paths, size_t count, bool follows,
                     const struct load_options *options, bool *was_loaded, struct error *error);

/* The recording that `path` is, or that is being made to become it; else NULL. Free it. */
char *recording_of(const char *path);
