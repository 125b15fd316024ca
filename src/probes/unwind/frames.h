/* Call frame information (.eh_frame), as far as finding a caller needs it. */
#pragma once

#include "probes/unwind/modules.h"

enum column_rule {
    COLUMN_SAME,
    COLUMN_UNDEFINED,
    COLUMN_OFFSET,     /* saved at an offset from the frame's address */
    COLUMN_EXPRESSION, /* saved where an expression says */
    COLUMN_OTHER,
};

struct column {
    enum column_rule rule;
    int64_t offset;
    const uint8_t *expression; /* its size, then its operations */
};

/* What holds at one instruction. */
struct frame_row {
    uint64_t base_register; /* with `base_offset`, the frame's address */
    int64_t base_offset;
    const uint8_t *base_expression; /* replaces both, unless it is NULL */
    struct column frame_pointer, return_address;
    bool is_signal;
};

struct frame_entry {
    uintptr_t start, end; /* of its function */
    const uint8_t *record;
};

size_t frames_count(const struct module *module);
bool frames_entry(const struct module *module, size_t number, struct frame_entry *entry);
/* The entry that covers an address. */
bool frames_find(const struct module *module, uintptr_t address, struct frame_entry *entry);
/* `frame_pointer` is that register's number in DWARF. */
bool frames_row(const struct module *module, const struct frame_entry *entry, uintptr_t address,
                uint64_t frame_pointer, struct frame_row *row);

int64_t frames_signed_number(const uint8_t *bytes);
