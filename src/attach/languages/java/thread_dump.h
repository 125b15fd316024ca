/* Reads HotSpot's thread dump, as jstack prints it. The text may be anything. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

/* All texts point into the dump, and are empty where it has none. */

struct dumped_frame {
    struct text method; /* as in java.lang.Thread.run */
    struct text source; /* as in Thread.java */
    uint32_t line;
};

enum dumped_wait {
    WAITS_FOR_NOTHING,
    WAITS_TO_ENTER,   /* a monitor */
    WAITS_FOR_NOTIFY, /* in Object.wait */
    WAITS_PARKED,
    WAITS_FOR_CLASS /* that another thread initializes */
};

struct dumped_thread {
    struct text name;
    int64_t tid;
    size_t first_frame, frame_count; /* innermost first */
    enum dumped_wait wait;
    struct text object, class; /* what it waits for: its address and its type */
    bool is_timed;
    const struct dumped_thread *holder; /* or NULL */
};

struct thread_dump {
    ARRAY(struct dumped_thread) threads;
    ARRAY(struct dumped_frame) frames;
};

void thread_dump_read(struct thread_dump *dump, struct text text);
void thread_dump_free(struct thread_dump *dump);
