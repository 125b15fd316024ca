/* Go's own table of functions, files and lines, which stripping leaves in place since the runtime
 * needs it. This reads the formats of Go 1.18 and later, for 64-bit little-endian processors. */
#pragma once

#include <libelf.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GO_INLINING_MOST = 32
};

/* Its strings last as long as the file is open. */
struct go_frame {
    const char *name;
    const char *file;    /* NULL for code that the compiler made up */
    uint32_t first_line; /* of the function, or 0 */
    uint32_t line;       /* where it stands */
};

/* NULL if the file has none. `bias` is added to the file's addresses. */
struct go_table *go_table_open(Elf *file, uint64_t bias);
void go_table_close(struct go_table *table);

/* The function at an instruction, and then each that was inlined there. Gives how many: 0 if the
 * table is NULL or the instruction is not Go's. */
size_t go_frames(const struct go_table *table, uint64_t address,
                 struct go_frame frames[GO_INLINING_MOST]);
/* How far the stack pointer has moved since the function's entry, or -1. */
int64_t go_frame_size(const struct go_table *table, uint64_t address);
