/* Changing loaded code. No other thread may be running it. */
#pragma once

#include "probes/core/process.h"

struct code_range {
    const uint8_t *low, *high;
};

/* The segment of loaded code that an address is in; empty if there is none. */
struct code_range code_around(const void *address);

/* Executable memory within a jump's reach of all the range, for redirection_write to fill. It is
 * whole pages, which probe_unmap frees. NULL if there is none. */
uint8_t *code_space_near(struct code_range range, size_t size);

struct redirection {
    struct probe_shelter shelter;
    int memory;
    bool has_failed, shows_own_memory;
};

void redirection_begin(struct redirection *redirection);
bool redirection_write(struct redirection *redirection, const uint8_t *place, const void *bytes,
                       size_t size);
/* Puts a call of `target` in place of `size` bytes of code, from 5 to 8. */
void redirection_put(struct redirection *redirection, const uint8_t *place, size_t size,
                     const void *target);
/* Gives each call in the range the target that `replace` has for its callee, unless that is NULL.
 * The callee may be no address at all. Gives the number of calls that were to change. */
size_t redirection_scan(struct redirection *redirection, struct code_range range,
                        const void *(*replace)(const uint8_t *callee, const void *context),
                        const void *context);
/* Whether every change was made. */
bool redirection_end(struct redirection *redirection);
