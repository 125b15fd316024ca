/* The processes that have taken their hooks away; see probes/abi/standby.h. */
#pragma once

#include "base/memory.h"
#include "probes/abi/standby.h"

/* All zero is none. */
struct sleepers {
    ARRAY(struct sleeper) list;
    size_t next_pruning;
};

/* Whether the process can be woken, and will be. */
bool sleepers_add(struct sleepers *sleepers, struct raw_control *control,
                  const struct standby_question *question);
/* Wakes them all if the round has ended. */
void sleepers_tend(struct sleepers *sleepers, struct raw_control *control);
void sleepers_free(struct sleepers *sleepers);
