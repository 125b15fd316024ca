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
    STAMP_MASK = (1 << STAMP_BITS) - 1,
    /* A stamp that is advanced keeps its low bits for the thread that watches the object. */
    WATCHER_BITS = 8,
};

/* Gives the object a number if it has none. */
struct identity identity_of(uintptr_t address);
/* Does not. */
struct identity identity_known(uintptr_t address);
/* For what has moved here from another address. */
void identity_give(uintptr_t address, uint64_t number);
/* These two give the identity as it was before. */
struct identity identity_stamp(uintptr_t address, uint32_t stamp);
struct identity identity_advance(uintptr_t address);
/* A thread begins to watch the object, goes on after a call, and ends. Only the first gives it a
 * number. */
struct identity identity_watch(uintptr_t address, uint32_t thread);
struct identity identity_resume(uintptr_t address, uint32_t thread);
struct identity identity_unwatch(uintptr_t address, uint32_t thread);
/* Whether, by what the last gave, threads have watched the object at the same time. */
bool identity_is_raced(struct identity identity, uint32_t thread);

static inline bool identity_has_advanced(struct identity before, struct identity now)
{
    return (before.stamp ^ now.stamp) >> WATCHER_BITS;
}

void identity_forget(uintptr_t address);
/* For when objects have been moved. */
void identities_forget_all(void);
