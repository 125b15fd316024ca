/* Prepares the patches that the recorder plans for a module that was not built for calls. */
#include "probes/runtimes/native/entries.h"
#include "probes/runtimes/native/patches.h"
#include "probes/unwind/unwind.h"

/* Each trampoline calls the thunk whose distance ends in the byte 3. Changing the opcode alone then
 * makes that call a short jump over itself; see standby.c. */
enum {
    THUNKS = 256 / sizeof(struct trampoline),
    THUNK_START = JUMP_SIZE + 3
};

struct preparation {
    struct patch_set *set;
    struct trampoline *drafts; /* of the set's code; the first few hold thunks */
    size_t used;
    /* What the next calls name, or 0 if they are to be left; and what they are to name instead. */
    uintptr_t callee, substitute;
    bool has_changed;
};

static uint32_t program;
static struct probe_table traced_names;
/* From a displaced instruction that may be a call to its copy, which is the one to patch. */
static struct probe_table moved_calls;

static const struct patches_answer *ask(struct module *module, bool is_program, size_t first)
{
    static struct patches_question question;
    static struct patches_answer answer;
    question.first = (uint32_t)first;
    question.program = is_program ? 0 : program;
    question.file = module->file;
    size_t size = offsetof(struct patches_question, file) + module_file_size(module);
    if (!probe_ask(RAW_ASK_PATCHES, &question, size, &answer, sizeof answer))
        return NULL;
    program = is_program ? answer.program : program;
    return &answer;
}

static uintptr_t next_trampoline(const struct preparation *preparation)
{
    return (uintptr_t)preparation->set->code + preparation->used * sizeof(struct trampoline);
}

/* call thunk */
static struct trampoline *begin_trampoline(struct preparation *preparation, uintptr_t origin)
{
    struct trampoline *draft = &preparation->drafts[preparation->used];
    *draft = (struct trampoline){.origin = (int32_t)(origin - next_trampoline(preparation))};
    const uint8_t *thunk =
        preparation->set->code + preparation->used % THUNKS * sizeof *draft + THUNK_START;
    instruction_call(draft->code, next_trampoline(preparation), (uintptr_t)thunk);
    return draft;
}

/* After a call nothing more is needed, since it returns to the function itself. */
static bool move_displaced(struct trampoline *draft, uintptr_t address, const uint8_t *place,
                           size_t size)
{
    size_t used = JUMP_SIZE, past = 0, stretch = 0;
    for (struct instruction instruction; past < size; past += instruction.size, stretch++) {
        uint8_t moved[INSTRUCTION_MOVED_MOST];
        size_t moved_size = instruction_decode(place + past, size - past, &instruction)
                                ? instruction_move(&instruction, place + past,
                                                   (uintptr_t)place + past, moved, address + used)
                                : 0;
        if (!moved_size || used + moved_size > sizeof draft->code)
            return false;
        draft->stretches[stretch].start = (uint8_t)used;
        draft->stretches[stretch].past = (uint8_t)past;
        memcpy(draft->code + used, moved, moved_size);
        bool is_call = instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_CALL;
        if (instruction.distance_size == 4)
            probe_table_put(&moved_calls, (uintptr_t)place + past,
                            address + used + (is_call ? MOVED_CALL_JUMP : 0));
        used += moved_size;
        if (is_call)
            return true;
    }
    draft->stretches[stretch].start = (uint8_t)used;
    draft->stretches[stretch].past = (uint8_t)past;
    return instruction_jump(draft->code + used, address + used, (uintptr_t)place + size);
}

static bool prepare_entry(struct preparation *preparation, const struct planned_patch *planned)
{
    struct patch_set *set = preparation->set;
    const uint8_t *place = (const uint8_t *)(set->module->bias + planned->address);
    struct patch patch = {place, .size = JUMP_SIZE};
    uintptr_t address = next_trampoline(preparation);
    if (memcmp(place, planned->expected, JUMP_SIZE) ||
        !move_displaced(begin_trampoline(preparation, (uintptr_t)place), address, place,
                        planned->size) ||
        !instruction_jump(patch.bytes, (uintptr_t)place, address))
        return false;
    set->patches[set->count++] = patch;
    preparation->used++;
    return true;
}

/* The slot stays as it is, so the loader binds it when and how it would have, and the program sees
 * the function's real address. Calls are led through a slot of the trampoline's instead:
 *
 *     call thunk; jmp *slot(%rip); ...; own slot: .quad this trampoline */
