/* Where the program's own code reads a variable of the environment, an instant has its name. */
#pragma once

#include "probes/core/probe.h"

/* False once a process has noted so many that a loop would fill the trace. */
bool environ_is_followed(void);
void environ_note_read(struct probe_thread *thread, const char *variable);
