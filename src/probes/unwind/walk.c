/* Walks a stack. What is learned of each instruction is kept, so a frame costs one lookup. */
#include "probes/unwind/walk.h"

#include "probes/abi/signals.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/shared.h"
#include "probes/unwind/stubs.h"
#include "probes/unwind/trails.h"
#include "probes/unwind/trampolines.h"
#include "probes/unwind/unwind.h"

enum {
    OUTPUT_PATIENCE_MS = 1000,
    INTERPRETER_FRAMES_MOST = 12,
    RECENT_WALKS = 4,
    STEPS_MOST = 2 * RAW_SAMPLE_DEPTH,
};

struct site {
    struct caller_rule rule;
    uint32_t number; /* 0 for a frame that is not shown */
    bool is_runtime, is_code, is_generated, is_interpreter, is_probe, is_clock;
    bool runs_scripts; /* so the frames from here outwards are those of the script */
};

extern const char _PyEval_EvalFrameDefault[] __attribute__((weak));
extern const char rb_vm_exec[] __attribute__((weak));

atomic_bool unwind_above_calls;
bool (*_Atomic unwind_language)(struct probe_thread *);
static struct probe_table sites;
static _Atomic uint32_t unknown_callers;

static uint32_t number_frame(const char *path, struct raw_note note)
{
    note.kind = NOTE_FRAME;
    if ((note.id = ++probe.control->functions) >= FUNCTION_LIMIT)
        return 0;
    probe_note(note, path, NULL);
    return note.id;
}

static void describe(struct site *site, struct module *module, uintptr_t address)
{
    struct frame_entry entry;
    bool is_covered = frames_find(module, address, &entry);
    *site = (struct site){.is_runtime = module->is_runtime,
                          .is_code = true,
                          .is_interpreter = module->is_interpreter,
                          .is_probe = module->is_probe,
                          .is_clock = !strcmp(module->file.path, "[vdso]")};
    if (is_covered) {
        site->rule = machine_rule(module, &entry, address);
        site->is_clock |= entry.start == (uintptr_t)clock_gettime;
        site->runs_scripts = entry.start == (uintptr_t)_PyEval_EvalFrameDefault ||
                             entry.start == (uintptr_t)rb_vm_exec;
    }
    if (module->is_probe || machine_is_signal_frame(&site->rule))
        return;
    uint64_t key = shared_key(module->key, address - module->bias);
    if (module->key && (site->number = shared_get(key)))
        return;
    uintptr_t into = is_covered ? address - entry.start : 0;
    site->number = number_frame(module->file.path, (struct raw_note){.extra = (uint32_t)into,
                                                                     .a = address - module->bias,
                                                                     .b = module->file.mtime});
    if (module->key && site->number)
        shared_put(key, site->number);
}

static const struct site *learn(uintptr_t address)
{
    static const struct site nowhere;
    struct module *module = module_of_code(address);
    if (module && module->only_site)
        return module->only_site;
    struct site *site = module ? probe_keep(sizeof *site) : NULL;
    if (!site)
        return &nowhere;
    describe(site, module, address);
    modules_watch(&sites);
    if ((site->is_generated = *module->file.path == '[' && !module->frame_index))
        module->only_site = site;
    else
        probe_table_put(&sites, address, (uintptr_t)site);
    return site;
}

struct lesson {
    uintptr_t address;
    int patience_ms;
    const struct site *site;
};

/* Whoever has the lock may be waiting for one that the interrupted code holds. */
static void learn_aside(void *context)
{
    struct lesson *lesson = context;
    struct probe_shelter shelter;
    if (probe_try_lock(&shelter, lesson->patience_ms)) {
        lesson->site = learn(lesson->address);
        probe_unlock(&shelter);
    }
}

/* A new stack has many new sites, so the shelter for the first stays up until the walk ends. */
struct walk_shelter {
    struct probe_shelter shelter;
    bool is_up;
};

