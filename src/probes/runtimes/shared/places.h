/* Stacks of a language whose calls are not traced, as its runtime gives them. */
#pragma once

#include "probes/core/probe.h"

enum {
    PLACES_MOST = 256 /* on one stack */
};

/* Where a frame stands. */
struct place {
    const char *function, *file; /* the second may be empty */
    uint32_t first_line, line;   /* 0 if not known */
};

/* Tells the recorder of a place, unless that has been done. 0 once numbers have run out. */
uint32_t place_number(const struct place *place);
/* After probe_moment: gives the moment these places, innermost first. A stack that was cut short
 * is marked so. False if there are none. */
bool places_record(struct probe_thread *thread, const uint32_t *numbers, size_t count, bool is_cut);
