/* Waiting on a word that several processes map. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Returns when the word may no longer hold `value`, or after `ms`, which is under a second. */
static inline long futex_wait(_Atomic uint32_t *word, uint32_t value, long ms)
{
    struct timespec limit = {.tv_nsec = ms * 1000000};
    return syscall(SYS_futex, word, FUTEX_WAIT, value, &limit, NULL, 0);
}

static inline void futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
