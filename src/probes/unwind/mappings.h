/* The kernel's list of what the process has mapped. */
#pragma once

#include "probes/core/process.h"

struct mapping {
    uintptr_t start, end, offset;
    unsigned long inode;
    bool is_readable, is_code;
    const char *path; /* the last one lasts until the next visit */
};

/* In order of address, until `visit` gives false. Call it with the process's lock. */
void mappings_visit(bool (*visit)(struct mapping mapping, void *context), void *context);