static const struct site *site_at(uintptr_t address, enum walk_purpose purpose,
                                  struct walk_shelter *cover)
{
    const struct site *site = (const struct site *)probe_table_get(&sites, address);
    if (LIKELY(site))
        return site;
    const struct module *module = module_known(address);
    if (module && module->only_site)
        return module->only_site;
    struct lesson lesson = {address,
                            .patience_ms = purpose == WALK_FOR_SAMPLE ? 0 : OUTPUT_PATIENCE_MS};
    if (cover && !cover->is_up) {
        probe_shelter(&cover->shelter);
        cover->is_up = true;
    }
    probe_aside(learn_aside, &lesson);
    return lesson.site;
}

static size_t add_unknown_callers(uint32_t *numbers, size_t count)
{
    if (!unknown_callers)
        unknown_callers = number_frame("[unknown callers]", (struct raw_note){0});
    numbers[count] = unknown_callers;
    return count + 1;
}

/* A trampoline has no frame, and no unwind information. */
static void leave_trampoline(struct position *position)
{
    struct module *module;
    const struct trampoline *trampoline = trampoline_around(position->code, &module);
    if (trampoline && !trampoline_is_import(trampoline))
        position->code = trampoline_original(trampoline, position->code);
    else if (trampoline && memory_word(position->stack, &position->code))
        *position = (struct position){position->code, position->stack + sizeof position->code,
                                      position->frame, false};
}

static uintptr_t instruction_at(struct position *position)
{
    if (position->is_exact)
        leave_trampoline(position);
    if (returns_hold(position->code))
        *position = (struct position){returns_target(position->code), position->stack,
                                      position->frame, false};
    return position->code - !position->is_exact;
}

static size_t shorten(uint32_t *numbers, size_t count)
{
    static _Atomic uint32_t marker;
    if (!marker)
        marker = number_frame(SIGNAL_LEFT_OUT, (struct raw_note){0});
    return signal_shorten_stack(numbers, count, marker);
}

/* An extension may have called back into the interpreter, so the first few frames of that are
 * passed. `credit` counts those down. */
static bool ends_extension(const struct site *site, int *credit)
{
    if (site->number && !site->is_runtime && !site->is_interpreter)
        *credit = 0;
    return site->runs_scripts || (site->is_interpreter && !(*credit)--);
}

/* Where a walk ends early: at the frame around a place on the stack. */
struct walk_goal {
    uintptr_t place;       /* 0 for none */
    uintptr_t instruction; /* that the frame is at, once it is found */
    uintptr_t slot;        /* where the return address for that lies; 0 if a signal came there */
    struct trail *trail;   /* to lay, or NULL */
};

static enum step_result step(const struct site *site, struct position *position,
                             struct trail *trail)
{
    struct position before = *position;
    enum step_result result =
        site && site->is_code ? machine_step(&site->rule, position) : STEP_LOST;
    /* A stub stands for another return address from one call to the next. */
    if (trail && !(trail->is_broken |= result == STEP_LOST || returns_hold(position->code)))
        machine_lay_trail(&site->rule, &before, position, trail);
    return result;
}

