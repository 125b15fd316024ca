/* A thread's frames as a recording has them. Native ones are named only when that is read. */
#pragma once

#include "attach/snapshot.h"
#include "base/intern.h"
#include "probes/abi/pool.h"

#define NATIVE_ONLY_NOTICE "processes with only native frames"

/* All zero but for the first two is ready. */
struct numbering {
    struct pool *pool;
    struct observer *observer;
    struct intern keys;
    ARRAY(uint32_t) numbers; /* by key */
    size_t waits;            /* how many have been spelled out */
};

typedef ARRAY(uint32_t) number_list;

void numbering_free(struct numbering *numbering);

/* Adds the frames, outermost first, as RAW_SEEN has them. What only starts the thread is left out;
 * and for a moment, such as a write, so is the C library's part in it. */
void numbering_add_frames(struct numbering *numbering, const struct snapshot_thread *thread,
                          bool is_moment, number_list *list);
/* Adds a frame such as "[waiting in read for /dev/tty]", unless the thread runs. */
void numbering_add_wait(struct numbering *numbering, const struct snapshot_thread *thread,
                        number_list *list);
