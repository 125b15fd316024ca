/* An assembly that a process has loaded, and its portable PDB. */
#pragma once

#include "attach/snapshot.h"
#include "probes/abi/pdb.h"

struct assembly {
    char *path; /* as the process sees it */
    uint8_t pdb_id[PDB_ID_SIZE];

    bool was_opened;
    struct buffer file;
    struct pdb pdb; /* all zero if it has none */
};

/* Sets a frame's module, and what the PDB says of a method. `il_offset` may be -1. */
void assembly_locate(struct assembly *assembly, struct target *target, uint32_t token,
                     int64_t il_offset, struct snapshot_frame *frame);
void assembly_close(struct assembly *assembly);
