/* Picking streams by name, and showing their names. */
#pragma once

#include "query/db.h"

/* All zero is every stream. Free `has.items`. */
struct stream_set {
    ARRAY(bool) has; /* by stream, up to its capacity */
};

/* Names for more than one. */
#define STREAMS_CONSOLE "console"
#define STREAMS_LOGS "logs"

void streams_add(struct stream_set *set, size_t stream);
/* Adds the streams that have this name, or whose path ends in it or matches it. Gives how many
 * there are. The set is no longer of every stream, even if there are none. */
size_t streams_pick(struct stream_set *set, const struct summary *summary, const char *name);

/* NULL is every stream too. */
static inline bool streams_have(const struct stream_set *set, int64_t stream)
{
    return !set || !set->has.capacity ||
           ((size_t)stream < set->has.capacity && set->has.items[stream]);
}

static inline bool has_logs(const struct summary *summary)
{
    return !is_console((int64_t)summary->streams.count);
}

/* By stream, as much of the end of each name as tells it from the others. Free the array. */
const char **stream_labels(const struct summary *summary);
/* The names of the logs, with commas between. Free it. */
char *logs_listed(const struct summary *summary);
