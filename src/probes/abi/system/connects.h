/* The connects of one process whose outcome is not known yet. Each is recorded as EINPROGRESS when
 * it begins, with the stack that began it, and is amended later. Only the program may ask a socket
 * for its error, since that clears it. So the outcome is what the program is told, by getsockopt or
 * another connect; or else what the socket's state shows, at the latest when it is closed. */
#pragma once

#include "probes/abi/system/calls.h"

enum {
    CONNECTS_MOST = 1024
};

/* A record that may yet be amended, and so keeps its chunk in the pool. All zero is none. */
struct held_event {
    struct raw_chunk *chunk;
    struct raw_system *record;
};

void held_release(struct held_event *held);

/* All zero is none. */
struct connects {
    _Atomic size_t count;
    struct pending_connect {
        struct held_event event; /* none once the outcome is sure */
        uint64_t inode;
        int descriptor;
        bool is_used;
    } slots[CONNECTS_MOST];
};

/* Whether a connect that failed so goes on. */
bool connect_goes_on(long result);
void connects_add(struct connects *connects, const struct system_source *source, int descriptor,
                  struct held_event event);
/* With no system call: false if this descriptor surely has none. */
bool connects_may_have(const struct connects *connects, int descriptor);
bool connects_have(struct connects *connects, const struct system_source *source, int descriptor);
/* Takes a connect or a getsockopt that has been made. True if it was about one of these. */
bool connects_take_call(struct connects *connects, const struct system_source *source,
                        const kernel_request request, long result);
/* The descriptor is about to be closed. */
void connects_close(struct connects *connects, const struct system_source *source, int descriptor);
void connects_close_all(struct connects *connects, const struct system_source *source);
