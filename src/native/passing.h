/* Where a function's arguments are as it starts, and its result as it returns. */
#pragma once

#include "native/debug.h"
#include "native/types.h"
#include "probes/abi/plan.h"

enum {
    PLACE_PIECES = 8
};

/* With no pieces, the value is nowhere. */
struct place {
    size_t count;
    struct piece {
        size_t offset, size; /* in the value */
        enum step_source source;
        int64_t at;
    } pieces[PLACE_PIECES];
    bool is_indirect; /* the pieces are those of a pointer to it */
};

/* What earlier arguments have used up. All zero is nothing. */
struct passing {
    size_t integers, vectors, stack;
    bool is_lost; /* there was a type of unknown size */
    bool is_rust; /* by the convention of that language */
};

/* By the calling convention. The result comes first, and then each argument in turn. */
struct place passing_result(struct passing *passing, const struct type *type, bool is_nontrivial);
struct place passing_argument(struct passing *passing, const struct type *type, bool is_nontrivial);

/* Where the next argument that fits a register is saved; with no `passing`, such a result. */
int64_t passing_scalar(struct passing *passing, bool is_floating);

/* By a DWARF location that holds at the first instruction. `frame_base` is the one operation of the
 * function's, or 0. */
struct place passing_located(const Dwarf_Op *operations, size_t count, size_t size,
                             uint8_t frame_base);
/* Whether a location that counts from the stack pointer, and so does not hold until the function
 * has made its frame, is halfway between two multiples of 16. */
bool passing_is_unaligned(struct debug_function *debug, const Dwarf_Op *location,
                          uint8_t frame_base);