static void prepare_import(struct preparation *preparation, const struct planned_patch *planned)
{
    uintptr_t slot = preparation->set->module->bias + planned->address;
    uintptr_t address = next_trampoline(preparation);
    preparation->callee = probe_table_get(&traced_names, planned->name) ? 0 : slot;
    if (!preparation->callee)
        return;
    struct trampoline *draft = begin_trampoline(preparation, slot);
    uintptr_t target = planned->stand_in ? unwinders_stand_in(planned->stand_in) : address;
    size_t own_slot = sizeof draft->code - sizeof target;
    instruction_jump_through(draft->code + JUMP_SIZE, address + JUMP_SIZE, slot);
    memcpy(draft->code + own_slot, &target, sizeof target);
    preparation->substitute = address + own_slot;
    preparation->used++;
}

static void prepare_callee(struct preparation *preparation, const struct planned_patch *planned)
{
    preparation->callee = preparation->set->module->bias + planned->address;
    preparation->substitute = next_trampoline(preparation);
    move_displaced(begin_trampoline(preparation, preparation->callee), preparation->substitute,
                   (const uint8_t *)preparation->callee, 0);
    preparation->used++;
}

static bool prepare_call(struct preparation *preparation, const struct planned_patch *planned)
{
    struct patch_set *set = preparation->set;
    uintptr_t original = set->module->bias + planned->address,
              moved = probe_table_get(&moved_calls, original);
    const uint8_t *call = (const uint8_t *)(moved ? moved : original);
    struct instruction instruction;
    if (!instruction_decode(call, planned->size, &instruction) ||
        instruction_target(&instruction, call, (uintptr_t)call) != preparation->callee)
        return false;
    intptr_t distance = (intptr_t)(preparation->substitute - ((uintptr_t)call + instruction.size));
    struct patch patch = {call + instruction.distance_at, .size = sizeof(int32_t)};
    memcpy(patch.bytes, &distance, patch.size);
    if (distance == (int32_t)distance)
        set->patches[set->count++] = patch;
    return distance == (int32_t)distance;
}

static void prepare(struct preparation *preparation, const struct planned_patch *planned)
{
    if (planned->kind == PATCH_ENTRY)
        preparation->has_changed |= !prepare_entry(preparation, planned);
    else if (planned->kind == PATCH_IMPORT)
        prepare_import(preparation, planned);
    else if (planned->kind == PATCH_CALLEE)
        prepare_callee(preparation, planned);
    else if (preparation->callee)
        preparation->has_changed |= !prepare_call(preparation, planned);
}

static bool begin(struct preparation *preparation, struct module *module, size_t total)
{
    size_t size = (total + THUNKS) * sizeof(struct trampoline);
    if (!(preparation->set = patch_set_new(module, total, size)) ||
        !(preparation->drafts = probe_map(size)))
        return false;
    for (preparation->used = 0; preparation->used < THUNKS; preparation->used++)
        machine_write_thunk(preparation->drafts[preparation->used].code + THUNK_START,
                            machine_entered);
    return true;
}

static void finish(struct preparation *preparation)
{
    struct patch_set *set = preparation->set;
    if (patch_set_fill(set, preparation->drafts, preparation->used * sizeof(struct trampoline))) {
        set->trampolines.module = set->module;
        set->trampolines.first = (const struct trampoline *)set->code;
        set->trampolines.count = preparation->used;
        trampolines_add(&set->trampolines);
        unwind_above_calls = true;
        /* Its code calls the program's too, perhaps when a sandbox hides what is mapped. */
        module_of_code((uintptr_t)finish);
    }
    probe_unmap(preparation->drafts, set->code_size);
    if (preparation->has_changed)
        probe_notice("modules traced only in part, since something else had changed their code",
                     set->module->file.path);
}

static void prepare_module(struct module *module, bool is_program, bool takes_calls)
{
    const struct patches_answer *answer =
        program || (is_program && !takes_calls) ? ask(module, is_program, 0) : NULL;
    if (!answer)
        return;
    struct preparation preparation = {0};
    size_t first = takes_calls ? answer->entry_count : 0;
    size_t end = takes_calls ? answer->total : answer->entry_count;
    entries_may_nest |= answer->is_interpreter && answer->total;
    for (size_t i = first, start = 0; i < end; i++) {
        if (i - start >= PATCHES_MOST && !(answer = ask(module, is_program, start = i)))
            break;
        const struct planned_patch *planned = &answer->patches[i - start];
        if (!takes_calls && planned->name)
            probe_table_put(&traced_names, planned->name, true);
        if (planned->kind == PATCH_ALREADY)
            continue;
        if (!preparation.set && !begin(&preparation, module, end - i))
            return;
        prepare(&preparation, planned);
    }
    if (preparation.set)
        finish(&preparation);
}

void patches_prepare_entries(struct module *module, bool is_program)
{
    /* Another library may have been here. */
    probe_table_forget(&moved_calls, module->low, module->high);
    prepare_module(module, is_program, false);
}

void patches_prepare_calls(struct module *module, bool is_program)
{
    prepare_module(module, is_program, true);
}
