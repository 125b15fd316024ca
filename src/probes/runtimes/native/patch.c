/* Puts calls of the probe into the room that -fpatchable-function-entry leaves. A module is patched
 * before any of its code runs, and only in the functions that the rules select. */
#include "probes/abi/program.h"
#include "probes/runtimes/native/entries.h"
#include "probes/unwind/heap.h"
#include "probes/unwind/machine.h"

#include <link.h>
#include <sys/mman.h>

enum {

    THUNK_TRIES = 64,
    THUNK_STRIDE = 1 << 20,
};

struct patching {
    const struct dl_phdr_info *info;
    struct module *module;
    const ElfW(Phdr) * opened; /* the segment that is writable */
    unsigned char *thunk;
    const char *failure;
    struct selection selection;
};

static bool has_patched_program, hears_of_libraries;

static const ElfW(Phdr) *
    segment_at(const struct dl_phdr_info *info, uintptr_t address, size_t size)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t into = address - info->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_memsz &&
            size <= segment->p_memsz - into)
            return segment;
    }
    return NULL;
}

static bool protect(const struct dl_phdr_info *info, const ElfW(Phdr) * segment, int more)
{
    uintptr_t start = info->dlpi_addr + segment->p_vaddr, into = start % RAW_PAGE;
    return !KERNEL(mprotect, start - into, into + segment->p_memsz,
                   PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0) | more);
}

static unsigned char *make_thunk(const struct module *module)
{
    for (uintptr_t i = 0; i < THUNK_TRIES; i++) {
        unsigned char *page =
            kernel_map((void *)(module->low - RAW_PAGE - i * THUNK_STRIDE), RAW_PAGE,
                       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (!page)
            return NULL;
        machine_write_thunk(page);
        if (machine_reaches(module->low, (uintptr_t)page) &&
            machine_reaches(module->high, (uintptr_t)page) &&
            !KERNEL(mprotect, page, RAW_PAGE, PROT_READ | PROT_EXEC))
            return page;
        probe_unmap(page, RAW_PAGE);
    }
    return NULL;
}

static void patch_function(struct patching *patching, uintptr_t function)
{
    const ElfW(Phdr) *segment = segment_at(patching->info, function, 1);
    if (!patching->thunk)
        patching->thunk = make_thunk(patching->module);
    if (segment != patching->opened && patching->opened)
        protect(patching->info, patching->opened, 0);
    if (segment != patching->opened)
        patching->opened = protect(patching->info, segment, PROT_WRITE) ? segment : NULL;
    if (patching->thunk && patching->opened)
        machine_patch(machine_patch_room((unsigned char *)function), patching->thunk);
    else
        patching->failure = "modules not traced, since the system forbids patching them";
}

static bool rules_leave_out(void)
{
    return probe.options & RAW_OPTION_NARROWED || filter_has_kind(probe.control, RULE_EXCLUDE);
}

static void patch_selected(struct patching *patching)
{
    struct selection *selection = &patching->selection;
    bool is_selected[SELECTION_MOST], asks = rules_leave_out();
    selection->file = patching->module->file;
    if (asks && probe_ask(RAW_ASK_SELECTION, selection, sizeof *selection, is_selected,
                          sizeof is_selected) != selection->count)
        selection->count = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (!asks || is_selected[i])
            patch_function(patching, selection->addresses[i] + patching->module->bias);
    selection->count = 0;
}

static bool has_room(const struct patching *patching, const struct frame_entry *entry)
{
    const ElfW(Phdr) *segment = segment_at(patching->info, entry->start, entry->end - entry->start);
    if (!segment || !(segment->p_flags & PF_X) || entry->end - entry->start <= MACHINE_CALL_SIZE ||
        !machine_patch_room((unsigned char *)entry->start))
        return false;
    struct caller_rule rule = machine_rule(patching->module, entry, entry->start);
    return machine_is_start(&rule);
}

/* The functions come from the unwinding table. The section that lists their entries does not say
 * where each starts, and with gcc 12 the linker drops those of whole C++ files from it. */
static void patch_functions(struct patching *patching)
{
    struct selection *selection = &patching->selection;
    bool has_any = false;
    for (size_t i = 0, count = frames_count(patching->module); i < count; i++) {
        struct frame_entry entry;
        if (!frames_entry(patching->module, i, &entry) || !has_room(patching, &entry))
            continue;
        has_any = true;
        selection->addresses[selection->count++] = entry.start - patching->module->bias;
        if (selection->count == SELECTION_MOST)
            patch_selected(patching);
    }
    if (selection->count)
        patch_selected(patching);
    if (!has_any)
        patching->failure =
            "modules not traced, since their entries are too short or have no unwind table";
}

static void patch_module(const struct dl_phdr_info *info)
{
    static struct patching patching;
    struct probe_shelter shelter;
    heap_guard();
    probe_lock(&shelter);
    patching = (struct patching){.info = info, .module = module_of_code(module_first_code(info))};
    if (patching.module)
        patch_functions(&patching);
    if (patching.opened)
        protect(info, patching.opened, 0);
    if (patching.failure)
        probe_notice(patching.failure, patching.module->file.path);
    probe_unlock(&shelter);
}

static void patch_image(const struct dl_phdr_info *info)
{
    bool is_program = !*info->dlpi_name;
    if ((is_program && has_patched_program) || segment_at(info, (uintptr_t)&probe, 1))
        return;
    has_patched_program |= is_program;
    hears_of_libraries |= !is_program;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    const char *path = is_program ? "/proc/self/exe" : info->dlpi_name;
    if (strchr(path, '/') && program_is_patchable(path))
        patch_module(info);
    probe_unshelter(&shelter);
}

static int patch_if_holding(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    if (address && !segment_at(info, (uintptr_t)address, 1))
        return 0;
    patch_image(info);
    return address || (*info->dlpi_name == '\0' && hears_of_libraries);
}

/* Every module calls this, if it is defined, before its constructors. Interposing dlopen instead
 * would come too late for those, and would change whose search path it uses. */
PROBE_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    if (probe_attach())
        dl_iterate_phdr(patch_if_holding, __builtin_return_address(0));
}

/* A program that was linked with -pg has its own definition of that. */
PROBE_CONSTRUCTOR static void patch_loaded(void)
{
    if (probe.control)
        dl_iterate_phdr(patch_if_holding, NULL);
}
