/* The keeper: a process that copies the pool into the recording's files, and keeps those within
 * their bound. It has a session of its own, so it saves the last events of a program that is killed
 * together with its recorder. If only the recorder is killed, it goes on until the program ends.
 * It holds the pool and the probe open, so their paths are among its descriptors in /proc. */
#pragma once

#include "record/recording.h"

bool keeper_start(struct recording *recording, struct error *error);
/* Stops the recording if the keeper has been killed. */
void keeper_check(struct recording *recording);
/* Has it take all that is left in the pool. It can still be asked to save, within a lower bound. */
void keeper_end(struct recording *recording);
/* It ends at once; or soon, if other processes may be about to load the probe. */
void keeper_dismiss(struct recording *recording, bool has_survivors);
