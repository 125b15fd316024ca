/* A program that archives its working directory fails if a file there grows meanwhile. So while a
 * recording is being made below that directory, its files are kept out of the way, and what stands
 * at its name does not change: the control as it was at the start, and a file that says where the
 * rest is. They stay on the same file system, so they come back without being copied. */
#pragma once

#include "formats/recording/directory.h"

/* Opens the recording's files, wherever is best. False, with errno set, if it cannot. */
bool hideaway_create_files(struct recording *recording);
/* Lets readers find the keeper, once it has started. */
bool hideaway_leave_control(const struct recording *recording);
/* Puts the files in the directory, if that is still there and they are not. */
void hideaway_bring_back(const struct recording *recording);
/* Takes away the names that they have elsewhere. */
void hideaway_remove(const struct recording *recording);
