/* Stacks that were seen, not traced. A probe numbers each instruction that it finds on one, and
 * that stands for a function and for those that were inlined into it there. */
#pragma once

#include "record/reader.h"

/* Enters the frames of a moment, outermost first, but no more than `room`. Gives how many. */
size_t stacks_enter(struct reader *reader, uint32_t thread, int64_t time, const uint32_t *numbers,
                    size_t count, size_t room);
/* Takes a struct raw_sample. A thread's samples go on a lane beside its calls. */
void stacks_sample(struct reader *reader, const struct raw_chunk *origin, uint64_t time,
                   struct text payload);
void stacks_finish(struct reader *reader);