static size_t walk_frames(struct position position, enum walk_purpose purpose,
                          struct walk_shelter *cover, struct walk_goal *goal,
                          uint32_t numbers[RAW_SAMPLE_DEPTH])
{
    size_t count = 0, own_end = 0; /* the second is past the last frame outside the runtime */
    size_t most_steps = purpose == WALK_FOR_DEATH ? SIGNAL_MOST_FRAMES : STEPS_MOST;
    int credit = INTERPRETER_FRAMES_MOST;
    bool reads_clock = false;
    enum step_result result = STEP_FOUND;
    if (position.stack < known_stack.low || !known_stack.high)
        memory_extend_stack(position.stack);
    for (size_t steps = 0;
         result == STEP_FOUND && count < RAW_SAMPLE_DEPTH - 1 && steps < most_steps; steps++) {
        uintptr_t instruction = instruction_at(&position), low = position.stack;
        bool is_exact = position.is_exact;
        const struct site *site = site_at(instruction, purpose, cover);
        if (site && purpose == WALK_FOR_EXTENSION && ends_extension(site, &credit))
            return count;
        result = step(site, &position, goal->trail);
        if (!site)
            return 0;
        /* A signal's own stack may lie anywhere. */
        if (low <= goal->place && goal->place < position.stack &&
            !machine_is_signal_frame(&site->rule)) {
            goal->instruction = instruction;
            goal->slot = is_exact ? 0 : low - sizeof low;
            return own_end || purpose != WALK_FOR_OUTPUT ? count : 0;
        }
        /* The probe's own look at the clock is no frame of the program's. */
        if (reads_clock && site->is_probe)
            count = own_end = 0;
        reads_clock = site->is_clock;
        if (!site->number || (result == STEP_OUTERMOST && count))
            continue;
        if (!site->is_runtime && !own_end && purpose == WALK_FOR_OUTPUT)
            count = 0;
        if (purpose == WALK_FOR_DEATH && count == RAW_SAMPLE_DEPTH - 2) {
            size_t gone = count - shorten(numbers, count);
            own_end -= own_end > gone ? gone : own_end;
            count -= gone;
        }
        numbers[count++] = site->number;
        own_end = site->is_runtime ? own_end : count;
    }
    /* What only starts the process or the thread is left out. */
    return result != STEP_OUTERMOST ? add_unknown_callers(numbers, count)
           : own_end                ? own_end
                                    : count;
}

static size_t walk_until(struct position position, enum walk_purpose purpose,
                         struct walk_goal *goal, uint32_t numbers[RAW_SAMPLE_DEPTH])
{
    struct walk_shelter cover = {.is_up = false};
    size_t count = walk_frames(position, purpose, &cover, goal, numbers);
    if (cover.is_up)
        probe_unshelter(&cover.shelter);
    return count;
}

size_t walk(struct position position, enum walk_purpose purpose, uint32_t numbers[RAW_SAMPLE_DEPTH])
{
    return walk_until(position, purpose, &(struct walk_goal){0}, numbers);
}

void unwind_steps(const uintptr_t *entering,
                  bool (*visit)(const struct unwind_step *step, void *context), void *context)
{
    struct position position = machine_here();
    if (position.stack < known_stack.low || !known_stack.high)
        memory_extend_stack(position.stack);
    for (size_t steps = 0, goes_on = true; goes_on && steps < STEPS_MOST; steps++) {
        /* To an unwinder, a trampoline is no frame. */
        if (entering && position.stack - (uintptr_t)entering <= sizeof *entering) {
            position =
                (struct position){*entering, (uintptr_t)(entering + 1), position.frame, false};
            entering = NULL;
        }
        struct unwind_step step = {.instruction = instruction_at(&position)};
        const struct site *site = site_at(step.instruction, WALK_FOR_OUTPUT, NULL);
        if (!site || !(step.module = module_known(step.instruction)))
            return;
        goes_on = machine_step(&site->rule, &position) == STEP_FOUND;
        if (goes_on && site->rule.base && !machine_is_signal_frame(&site->rule))
            step.slot = (uintptr_t *)position.stack - 1;
        if (!entering && !visit(&step, context))
            return;
    }
}

void walk_signal_frames(struct position position, void (*visit)(uintptr_t frame, void *context),
                        void *context)
{
    for (size_t steps = 0; steps < STEPS_MOST; steps++) {
        const struct site *site = site_at(instruction_at(&position), WALK_FOR_DEATH, NULL);
        uintptr_t frame = position.stack;
        if (!site || !site->is_code || machine_step(&site->rule, &position) != STEP_FOUND)
            return;
        if (machine_is_signal_frame(&site->rule))
            visit(frame, context);
    }
}

