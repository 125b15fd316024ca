/* Where a call's frame stands, as against where its function is defined. */
#pragma once

#include "query/call.h"

/* All zero if nothing is known. */
struct frame_facts query_frame(struct db *db, int64_t call);

/* Whether it was only seen, at a moment. Its one argument, if any, says where it stands. */
static inline bool is_unwound(const struct call *call)
{
    return call->flags & CALL_UNCOUNTED && call->flags & CALL_UNTIMED &&
           call->total[MEASURE_SAMPLES] == UNKNOWN;
}

struct position {
    const char *file; /* NULL if it is not known; lives until db_close */
    int64_t line;
};

/* `id` may be 0. */
struct position query_position(struct db *db, int64_t id);

/* Where a frame stood while its child ran. */
struct position query_position_calling(struct db *db, const struct call *frame,
                                       const struct call *child);
/* Where the innermost frame stood at a time, which may be UNKNOWN. `line` is the line of output
 * that it began then, or 0. */
struct position query_position_at(struct db *db, const struct call *frame, int64_t time,
                                  int64_t line);
