#pragma once

#include "probes/core/probe.h"
#include "probes/unwind/machine.h"

enum walk_purpose {
    WALK_FOR_OUTPUT,    /* leaves out the C library's part in the printing */
    WALK_FOR_SAMPLE,    /* does not wait for the process's lock */
    WALK_FOR_DEATH,     /* goes on to the end of a stack of any depth */
    WALK_FOR_EXTENSION, /* ends where the interpreter called out */
};

/* Other runtimes put other things in `place`. */
static inline bool is_native(const struct probe_frame *frame)
{
    return frame->place >= RAW_PAGE && frame->code; /* Ruby keeps a flag in `place` */
}

/* After probe_moment: gives the moment the frames from this position up to the innermost call, if
 * that is native, and says where that call stands. */
void walk_record(struct probe_thread *thread, struct position position, enum walk_purpose purpose);
/* Numbers the frames, innermost first. Gives how many, or 0 if the lock could not be had. */
size_t walk(struct position position, enum walk_purpose purpose,
            uint32_t numbers[RAW_SAMPLE_DEPTH]);
/* Visits the context of each signal whose handler is running, innermost first. */
void walk_signal_frames(struct position position, void (*visit)(uintptr_t frame, void *context),
                        void *context);
/* Whether the thread runs a script or managed code, and not compiled code. */
bool probe_is_in_script(const struct probe_thread *thread);
