/* Which files are logs, and whether what is written to them is text. Probes and the recorder share
 * this.
 *
 * A path that the rules take for a log gets a stream, whose number all processes share. The first
 * bytes that are meant for it then decide whether it is a log or a file of data. */
#pragma once

#include "base/text.h"
#include "probes/abi/pool.h"

/* A regular file that a program is about to write. */
struct log_file {
    const char *path;    /* absolute */
    const char *program; /* the writer's name, with no directory */
    int descriptor;
    bool appends;
};

enum log_bytes {
    LOG_TEXT,
    LOG_BINARY, /* in a log: only their number is to be recorded */
    LOG_DATA,   /* the file is no log after all, so nothing is */
};

/* Its stream, or 0 if it is no log. `owner` is as for pool_note. */
uint32_t log_stream(struct pool *pool, uint32_t owner, const struct log_file *file);
/* The stream for what a test runner keeps back from the console; 0 if there is no room. */
uint32_t log_captured_stream(struct pool *pool, uint32_t owner);
/* Judges the start of a write to any stream. */
enum log_bytes log_judge(struct pool *pool, uint32_t owner, uint32_t stream, const char *bytes,
                         size_t size);
/* Whether bytes may be a part of a log's text. This decides nothing. */
bool log_may_be_text(const char *bytes, size_t size);
/* Whether the rules leave out a line of syslog. */
bool log_ignores_line(struct raw_control *control, const char *line);
/* Whether the stream takes bytes that the kernel copies: a file that begins so is a copy. */
bool log_takes_copies(const struct raw_control *control, uint32_t stream);

/* Never 0. */
uint64_t log_hash(struct text text);
/* Takes off what /proc adds to the path of a file that has been removed. */
void log_trim_path(char *path, const struct stat *status);

static inline bool log_is_data(const struct raw_control *control, uint32_t stream)
{
    return stream >= RAW_FIRST_LOG && control->logs[stream - RAW_FIRST_LOG].content == CONTENT_DATA;
}
