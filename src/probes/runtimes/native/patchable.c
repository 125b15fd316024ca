/* Prepares calls of the probe for the room that -fpatchable-function-entry leaves, in the functions
 * that the rules select. */
#include "probes/runtimes/native/entries.h"
#include "probes/runtimes/native/patches.h"
#include "probes/unwind/machine.h"

static bool rules_leave_out(void)
{
    return probe.options & RAW_OPTION_NARROWED || filter_has_kind(probe.control, RULE_EXCLUDE);
}

static void prepare_selected(struct patch_set *set, struct selection *selection)
{
    bool is_selected[SELECTION_MOST], asks = rules_leave_out();
    selection->file = set->module->file;
    if (asks && probe_ask(RAW_ASK_SELECTION, selection, sizeof *selection, is_selected,
                          sizeof is_selected) != selection->count)
        selection->count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        struct patch patch = {(const uint8_t *)(selection->addresses[i] + set->module->bias),
                              .size = 0};
        if (asks && !is_selected[i])
            continue;
        patch.size = (uint8_t)machine_patch_room(&patch.place);
        instruction_call(patch.bytes, (uintptr_t)patch.place, (uintptr_t)set->code);
        set->patches[set->count++] = patch;
    }
    selection->count = 0;
}

static bool has_room(const struct module *module, const struct dl_phdr_info *info,
                     const struct frame_entry *entry)
{
    const ElfW(Phdr) *segment = module_segment(info, entry->start, entry->end - entry->start);
    const uint8_t *place = (const uint8_t *)entry->start;
    if (!segment || !(segment->p_flags & PF_X) || entry->end - entry->start <= JUMP_SIZE ||
        !machine_patch_room(&place))
        return false;
    struct caller_rule rule = machine_rule(module, entry, entry->start);
    return machine_is_start(&rule);
}

/* The functions come from the unwinding table. The section that lists their entries does not say
 * where each starts, and with gcc 12 the linker drops those of whole C++ files from it. */
void patches_prepare_patchable(struct module *module, const struct dl_phdr_info *info)
{
    static struct selection selection;
    unsigned char thunk[MACHINE_THUNK_SIZE];
    size_t count = frames_count(module);
    struct patch_set *set = patch_set_new(module, count + 1, sizeof thunk);
    bool has_any = false;
    machine_write_thunk(thunk, __fentry__);
    if (!set || !patch_set_fill(set, thunk, sizeof thunk))
        return;
    for (size_t i = 0; i < count; i++) {
        struct frame_entry entry;
        if (!frames_entry(module, i, &entry) || !has_room(module, info, &entry))
            continue;
        has_any = true;
        selection.addresses[selection.count++] = entry.start - module->bias;
        if (selection.count == SELECTION_MOST)
            prepare_selected(set, &selection);
    }
    if (selection.count)
        prepare_selected(set, &selection);
    if (!has_any)
        probe_notice(
            "modules not traced, since their entries are too short or have no unwind table",
            module->file.path);
}
