/* An ELF file as it is once loaded: its bytes by address, its functions and its imports. */
#pragma once

#include "base/memory.h"

#include <gelf.h>
#include <stdbool.h>

struct extent {
    uint64_t start, end;
};

struct object_segment {
    struct extent extent;
    const uint8_t *bytes;
    bool is_code;
};

/* A function of another module, and the slot of the global offset table that leads to it. */
struct import {
    uint64_t slot;
    const char *symbol;
    const char *library; /* NULL unless the symbol has a version */
};

struct object {
    Elf *elf;
    ARRAY(struct object_segment) segments;
    ARRAY(struct extent) functions; /* all that the unwind table covers, in order */
    ARRAY(struct import) imports;
};

/* What cannot be read is left empty, as is all of a file for another processor. */
void object_read(struct object *object, Elf *elf);
/* Adds the functions of a file whose unwind table has no index, as a static program's may not. They
 * are not checked against each other. */
void object_read_unindexed(struct object *object);
void object_free(struct object *object);

/* `room` gets how many bytes follow in the segment. NULL if the file has none at the address. */
const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t *room);
/* The index of the first function that starts at or after an address. */
size_t object_function_from(const struct object *object, uint64_t address);
