/* Where the writes of a watched thread go: to the console, a log, syslog or nowhere of interest. */
#pragma once

#include "base/map.h"
#include "native/watched.h"

/* All zero to begin with. */
struct watched_streams {
    struct map logs; /* by file, so that one that is renamed keeps its stream */
    struct buffer message, line;
    uint64_t last_failure; /* a hash of the message that could not be sent, or 0 */
};

/* The stream that a descriptor leads to, or 0, after `written` bytes have gone to it. */
uint32_t watched_stream(struct watched_streams *streams, struct pool *pool, pid_t tid,
                        int descriptor, int64_t written);
/* The line that a call gave to syslog or the journal, or tried to; else nothing. It is valid until
 * the next call. */
struct text watched_syslog_line(struct watched_streams *streams, pid_t tid,
                                const struct system_call *call);

/* The path of the file behind a descriptor, and its status; or NULL. Free it. */
char *watched_path(pid_t tid, int descriptor, struct stat *status);
