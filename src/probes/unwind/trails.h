/* A program prints from a few places, again and again. A walk depends only on where it starts and
 * on a few words of the stack, so while those are the same its result is too. */
#pragma once

#include "probes/unwind/machine.h"

enum {
    TRAIL_WORDS = 64
};

struct trail {
    struct position start;
    uintptr_t place, instruction; /* as in a struct walk_goal */
    uintptr_t frame_slot;         /* that the frame pointer was last read from, if any */
    uintptr_t top;                /* past the highest word */
    bool needs_frame;             /* the frame pointer that it started with */
    bool is_broken;
    uint32_t module_age;
    size_t word_count, count;
    struct {
        uintptr_t address, value;
    } words[TRAIL_WORDS];
    uint32_t numbers[TRAIL_WORDS];
};

/* A trail that still holds, or else a new one with no words, for a walk to lay. NULL while another
 * thread has one. */
struct trail *trail_take(struct position start, uintptr_t place);
/* After a walk has laid it. */
void trail_keep(struct trail *trail, const uint32_t *numbers, size_t count, uintptr_t instruction);
void trail_release(void);

static inline void trail_add(struct trail *trail, uintptr_t address, uintptr_t value)
{
    if ((trail->is_broken |= trail->word_count == TRAIL_WORDS || address < trail->start.stack))
        return;
    if (trail->top < address + sizeof value)
        trail->top = address + sizeof value;
    trail->words[trail->word_count].address = address;
    trail->words[trail->word_count++].value = value;
}

/* Adds the words that machine_step relied on. */
void machine_lay_trail(const struct caller_rule *rule, const struct position *before,
                       const struct position *after, struct trail *trail);
