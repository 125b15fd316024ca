/* Reading trace files, for `load` and for commands that are given one in place of a database. */
#pragma once

#include "cli/command.h"
#include "load/load.h"

extern const struct option_spec option_follow;

/* Opens a database, or loads trace files into one that has no name. NULL after telling the user. */
struct db *open_operands(const struct invocation *invocation, char *const *paths, int count,
                         bool *was_loaded);
