/* Calls that move bytes, or wait on a socket, and what waking them did; see tracee.h. */
#pragma once

#include "attach/blocking.h"
#include "attach/machine.h"

/* In nanoseconds. 0 if it has none, or it cannot be known. */
int64_t call_timeout(pid_t tid, const struct system_call *call);
/* Whether its EINTR is one that a signal with no handler gives too. */
bool call_failed_by_waking(pid_t tid, const struct system_call *call);
/* Whether it returned less than it would have, had it not been woken. It has run for `elapsed`. */
bool call_was_cut_short(pid_t tid, const struct system_call *call, bool was_woken, int64_t elapsed);
/* The call that moves what comes after the first `moved` bytes. False if nothing does. */
bool call_next_piece(pid_t tid, const struct system_call *call, int64_t moved,
                     struct system_call *piece);
