/* What a runtime uses to record calls. Each of its hooks has this shape:
 *
 *     struct probe_thread *thread = probe_begin();
 *     if (!thread)
 *         return;
 *     if (probe_wants_arguments(thread, function))
 *         probe_argument(thread, "count", &spelling);
 *     probe_enter(thread, function, key);
 *     probe_end(thread);
 *
 * Every call is entered and left, hidden or not. The core decides what is written. */
#pragma once

#include "probes/core/process.h"

enum frame_state {
    FRAME_SHOWN = 1,
    FRAME_RECORDED = 2,  /* its enter was written */
    FRAME_INHERITED = 4, /* from the parent process */
    FRAME_SECRET = 8,    /* its result is a secret */
    FRAME_WITHHELD = 16, /* its result is masked, though it may be harmless */
    FRAME_IN_SPAN = 32,  /* the runtime's: a step of the async span at `site` */
    FRAME_REQUEST = 64,  /* the root of a run, by a rule with "when" */
    FRAME_CHOSEN = 128,  /* the root of a run that RULE_ONLY_RUNS names */
};

struct probe_frame {
    uintptr_t key;         /* the runtime's: finds the frame again at its leave */
    uintptr_t place, site; /* the runtime's too */
    uintptr_t code; /* the runtime's, for positions: in a native call, its function's start */
    uintptr_t room; /* where a native call is to put its result, if that is in memory */
    probe_function function;
    uint32_t state;
    uint32_t from; /* the position of the nearest shown caller; see raw_at_line */
    struct raw_node *node;
    struct raw_call_line line;      /* with no timeline */
    int64_t readings[RAW_MEASURES]; /* of the thread's counters, at its enter */
};

/* What a runtime remembers of the variables of a stack's frames; see probe_shadow_room. */
struct probe_shadows {
    char *bytes;
    size_t size, used, top;
};

/* frames[0] is not a call. All zero is a stack that has not run yet. */
struct probe_stack {
    struct probe_frame *frames, *top, *last;
    uint32_t fiber;
    uint32_t round, cut_depth; /* see standby.h */
    struct probe_shadows shadows;
};

/* Reasons why an event needs more than one word. */
enum detour {
    DETOUR_TOTALS = 1,
    DETOUR_COUNTERS = 2,
    DETOUR_COST = 4,
    DETOUR_BEHIND = 8, /* some shown frame is not recorded */
};

/* What probe_name_run made of the call that is about to be entered. */
struct next_run {
    uint64_t key;
    probe_function named_after; /* if it has no name, and this is not the function entered */
    bool is_request, is_unnamed;
    char name[512];
};

enum {
    RECENT_VALUES = 64,
    PROBE_SENDINGS_SIZE = RAW_PAGE,
    PROBE_DRAFT_SIZE = 4 * RAW_PAGE,
};

struct recent_values {
    struct raw_chunk *chunks[2]; /* pinned, the newer first */
    size_t count;
    struct {
        char *text;
        size_t size;
    } values[RECENT_VALUES];
};

struct probe_thread {
    uint32_t *at, *end; /* room in `chunk` */
    uint64_t time;
    uintptr_t busy; /* the stack address of the hook that is using this */
    const _Atomic uint32_t *state;
    unsigned detours;
    uint64_t charged_since;
    struct probe_stack stack;

    struct raw_chunk *chunk, *scratch; /* the second takes events that cannot be kept */
    uint32_t number, chunk_count;
    int32_t tid;
    uint64_t cost, cpu_time_at;
    int64_t counters[RAW_MEASURES];
    unsigned counted, changed; /* 1 << measure */
    bool is_rehearsal, is_interruption, is_named, secret_argument;
    bool has_moved_on;     /* since the moment that is being recorded, so its position is lost */
    bool awaits_enter;     /* arguments have been written */
    bool has_arguments;    /* the same, whole, until a runtime clears it; see changes.h */
    bool withholds_result; /* of the next call that is entered; set it with the arguments */
    struct probe_thread *interruption; /* for a signal handler that finds this one busy */
    bool wants_text;
    struct probe_texts *texts;
    struct probe_tree *tree;
    struct probe_line_counters *line_counters;
    unsigned farewells;
    struct recent_values recent;
    struct next_run next_run;
    /* Room that the program's stack may not have. */
    uint32_t *seen; /* for the numbers of a stack */
    void *sendings; /* see console/output.c */
    void *draft;    /* see system/events.c */
};

extern PROBE_LOCAL struct probe_thread *probe_current;

