/* Patches each module as it is loaded, before any of its code runs. */
#include "probes/abi/program.h"
#include "probes/runtimes/native/patches.h"
#include "probes/runtimes/shared/imports.h"

struct pass {
    void (*prepare)(const struct dl_phdr_info *info, bool is_program);
    uintptr_t address; /* in the one module to take; 0 for all */
    bool is_past_program;
};

/* The probe itself runs these, so only the calls of them are traced. */
static bool is_toolchain(const struct module *module)
{
    static const char *const patterns[] = {"*/libm.so*",  "*/libm-2.*",     "*/libdl[.-]*",
                                           "*/librt.so*", "*/libcrypt.so*", "*/libgcc_s*",
                                           "*/libunwind*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (glob_matches(patterns[i], module->file.path))
            return true;
    return module->is_runtime;
}

static void prepare_entries(const struct dl_phdr_info *info, bool is_program)
{
    bool is_planned = probe.options & RAW_OPTION_PATCHES;
    bool is_patchable = !program_is_runtime(info->dlpi_name) &&
                        program_is_patchable(is_program ? "/proc/self/exe" : info->dlpi_name);
    struct module *module =
        is_planned || is_patchable ? module_of_code(module_first_code(info)) : NULL;
    if (!module || module->patching != PATCHING_AHEAD)
        return;
    module->patching = is_planned && !is_toolchain(module) ? PATCHING_CALLS : PATCHING_DONE;
    if (is_patchable)
        patches_prepare_patchable(module, info);
    if (module->patching == PATCHING_CALLS)
        patches_prepare_entries(module, is_program);
}

static void prepare_calls(const struct dl_phdr_info *info, bool is_program)
{
    struct module *module = module_known(module_first_code(info));
    if (module && module->patching == PATCHING_CALLS) {
        module->patching = PATCHING_DONE;
        patches_prepare_calls(module, is_program);
    }
}

/* The program comes first. */
static int take_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    bool is_program = !pass->is_past_program;
    pass->is_past_program = true;
    if ((pass->address && !module_segment(info, pass->address, 1)) ||
        module_segment(info, (uintptr_t)&probe, 1) || !(is_program || strchr(info->dlpi_name, '/')))
        return 0;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    pass->prepare(info, is_program);
    probe_unlock(&shelter);
    return pass->address != 0;
}

static void patch(void *address)
{
    struct probe_shelter shelter;
    dl_iterate_phdr(take_module, &(struct pass){prepare_entries, (uintptr_t)address, false});
    dl_iterate_phdr(take_module, &(struct pass){prepare_calls, (uintptr_t)address, false});
    probe_lock(&shelter);
    patches_apply();
    probe_unlock(&shelter);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

/* The first time, all that is loaded is taken, since no constructor has yet started a thread. */
static void patch_new(void *address)
{
    static unsigned long long first_loads;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (!first_loads) {
        first_loads = loads;
        patch(NULL);
    } else if (address && loads != first_loads) {
        patch(address);
    }
}

/* Every module calls this, if it is defined, before its constructors. Interposing dlopen instead
 * would come too late for those, and would change whose search path it uses. */
PROBE_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    if (probe_attach())
        patch_new(__builtin_return_address(0));
    probe_tell_of_load();
}

/* A program that was linked with -pg has its own definition of that. */
PROBE_CONSTRUCTOR static void patch_loaded(void)
{
    if (probe.control)
        patch_new(NULL);
}
