/* Where a command that writes a database puts it, and what it says of it afterwards. */
#pragma once

#include "base/progress.h"
#include "cli/command.h"

extern const struct option_spec option_output, option_force;

/* The value of -o, or the next free name from trace.db, for the caller to free. NULL, after telling
 * the user, if the file exists and --force was not given. */
char *destination_path(const struct invocation *invocation);

struct db;
/* Says so if a recording gave up a part of its timeline. */
void tell_dropped(struct db *db);

/* Tells, on stderr, what the new database holds and what was skipped. */
void destination_report(const char *path);
