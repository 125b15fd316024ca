/* What the commands that take a running process share. */
#pragma once

#include "attach/snapshot.h"
#include "cli/command.h"
#include "cli/table.h"

extern const struct option_spec option_pid;

/* False after telling the user; the exit status is then EXIT_USAGE. */
bool read_pid(const struct invocation *invocation, pid_t *pid);

/* `stack --pid` */
int stack_of_process(const struct invocation *invocation);

/* snapshot.c: threads whose name or id matches the glob, which may be NULL. Gives how many. */
size_t print_snapshot(const struct target *target, const struct snapshot *snapshot,
                      const char *glob, enum table_format format);
