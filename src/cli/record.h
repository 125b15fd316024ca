#pragma once

#include "cli/command.h"
#include "record/request.h"

extern const struct command command_record, command_pause, command_resume;

/* Runs the program, writes the database, and gives the exit status. */
int record(const struct invocation *invocation, const struct request *request, const char *path);
/* record_process.c: the same for a process that is already running. */
int record_process(const struct invocation *invocation, const struct request *request,
                   const char *path);

/* The path, or without -o the next that no other run will take for its database. Free it. */
char *free_recording_name(const struct invocation *invocation, const char *path);
/* `option` is one of the browser's, or NULL. */
void browse_recorded(char *path, const char *option);
