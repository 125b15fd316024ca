/* Stacks that were seen, not traced. A probe numbers each instruction that it finds on one, and
 * that stands for a function and for those that were inlined into it there. */
#pragma once

#include "base/units.h"
#include "formats/recording/reader.h"

#define SHARING_TIME MILLISECOND

/* A thread's. All zero is none; free both lists when done. */
struct seen_stack {
    ARRAY(uint32_t) numbers; /* for the next moment, outermost first */
    ARRAY(uint32_t) open;
    uint32_t thread;
    uint32_t called_from; /* the store's position, in the traced call below them */
    int64_t time;         /* of the last moment */
    bool is_extracted;    /* from folded events, so that any frames may be shared */
};

/* Enters the frames of a moment, but no more than `room`. */
void stacks_enter(struct reader *reader, struct seen_stack *stack, uint32_t thread, int64_t time,
                  size_t room);
/* Unwound frames stay open for a moment that follows closely to share, as samples do. Otherwise a
 * program that prints a character at a time would have a whole stack stored for each. */
void stacks_end_moment(struct reader *reader, struct seen_stack *stack);
/* Whether a moment at this time would share those that are open. */
bool stacks_are_shared(const struct seen_stack *stack, int64_t time);
/* Whether these frames and those for the next moment show one call, at one line. Frames that have
 * no name are not told apart, and neither are the instructions of a function without lines. */
bool stacks_are_one_call(struct reader *reader, const struct seen_stack *stack,
                         const uint32_t *numbers, size_t count);
/* Before any event but a moment. */
void stacks_leave(struct reader *reader, struct seen_stack *stack);

/* Takes a struct raw_sample. A thread's samples go on a lane beside its calls. */
void stacks_sample(struct reader *reader, const struct raw_chunk *origin, uint64_t time,
                   struct text payload);
void stacks_finish(struct reader *reader);
