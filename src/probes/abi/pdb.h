/* Files and lines from the bytes of a portable PDB, which may be anything. */
#pragma once

#include "probes/abi/blob.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    PDB_ID_SIZE = 16
};

struct pdb {
    const uint8_t *id; /* its assembly holds the same bytes */
    uint32_t document_count, method_count;
    struct blob rows, blobs;
    uint32_t blob_size, document_size; /* of an index into each */
    uint32_t document_row_size;
};

/* The file must outlive `pdb`. False if it is no portable PDB. */
bool pdb_open(struct pdb *pdb, struct blob file);
/* The line of the statement that holds an offset in a method's IL, or 0. At offset 0 it is where
 * the method begins. `method` is its token, and documents count from 0. */
uint32_t pdb_line(const struct pdb *pdb, uint32_t method, uint32_t offset, uint32_t *document);
/* False if the path does not fit. */
bool pdb_document(const struct pdb *pdb, uint32_t document, char *path, size_t room);
