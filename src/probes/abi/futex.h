/* A lock in one word, which several processes may map. */
#pragma once

#include "probes/abi/kernel.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    FUTEX_FREE,
    FUTEX_HELD,
    FUTEX_AWAITED
};

/* Gives up if nobody lets go of it for `ms`. */
static inline bool futex_lock(_Atomic uint32_t *lock, long ms)
{
    if (!atomic_compare_exchange_strong(lock, &(uint32_t){FUTEX_FREE}, FUTEX_HELD))
        while (atomic_exchange(lock, FUTEX_AWAITED))
            if (!kernel_wait(lock, FUTEX_AWAITED, ms))
                return false;
    return true;
}

static inline void futex_unlock(_Atomic uint32_t *lock)
{
    if (atomic_exchange(lock, FUTEX_FREE) == FUTEX_AWAITED)
        KERNEL(futex, lock, FUTEX_WAKE, 1);
}
