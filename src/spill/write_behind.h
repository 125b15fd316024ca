/* Writes to a file from a thread of its own. The kernel's work on new pages is a fifth of a load,
 * and another core can do that. */
#pragma once

#include "base/buffer.h"

struct write_behind *write_behind_new(int fd);
/* Takes the first `size` bytes out of the buffer. Offsets must rise. */
void write_behind_add(struct write_behind *writer, struct buffer *bytes, size_t size,
                      int64_t offset);
/* Waits until all that was added below this offset is in the file. Gives the errno of the first
 * write that failed, or 0. */
int write_behind_await(struct write_behind *writer, int64_t end);
/* It may be NULL. */
void write_behind_free(struct write_behind *writer);