/* The kernel zeroes this page in a child, however that was forked. */
extern __attribute__((visibility("hidden"))) struct probe_unforked {
    _Alignas(RAW_PAGE) bool is_plain; /* announced, and each task has its own storage */
    bool is_announced;
    _Atomic uint32_t lock;
    char *block; /* for probe_keep */
    size_t block_left;
} probe_unforked;

/* Functions */

/* Judges a function by the rules and tells the recorder its name. Once for each is enough. */
probe_function probe_define(const struct function_facts *facts);
/* Another name for calls that the rules treat as they do `model`, such as a generic's instance. */
probe_function probe_define_like(probe_function model, const struct function_facts *facts);

/* A table from addresses, or any words but 0, to functions or pointers. It is read without a lock.
 */
struct probe_table {
    struct probe_slots *_Atomic slots;
};

struct probe_slots {
    size_t mask, count;
    struct {
        _Atomic uintptr_t key;
        _Atomic uintptr_t value;
    } slot[];
};

static inline size_t probe_table_home(uintptr_t key)
{
    return (size_t)((uint64_t)key * 0x9e3779b97f4a7c15U >> 36);
}

/* 0 if it is absent. */
static inline uintptr_t probe_table_get(struct probe_table *table, uintptr_t key)
{
    struct probe_slots *slots = table->slots;
    if (UNLIKELY(!slots))
        return 0;
    for (size_t i = probe_table_home(key);; i++) {
        uintptr_t found = slots->slot[i & slots->mask].key;
        if (LIKELY(found == key))
            return slots->slot[i & slots->mask].value;
        if (!found)
            return 0;
    }
}

/* Adds text, which may be NULL, to a hash. It is never 0, so it can be a key. */
static inline uint64_t probe_hash(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash * 62 | 1;
}

void probe_table_put(struct probe_table *table, uintptr_t key, uintptr_t value);
/* Forgets the keys from `low` up to `high`. */
void probe_table_forget(struct probe_table *table, uintptr_t low, uintptr_t high);

/* Threads */

struct probe_thread *probe_begin_slowly(uintptr_t place);

