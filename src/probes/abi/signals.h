/* What is said of a signal, by the probe and by the watcher of static programs alike. */
#pragma once

#include "probes/abi/system_record.h"

#include <signal.h>

enum {
    SIGNAL_FIRST_REAL_TIME = 32,
    SIGNAL_LAST = 64,
    SIGNAL_MOST_FRAMES = 1 << 20, /* that are walked: twice what 8 MB of stack can hold */
};

struct signal_facts {
    int number, code;
    int32_t sender;    /* or the child that it tells of; 0 if there is none */
    uintptr_t address; /* of a fault; or the number of a forbidden system call */
    uintptr_t instruction, stack;
};

static inline uint64_t signal_bit(int number)
{
    return number >= 1 && number <= SIGNAL_LAST ? UINT64_C(1) << (number - 1) : 0;
}

bool signal_is_ignored_by_default(int number);
/* Whether its default action ends the process. */
bool signal_is_fatal(int number);
/* Whether it is one by which a program's own fault ends it. */
bool signal_is_crash(int number);

struct signal_facts signal_facts_of(const siginfo_t *information, uintptr_t instruction,
                                    uintptr_t stack);
/* Whether control went to an address where there is no code. */
bool signal_is_bad_call(const struct signal_facts *facts);

/* A profiler's timer, as in a program built with -pg, tells nothing of the program. */
static inline bool signal_is_tick(int number)
{
    return number == SIGPROF || number == SIGVTALRM;
}

/* Lets through a burst of one signal, and then one a second. All zero to begin with. */
struct signal_limit {
    uint64_t busy_until; /* in seconds */
    uint32_t skipped;
};

#define SIGNAL_LIMIT_NOTICE "processes whose signals came too often for each to be recorded"

bool signal_is_admitted(struct signal_limit *limit, const struct raw_control *control);

#define SIGNAL_FROM_ITSELF "from the process itself"

struct signal_event {
    struct system_event event; /* points into the rest */
    char name[SYSTEM_WORD_MOST], detail[160];
};

/* For a signal that came to the process `pid`. Without a limit that admitted it, it is fatal. */
void signal_event_make(struct signal_event *made, const struct raw_control *control,
                       struct signal_facts facts, int32_t pid, struct signal_limit *limit);

/* Of a stack that has overflowed, both ends are wanted. This takes frames out of the middle of a
 * full list, puts `marker` in their place, and gives the new count. */
#define SIGNAL_LEFT_OUT "[frames left out]"
size_t signal_shorten_stack(uint32_t *numbers, size_t count, uint32_t marker);
