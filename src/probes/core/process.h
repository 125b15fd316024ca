/* The probe's place in one process. Nothing in the core calls malloc, keeps a descriptor open,
 * changes errno or can be cancelled. */
#pragma once

#include "probes/abi/filter.h"
#include "probes/abi/kernel.h"

#include <signal.h>

#define PROBE_EXPORT __attribute__((visibility("default")))
#define PROBE_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* Marks a function that runs when the probe is loaded, after the core's own. */
#define PROBE_CONSTRUCTOR __attribute__((constructor(200)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct probe_process {
    struct raw_control *control; /* NULL when nothing is being recorded */
    uint32_t options, number;
    int32_t pid;
    _Atomic uint32_t round; /* the latest in which hooks were taken away; see standby.h */
    bool was_awaited;       /* by the recorder or the probe that started its program */
    char runtime[16];       /* the start of the first name that probe_runtime was given */
    const char *is_alone;   /* glibc's __libc_single_threaded, from 2.32 */
};

extern __attribute__((visibility("hidden"))) struct probe_process probe;

/* Whether the process has never had a second thread. False if the C library does not say. */
static inline bool probe_is_alone(void)
{
    return probe.is_alone && *probe.is_alone;
}

/* For a count that only this process's threads change, and no signal handler. A locked instruction
 * takes as long as the rest of recording a small thing. */
static inline void probe_add(_Atomic uint32_t *count, uint32_t more)
{
    if (probe_is_alone())
        atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more,
                              memory_order_release);
    else
        *count += more;
}

/* For a few bytes. Where GCC knows a bound for their number it copies them with `rep movs`, which
 * is slow to start. */
static inline void probe_copy(void *to, const void *from, size_t size)
{
    __asm__("" : "+r"(size));
    __builtin_memcpy(to, from, size);
}

/* Whether this process is being recorded. Safe before any constructor has run. */
bool probe_attach(void);

uint64_t probe_block_signals(void);
void probe_restore_signals(uint64_t before);

/* Between these no signal is handled, the thread is not cancelled, and whatever of the program
 * the probe calls is not traced. They nest, and errno is put back. */
struct probe_shelter {
    uint64_t signals;
    int cancel_state, saved_errno;
};

void probe_shelter(struct probe_shelter *shelter);
void probe_unshelter(const struct probe_shelter *shelter);
extern PROBE_LOCAL unsigned probe_sheltered;

/* Runs deep work in a shelter and on a stack of the probe's own, since the program's may have
 * little room left. No interpreter may be called from there. These nest too. */
void probe_aside(void (*work)(void *context), void *context);

/* The same on a given stack, for a caller that is sheltered already. */
void probe_call_on_stack(void *argument, void (*function)(void *), void *top);

/* A shelter that also holds the one lock of the process. These nest too. */
void probe_lock(struct probe_shelter *shelter);
void probe_unlock(const struct probe_shelter *shelter);
/* False if another thread has it for longer than this. */
bool probe_try_lock(struct probe_shelter *shelter, int milliseconds);

/* Zeroed memory, or NULL. What probe_keep gives is never freed. */
void *probe_map(size_t size);
void probe_unmap(void *memory, size_t size);
void *probe_keep(size_t size);
/* Maps code at just this address, which jumps to `target`. False if that cannot be done. */
bool probe_map_jump(uintptr_t address, const void *target);

/* `first` and `second` may be NULL. */
void probe_note(struct raw_note note, const char *first, const char *second);
/* Tells the user of something that is not recorded; see trace_notice. */
void probe_notice(const char *kind, const char *place);
/* Says that a runtime, such as "Python 3.12", is traced in this process. */
void probe_runtime(const char *name);

/* Gives the size of the answer, or 0 if none came. */
size_t probe_ask(enum raw_question question, const void *data, size_t size, void *answer,
                 size_t room);

/* The names of the first variables that the process began with, by which a copy of its environment
 * is known. The second may be empty, and with no environment the first is. */
extern __attribute__((visibility("hidden"))) char probe_first_variables[2][64];

/* For a runtime that can be met only as it reads a variable. Add it from a constructor. */
struct variable_watch {
    const char *name;
    void (*before_read)(void);
    struct variable_watch *next;
};

void probe_watch_variable(struct variable_watch *watch);
/* Not getenv, which a shell defines for itself. No watch hears of this. */
const char *environment_value(char *const *environment, const char *name);

/* Replaces a pointer in a loaded module's data, even where that was made read-only. */
bool probe_patch(void **slot, void *value);
/* Makes a library's function call `replacement` wherever it called `callee`; false if it cannot.
 * No other thread may be in that function. */
bool probe_redirect(const void *function, const void *callee, const void *replacement);

/* The definition that an interposed function hides, or NULL. All are looked up when the probe is
 * loaded: later, dlsym would clear the program's dlerror, or run in a signal handler. */
struct probe_next {
    const char *name;
    void *_Atomic found;
};

void *probe_next(struct probe_next *next);
/* The same for a function of the C++ library, which `caller` may have loaded privately. */
void *probe_next_for(const void *caller, const char *name);
#define NEXT_NAMED(type, symbol)                                                         \
    (__extension__({                                                                     \
        static struct probe_next next_entry                                              \
            __attribute__((used, section("probe_nexts"), aligned(16))) = {symbol, NULL}; \
        void *next_now = atomic_load_explicit(&next_entry.found, memory_order_relaxed);  \
        (type)(next_now ? next_now : probe_next(&next_entry));                           \
    }))
#define NEXT(function) NEXT_NAMED(__typeof__(&(function)), #function)