/* The calling thread, or NULL if nothing should be recorded. */
static inline __attribute__((always_inline)) struct probe_thread *probe_begin(void)
{
    struct probe_thread *thread = probe_current;
    uintptr_t place = (uintptr_t)__builtin_frame_address(0);
    if (UNLIKELY(!thread || thread->busy || !probe_unforked.is_plain))
        return probe_begin_slowly(place);
    thread->busy = place;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

void probe_discharge(struct probe_thread *thread);

static inline void probe_end(struct probe_thread *thread)
{
    if (UNLIKELY(thread->charged_since))
        probe_discharge(thread);
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = 0;
}

/* Whether the frame at the stack address `other` is a caller of the one at `place`, or was
 * interrupted by it. A signal handler's own stack may lie anywhere. */
bool probe_is_above(uintptr_t other, uintptr_t place);

void probe_name_thread(struct probe_thread *thread, const char *name);
/* Outside probe_begin: what the calling thread does from here is shown as another thread. */
void probe_finish_thread(void);

/* Puts the running stack away in `from`, and goes on with `to`, which is then stale. Each fiber is
 * shown as a thread of its own. */
void probe_switch(struct probe_thread *thread, struct probe_stack *from,
                  const struct probe_stack *to);
/* Ends the running fiber, and goes on with `to`. */
void probe_finish_fiber(struct probe_thread *thread, const struct probe_stack *to);

/* Time */

enum {
    PROBE_LEAST_STEP = 8 /* in ticks, enough to differ in nanoseconds */
};

static inline uint64_t probe_fine_time(void)
{
    /* Each reading moves the coarse clock on a little, so that events keep their order. */
    if (UNLIKELY(probe.options & RAW_OPTION_NO_CLOCK))
        return atomic_fetch_add(&probe.control->coarse_time, PROBE_LEAST_STEP) + PROBE_LEAST_STEP;
    return raw_fine_time(probe.options);
}

static inline uint64_t probe_time(void)
{
    if (probe.options & RAW_OPTION_COARSE)
        return atomic_load_explicit(&probe.control->coarse_time, memory_order_relaxed);
    return probe_fine_time();
}

/* Compensation takes off the time from now to the thread's next enter, leave or probe_end. */
void probe_charge(struct probe_thread *thread);

/* Compensation takes off these ticks. */
static inline void probe_spent(struct probe_thread *thread, uint64_t ticks)
{
    thread->cost += ticks;
    thread->detours |= DETOUR_COST;
}

/* Measures what a call costs. Both make `calls` calls of an empty function, the first through the
 * runtime's hooks, which record nothing meanwhile. Gives the ticks in 256 calls. */
uint64_t probe_calibrate(void (*traced)(int calls), void (*untraced)(int calls));
/* The same measure, for a caller that has another use for it. */
uint64_t probe_measure(void (*traced)(int calls), void (*untraced)(int calls));
/* After probe_calibrate, with a `traced` that also makes so many charges, or hits so many
 * statements, in each call: measures what each costs beyond what is timed as it happens. */
void probe_calibrate_charges(void (*traced)(int calls), void (*untraced)(int calls), unsigned each);
void probe_calibrate_hits(void (*traced)(int calls), void (*untraced)(int calls), unsigned each);
/* What to call the empty function. */
#define FUNCTION_REHEARSED (FUNCTION_KNOWN | FUNCTION_TRACED | 1 << FUNCTION_SHIFT)

/* Sets the reading of a counter, such as MEASURE_ALLOCATIONS. Each call gets the difference
 * between its leave and its enter. */
static inline void probe_count(struct probe_thread *thread, enum measure measure, int64_t value)
{
    if (thread->counters[measure] == value && thread->counted & 1U << measure)
        return;
    thread->counters[measure] = value;
    thread->counted |= 1U << measure;
    thread->changed |= 1U << measure;
    thread->detours |= DETOUR_COUNTERS;
}

/* Calls */

static inline bool probe_shows(const struct probe_thread *thread, probe_function function)
{
    return function & FUNCTION_TRACED ||
           (function & FUNCTION_LIBRARY && thread->stack.top->function & FUNCTION_LEADS);
}

static inline unsigned probe_state(const struct probe_thread *thread)
{
    return atomic_load_explicit(thread->state, memory_order_relaxed);
}

void probe_grow_stack(struct probe_thread *thread);
void probe_enter_slowly(struct probe_thread *thread, struct probe_frame *frame);
void probe_enter_at(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void probe_leave_slowly(struct probe_thread *thread, struct probe_frame *frame);
void probe_leave_at(struct probe_thread *thread, uint64_t now);

/* A signal handler may jump out at any point. So a word is stored before `at` passes it, an enter
 * is written before its frame is pushed, and a frame is popped before its leave is written: the log
 * never has fewer open calls than the stack. See thread_recover. */
static inline __attribute__((always_inline)) void probe_put_word(struct probe_thread *thread,
                                                                 uint32_t word)
{
    uint32_t *at = thread->at;
    *at = word;
    atomic_signal_fence(memory_order_seq_cst);
    thread->at = at + 1;
}

static inline __attribute__((always_inline)) void probe_pop(struct probe_thread *thread,
                                                            struct probe_frame *frame)
{
    thread->stack.top = frame - 1;
    atomic_signal_fence(memory_order_seq_cst);
}

/* For a shown call with no detours. False, with nothing done, if it needs more than a word. */
static inline __attribute__((always_inline)) bool
probe_put_enter(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    uint64_t delta = now - thread->time;
    uint32_t number = frame->function >> FUNCTION_SHIFT;
    if (UNLIKELY(delta >= 1 << 14 || number >= 1 << 16 ||
                 (uintptr_t)thread->at + 4 >= (uintptr_t)thread->end))
        return false;
    if (frame->from)
        probe_put_word(thread, frame->from << 2 | WORD_FROM);
    probe_put_word(thread, (uint32_t)delta << 18 | number << 2 | WORD_ENTER);
    frame->readings[MEASURE_WALL] = (int64_t)(thread->time = now);
    frame->state = FRAME_SHOWN | FRAME_RECORDED;
    return true;
}

/* The same for leaving the innermost call. */
static inline __attribute__((always_inline)) bool probe_put_leave(struct probe_thread *thread,
                                                                  uint64_t now)
{
    uint64_t delta = now - thread->time;
    if (UNLIKELY(delta >= 1 << 30 || thread->at >= thread->end))
        return false;
    probe_pop(thread, thread->stack.top);
    probe_put_word(thread, (uint32_t)delta << 2 | WORD_LEAVE);
    thread->time = now;
    return true;
}

/* The frame above the innermost, for which there must be room. */
static inline __attribute__((always_inline)) struct probe_frame *
probe_next_frame(struct probe_thread *thread, probe_function function, uintptr_t key,
                 uintptr_t place, uint32_t from)
{
    struct probe_frame *frame = thread->stack.top + 1;
    frame->from = frame[-1].state ? from : frame[-1].from;
    frame->key = key;
    frame->place = place;
    frame->function = function;
    return frame;
}

/* `place` is the stack pointer of a native call, or 0. `from` is the position of the innermost
 * call, or 0; it is used only if that is shown. */
static inline __attribute__((always_inline)) struct probe_frame *
probe_enter_from(struct probe_thread *thread, probe_function function, uintptr_t key,
                 uintptr_t place, uint32_t from)
{
    if (UNLIKELY(thread->stack.top == thread->stack.last))
        probe_grow_stack(thread);
    bool shown = probe_shows(thread, function);
    struct probe_frame *frame = probe_next_frame(thread, function, key, place, from);
    frame->state = shown ? FRAME_SHOWN : 0;
    if (UNLIKELY(function & (FUNCTION_STARTS | FUNCTION_RUNS)) ||
        (shown && (thread->detours | probe_state(thread)))) {
        probe_enter_slowly(thread, frame);
    } else if (shown) {
        uint64_t now = probe_time();
        if (UNLIKELY(!probe_put_enter(thread, frame, now)))
            probe_enter_at(thread, frame, now);
    }
    atomic_signal_fence(memory_order_seq_cst);
    return thread->stack.top = frame;
}

static inline __attribute__((always_inline)) struct probe_frame *
probe_enter_placed(struct probe_thread *thread, probe_function function, uintptr_t key,
                   uintptr_t place)
{
    return probe_enter_from(thread, function, key, place, 0);
}

static inline __attribute__((always_inline)) struct probe_frame *
probe_enter(struct probe_thread *thread, probe_function function, uintptr_t key)
{
    return probe_enter_placed(thread, function, key, 0);
}

/* Leaves the innermost call, which must exist. */
static inline __attribute__((always_inline)) void probe_leave(struct probe_thread *thread)
{
    struct probe_frame *frame = thread->stack.top;
    if (!frame->state) {
        probe_pop(thread, frame);
    } else if (thread->detours | probe_state(thread)) {
        probe_leave_slowly(thread, frame);
    } else {
        uint64_t now = probe_time();
        if (UNLIKELY(!probe_put_leave(thread, now)))
            probe_leave_at(thread, now);
    }
}

static inline size_t probe_depth(const struct probe_thread *thread)
{
    return (size_t)(thread->stack.top - thread->stack.frames);
}

bool probe_unwind_slowly(struct probe_thread *thread, uintptr_t key);

/* Makes the call with this key, which is not 0, the innermost; any above it are left unfinished.
 * False if there is none, as for a call that began before tracing did. */
static inline bool probe_unwind(struct probe_thread *thread, uintptr_t key)
{
    return LIKELY(thread->stack.top->key == key) || probe_unwind_slowly(thread, key);
}

/* Leaves the innermost call as unfinished. */
void probe_abandon(struct probe_thread *thread);
/* Whether the innermost call is on the timeline, so that it is worth saying how it ended. */
bool probe_is_kept(struct probe_thread *thread);
/* Before probe_leave: the call ends by an exception. The text is "Type: message", or empty. */
void probe_threw(struct probe_thread *thread, const char *text, size_t size);

/* Positions */

/* After probe_moment, or before probe_leave: where the innermost call stands, or 0. */
void probe_stand(struct probe_thread *thread, uint32_t at);

/* A runtime's way to find that out at any moment, even in a signal handler. It is asked only about
 * a shown call, and gives 0 for one that is not its own. Add it from a constructor. */
struct locator {
    uint32_t (*locate)(const struct probe_thread *thread);
    struct locator *next;
};

void locator_add(struct locator *locator);
/* What they say. */
uint32_t probe_position(const struct probe_thread *thread);

static inline void probe_locate(struct probe_thread *thread)
{
    probe_stand(thread, probe_position(thread));
}

/* Other events */

/* Whether events go to the timeline now. */
bool timeline_is_on(const struct probe_thread *thread);

/* Takes the arguments given before it. */
void probe_instant(struct probe_thread *thread, const char *name);
/* A sampled stack, innermost first, of the thread that `sample` names. */
void probe_sample(struct probe_thread *thread, const struct raw_sample *sample,
                  const uint32_t *numbers, size_t depth);
/* A span outside any stack; see trace_async_enter. They take arguments and results as calls do. */
void probe_async_enter(struct probe_thread *thread, uint64_t key, probe_function function);
void probe_async_leave(struct probe_thread *thread, uint64_t key, probe_function function);

/* For a new kind of record: list it in raw.h, and read it in formats/recording/replay.c. */

/* Brings the thread's time and stack up to now, for a record that is a moment. */
void probe_moment(struct probe_thread *thread);
/* Room for a payload of at most RAW_MOST_PAYLOAD bytes; probe_commit then makes it a record. */
void *probe_reserve(struct probe_thread *thread, size_t size);
void probe_commit(struct probe_thread *thread, enum raw_record type, size_t size);
void probe_record(struct probe_thread *thread, enum raw_record type, const void *payload,
                  size_t size);
