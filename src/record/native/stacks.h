/* Stacks that were seen, not traced. */
#pragma once

#include "record/reader.h"

/* Takes a struct raw_sample. A thread's samples go on a lane beside its calls. */
void stacks_sample(struct reader *reader, const struct raw_chunk *origin, uint64_t time,
                   struct text payload);
void stacks_finish(struct reader *reader);
