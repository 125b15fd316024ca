/* How to find the caller of the function at an instruction, from a module's tables. */
#pragma once

#include "attach/image.h"
#include "attach/machine.h"

/* A register plus an offset, unless it has an expression. */
struct location {
    const Dwarf_Op *operations;
    uint16_t count;
    uint8_t base; /* REGISTER_COUNT for the frame's canonical address */
    uint8_t restores;
    bool is_value; /* and not where the value is kept */
    int64_t offset;
};

enum rule_kind {
    RULE_IS_MISSING,
    RULE_IS_PLAIN,
    RULE_IS_SIGNAL, /* the caller was interrupted, and made no call */
    RULE_IS_OUTERMOST,
};

struct unwind_rule {
    enum rule_kind kind;
    uint64_t start; /* of the function, or 0 */
    struct location frame;
    size_t count;
    struct location saved[];
};

/* It lasts as long as the image. */
const struct unwind_rule *rule_at(struct image *image, uint64_t address);
