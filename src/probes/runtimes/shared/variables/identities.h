/* Numbers for objects, which are never given twice. Addresses would not do, since a new object
 * often takes that of one which has just died. So a runtime says when an object dies, and the table
 * holds no reference to any. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct identity {
    uint64_t number; /* 0 for none */
    uint32_t stamp;  /* the caller's, of STAMP_BITS; it begins as 0 */
    bool is_new;
};

enum {
    STAMP_BITS = 24,
    STAMP_MASK = (1 << STAMP_BITS) - 1
};

/* Gives the object a number if it has none. */
struct identity identity_of(uintptr_t address);
/* Does not. */
struct identity identity_known(uintptr_t address);
/* These two give the identity as it was before. */
struct identity identity_stamp(uintptr_t address, uint32_t stamp);
struct identity identity_advance(uintptr_t address);

void identity_forget(uintptr_t address);
/* For when objects have been moved. */
void identities_forget_all(void);
