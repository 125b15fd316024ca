/* How `perf script` spells a sample. */
#pragma once

#include "base/text.h"

/* COMMAND PID/TID [CPU] TIME: PERIOD EVENT: REST; -F can leave out any of them. */
struct heading {
    struct text command, pid, tid, cpu, event;
    struct text rest; /* with the blanks before it */
    bool has_time;
    struct text stamp; /* the time as it is written */
    int64_t time, period;
};

bool perf_parse_heading(struct text line, bool needs_time, struct heading *heading);
/* Without the fields that follow a frame, or that follow a stack on a line of their own. */
struct text perf_without_last_fields(struct text text);
/* The frame in the rest of a heading, where a sample with no stack has it. */
struct text perf_own_frame(struct text rest);
/* "11ac main+0x33 (/opt/My App (x64)/app)" */
bool perf_parse_frame(struct text line, struct text *symbol, struct text *module);
/* Whether the text starts with an address that is padded as perf does it. */
bool perf_starts_with_address(struct text text);
