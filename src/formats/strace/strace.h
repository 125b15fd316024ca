/* strace -ff writes a file for each thread, NAME.ID. Only together do they say where output went.
 */
#pragma once

#include "formats/format.h"

/* How many of these paths, from the first, are the files of one run; 0 if the first is not one. */
size_t strace_family_size(char *const *paths, size_t count);
void strace_read_family(char *const *paths, size_t count, struct trace *trace, struct masks *masks,
                        struct error *error);
