/* In a pause, each entry that is reached switches itself off. Only the opcode of its call changes,
 * which is safe while other threads run. A trampoline's becomes a short jump over the rest. One in
 * room that a compiler left becomes `test eax, imm32`, since no flags are live there. Calls that
 * are open keep their stubs, and end as usual. */
#include "probes/core/standby.h"

#include "probes/abi/instruction_x86_64.h"
#include "probes/core/redirect.h"
#include "probes/runtimes/native/entries.h"
#include "probes/unwind/frames.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/stubs.h"
#include "probes/unwind/unwind.h"

enum {
    CALL_CODE = 0xe8,
    TEST_CODE = 0xa9,
    SHORT_JUMP_CODE = 0xeb,
    ADOPTED_MOST = 1024
};

static atomic_bool has_slept;

static bool write_byte(const uint8_t *place, uint8_t value)
{
    struct redirection redirection;
    redirection_begin(&redirection);
    redirection_write(&redirection, place, &value, 1);
    return redirection_end(&redirection);
}

static void switch_on(const struct poke *poke)
{
    uint64_t found;
    if (memory_fetch(&found, (uintptr_t)poke->address, sizeof found) == sizeof found &&
        poke_fits(poke, found))
        write_byte(poke->address, poke->value);
}

static void switch_off(void *call)
{
    struct poke poke = {call, .size = JUMP_SIZE, .value = CALL_CODE, .make = switch_on};
    struct probe_shelter shelter;
    probe_lock(&shelter);
    if (*poke.address == CALL_CODE && standby_join(SLEEPER_NATIVE) && standby_has_room()) {
        has_slept = unwind_above_calls = true;
        if (write_byte(poke.address,
                       poke.address[1] == JUMP_SIZE - 2 ? SHORT_JUMP_CODE : TEST_CODE)) {
            memcpy(&poke.expected, poke.address, poke.size);
            standby_leave(poke);
        } else {
            standby_refuse();
        }
    }
    probe_unlock(&shelter);
}

struct adoption {
    size_t count;
    struct {
        const struct plan *plan;
        uintptr_t *slot;
    } calls[ADOPTED_MOST];
};

/* A stub is put in each slot, so the walk ends where it would have to guess. */
static bool find_call(const struct unwind_step *step, void *context)
{
    struct adoption *adoption = context;
    struct frame_entry entry;
    if (!step->slot || returns_hold(*step->slot))
        return false;
    const struct plan *plan =
        frames_find(step->module, step->instruction, &entry)
            ? (const struct plan *)probe_table_get(&entries_plans, entry.start)
            : NULL;
    if (plan && plan->function & FUNCTION_WATCHED) {
        adoption->calls[adoption->count].plan = plan;
        adoption->calls[adoption->count++].slot = step->slot;
    }
    return adoption->count < ADOPTED_MOST;
}

static void adopt(struct probe_thread *thread, const uintptr_t *slot)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct adoption *adoption = probe_map(sizeof *adoption);
    if (adoption && !returns_hold(*slot)) {
        unwind_steps(slot, find_call, adoption);
        for (size_t i = adoption->count; i--;)
            entries_adopt(thread, adoption->calls[i].plan, adoption->calls[i].slot);
    }
    standby_adopted(thread);
    probe_unmap(adoption, sizeof *adoption);
    probe_unshelter(&shelter);
}

bool entries_stand_by(struct probe_thread *thread, const uintptr_t *slot)
{
    uint8_t *call = (uint8_t *)*slot - JUMP_SIZE;
    if (probe_state(thread) && *call == CALL_CODE && standby_may_join(SLEEPER_NATIVE))
        probe_aside(switch_off, call);
    if (!has_slept || !standby_is_stale(thread))
        return false;
    if (probe_state(thread))
        return true;
    adopt(thread, slot + 1);
    return false;
}
