/* Small files that outlast a session, in $XDG_STATE_HOME/tracetui. Only their owner can read them.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Replaces `content`. A file that is not there is empty. */
bool state_read(const char *name, struct buffer *content, struct error *error);

/* Hands the file's content to `change` and stores the result, unless that gives false. Other
 * sessions wait meanwhile, so that none undoes another's change. */
bool state_change(const char *name,
                  bool (*change)(void *context, struct buffer *content, struct error *error),
                  void *context, struct error *error);