bool unwind_to_generated(uintptr_t *instruction, uintptr_t *frame)
{
    struct position position = machine_here();
    if (position.stack < known_stack.low || !known_stack.high)
        memory_extend_stack(position.stack);
    for (size_t steps = 0; steps < STEPS_MOST; steps++) {
        const struct site *site =
            site_at(*instruction = instruction_at(&position), WALK_FOR_OUTPUT, NULL);
        *frame = position.frame;
        if (!site || site->is_generated)
            return site;
        if (!site->is_code || machine_step(&site->rule, &position) != STEP_FOUND)
            break;
    }
    return false;
}

bool probe_is_in_script(const struct probe_thread *thread)
{
    return probe_depth(thread) ? !is_native(thread->stack.top)
                               : *probe.runtime && strcmp(probe.runtime, "C/C++") != 0;
}

void walk_record(struct probe_thread *thread, struct position position, enum walk_purpose purpose)
{
    const struct probe_frame *top = thread->stack.top;
    struct walk_goal goal = {.place = is_native(top) ? top->place : 0};
    struct trail *trail = goal.trail =
        purpose == WALK_FOR_OUTPUT && !position.is_exact ? trail_take(position, goal.place) : NULL;
    bool is_known = trail && trail->word_count;
    const uint32_t *numbers = is_known ? trail->numbers : thread->seen;
    size_t count = is_known ? trail->count : walk_until(position, purpose, &goal, thread->seen);
    if (is_known)
        goal.instruction = trail->instruction;
    else if (trail)
        trail_keep(trail, numbers, count, goal.instruction);
    if (is_native(top))
        probe_stand(thread, raw_at_code(top->code, goal.instruction));
    uint32_t *outermost_first = probe_reserve(thread, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        outermost_first[i] = numbers[count - 1 - i];
    if (count)
        probe_commit(thread, RAW_SEEN, count * sizeof *numbers);
    if (trail)
        trail_release();
}

/* A function prints from a few places, again and again. If the stack above it is as deep as it was
 * then, and has the same return address in the same slot, it need not be walked. */
static PROBE_LOCAL struct recent_walk {
    uintptr_t code, returns_to;
    uint32_t depth, slot; /* how far each lies below the call's place */
    uint32_t at;
} recent_walks[RECENT_WALKS];

static uint32_t locate(const struct probe_thread *thread)
{
    const struct probe_frame *top = thread->stack.top;
    if (!is_native(top) || !thread->seen)
        return 0;
    struct position here = machine_here();
    uintptr_t depth = top->place - here.stack, word;
    for (const struct recent_walk *last = recent_walks; last < recent_walks + RECENT_WALKS; last++)
        if (last->code == top->code && last->depth == depth &&
            memory_word(top->place - last->slot, &word) && word == last->returns_to)
            return last->at;
    struct walk_goal goal = {.place = top->place};
    walk_until(here, WALK_FOR_OUTPUT, &goal, thread->seen);
    uint32_t at = raw_at_code(top->code, goal.instruction);
    if (goal.slot && depth <= UINT32_MAX && memory_word(goal.slot, &word)) {
        memmove(recent_walks + 1, recent_walks, sizeof recent_walks - sizeof *recent_walks);
        *recent_walks = (struct recent_walk){top->code, word, (uint32_t)depth,
                                             (uint32_t)(top->place - goal.slot), at};
    }
    return at;
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct locator locator = {.locate = locate};
    locator_add(&locator);
}

void unwind_moment(struct probe_thread *thread)
{
    if (thread->is_interruption || probe_state(thread) & RAW_STOPPED)
        return;
    if (unwind_language && !probe_depth(thread) && !thread->has_moved_on && unwind_language(thread))
        return;
    /* An interpreter's own stack would say nothing of its program. */
    if (!probe_is_in_script(thread) &&
        (!probe_depth(thread) || (unwind_above_calls && !thread->has_moved_on)))
        walk_record(thread, machine_here(), WALK_FOR_OUTPUT);
    else
        probe_locate(thread);
}
