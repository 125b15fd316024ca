/* In a pause a process may take its hooks away, and then runs no code of the probe's that could
 * notice `resume`. A signal or a thread would show in the program. So the process lists bytes of
 * its own memory that bring the hooks back, and the recorder writes them through /proc. It sleeps
 * only once the recorder has shown that it can.
 *
 * Each pause that allows this is a round, and `standby.round` is odd for as long as it lasts. */
#pragma once

#include "probes/abi/raw.h"

#include <string.h>

enum {
    POKES_MOST = 1 << 15
};

/* One byte, so that no thread can see half of it. It is written only if the `size` bytes around
 * it are as expected, since their module may have been unloaded. */
struct poke {
    const uint8_t *address;
    uint64_t expected;
    uint8_t size, index, value;
    void (*make)(const struct poke *poke); /* how the process does so itself */
};

struct pokes {
    uint32_t process;
    _Atomic uint32_t count;
    struct poke list[POKES_MOST];
};

/* RAW_ASK_STANDBY. Any answer means yes. The addresses are the process's. */
struct standby_question {
    int32_t pid;
    uint32_t process, round;
    const struct pokes *pokes;
    const void *code;                  /* a byte to try a write on */
    const _Atomic uint64_t *challenge; /* see struct raw_standby */
};

static inline bool poke_fits(const struct poke *poke, uint64_t found)
{
    return poke->size <= sizeof found && !memcmp(&found, &poke->expected, poke->size);
}

static inline bool standby_is_on(const struct raw_control *control)
{
    return control->standby.round & 1;
}
