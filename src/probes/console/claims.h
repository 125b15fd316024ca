/* Output that waits in a buffer, as lists of claims that a write takes from. */
#pragma once

#include "probes/console/console.h"

enum {
    PIECE_MOST = RAW_MOST_PAYLOAD - sizeof(struct raw_output),
    JOINING_TICKS = 1 << 20, /* at most a millisecond */
};

/* Bytes in the recording that a write may yet take. */
struct claim {
    struct claim *next;
    struct raw_chunk *chunk;
    struct raw_output *record;
    uint32_t size;
    uint32_t taken; /* by an earlier write */
    uint32_t meant; /* for the write that is being made */
    bool is_listed;
};

/* False if it cannot be had, and output then falls to the call that writes it. */
bool claims_lock(const struct probe_thread *thread, struct claims *claims);
void claims_unlock(void);
void claim_recycle(struct claim *claim);
void claim_unpin(const struct claim *claim);
/* Bytes of the running call, which count for nothing until their state is set. The record is NULL
 * if it cannot be kept. */
void claim_produce(struct probe_thread *thread, struct claim *claim, const char *bytes,
                   size_t size);
/* Takes out the claim that these bytes begin with. The likeliest is the one after `*before`, where
 * the last was found. */
struct claim *claims_take(struct claims *claims, struct claim **before, const char *bytes,
                          size_t size);
void claims_put_back(struct claims *claims, struct claim *before, struct claim *claim);
