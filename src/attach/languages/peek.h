/* Many small reads of a process's memory, through a cache. What cannot be read is 0 or empty. */
#pragma once

#include "attach/target.h"

enum {
    PEEK_BLOCK_SIZE = 1024,
    PEEK_BLOCKS = 251 /* a prime, since the parts of a heap are aligned alike */
};

struct peek {
    struct target *target;
    struct buffer text;
    uint64_t addresses[PEEK_BLOCKS];
    char blocks[PEEK_BLOCKS][PEEK_BLOCK_SIZE];
};

/* Forgets all that was read before. */
void peek_afresh(struct peek *peek, struct target *target);
bool peek_read(struct peek *peek, uint64_t address, void *to, size_t size);
/* An unsigned number of up to eight bytes. */
uint64_t peek_number(struct peek *peek, uint64_t address, size_t size);
/* These are in `text`, until the next of them. The first gives NO_TEXT if it fails. */
struct text peek_bytes(struct peek *peek, uint64_t address, size_t size);
struct text peek_string(struct peek *peek, uint64_t address);
