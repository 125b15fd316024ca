/* Looking at recorded processes from outside, as `stack --pid` does: when a reader of the live
 * recording asks, and when a signal is about to end one that may have hung.
 *
 * Each look is a child of the keeper. The recorder could not make it: as the program's parent, its
 * waits would take the stops of ptrace, and ptrace's would take the program's exit status. */
#pragma once

#include "record/keeper/roll.h"

/* All zero to begin with. */
struct looks {
    pid_t lookers[RAW_LOOKS];
};

/* Starts those that are asked for, and clears away those that are over. */
void looks_mind(struct looks *looks, const struct recording *recording, const struct roll *roll);
/* Whether the end of the recording should wait for one. */
bool looks_are_awaited(const struct looks *looks, const struct raw_control *control);
