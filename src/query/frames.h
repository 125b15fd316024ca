/* Where a call's frame stands, as against where its function is defined. */
#pragma once

#include "query/call.h"

/* All zero if nothing is known. */
struct frame_facts query_frame(struct db *db, int64_t call);

/* Whether it was only seen, at a moment. Its arguments are not its own, but describe it. */
static inline bool is_unwound(const struct call *call)
{
    return call->flags & CALL_UNCOUNTED && call->flags & CALL_UNTIMED &&
           call->total[MEASURE_SAMPLES] == UNKNOWN;
}

/* Adds the name of the program or library that an unwound frame is in, if it has no line. */
void query_module(struct db *db, const struct call *frame, struct buffer *module);
/* Whether an unwound frame's function takes a varying number of arguments. */
bool query_is_variadic(struct db *db, const struct call *frame);

struct position {
    const char *file; /* NULL if it is not known; lives until db_close */
    int64_t line;
};

/* `id` may be 0. */
struct position query_position(struct db *db, int64_t id);

/* A moment on a stack. */
struct stack_moment {
    int64_t call; /* the innermost, or 0 */
    int64_t time; /* may be UNKNOWN */
    int64_t line; /* the line of output that began then, or 0 */
    uint32_t at;  /* the position that an event gave for the innermost call, or 0 */
};

/* Where a frame stood while its child ran. */
struct position query_position_calling(struct db *db, const struct call *frame,
                                       const struct call *child);
/* Where a frame stood at a moment. It may be the innermost call then, or any around that. */
struct position query_position_at(struct db *db, const struct call *frame,
                                  struct stack_moment moment);
