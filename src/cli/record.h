#pragma once

#include "cli/command.h"
#include "record/request.h"

extern const struct command command_record, command_pause, command_resume;

/* Runs the program, writes the database, and gives the exit status. */
int record(const struct invocation *invocation, const struct request *request, const char *path);
