/* HotSpot's attach listener, which answers commands on a socket once it has been asked to start. */
#pragma once

#include "attach/languages/channel.h"
#include "attach/languages/java/hotspot.h"

/* Runs a command, and leaves its output in `answer`. `hotspot` may be NULL. */
bool listener_run(struct target *target, struct hotspot *hotspot, const char *command,
                  struct buffer *answer, struct error *error);
