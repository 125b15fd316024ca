/* An instant for each assembly that is loaded, or cannot be. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <stdio.h>

static PROBE_LOCAL struct {
    uintptr_t assembly;
    uint64_t since;
} loading;

hresult on_assembly_loading(struct com *self, uintptr_t assembly)
{
    (void)self;
    loading.assembly = assembly;
    loading.since = probe_fine_time();
    return 0;
}

static void announce_failure(struct probe_thread *thread, const char *assembly, const char *reason)
{
    argument_text(thread, "assembly", assembly);
    argument_text(thread, "reason", reason);
    probe_instant(thread, "assembly load failed");
}

hresult on_assembly_loaded(struct com *self, uintptr_t assembly, hresult status)
{
    (void)self;
    uint64_t ticks = probe_fine_time() - loading.since;
    char16_t units[NAME_SIZE] = {0};
    char name[NAME_SIZE], reason[32];
    module_id id = 0;
    uint32_t count;
    (void)COM(clr, INFO_GET_ASSEMBLY_INFO, assembly, NAME_SIZE, &count, units, NULL, &id);
    name_of(name, units);
    const struct module *module = status < 0 ? NULL : module_with(id);
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return 0;
    event_begin(thread);
    if (status < 0) {
        snprintf(reason, sizeof reason, "HRESULT 0x%08X", (unsigned)status);
        announce_failure(thread, name, reason);
    } else {
        argument_text(thread, "assembly", name);
        if (module && *module->path)
            argument_text(thread, "path", module->path);
        if (loading.assembly == assembly)
            argument_number(thread, "duration_ns", (uint64_t)nanoseconds_in(ticks));
        probe_instant(thread, "assembly loaded");
    }
    probe_end(thread);
    return 0;
}

void assemblies_note_exception(struct probe_thread *thread, struct value exception)
{
    char message[VALUE_TEXT_MOST], file[VALUE_TEXT_MOST];
    struct value name = value_field(exception, "_fileName");
    value_text(value_field(exception, "_message"), message, sizeof message);
    if (!starts_with(message, "Could not load file or assembly") &&
        !(exception.type && !strcmp(exception.type->full_name, "System.BadImageFormatException")))
        return;
    value_text(name.type ? name : value_field(exception, "FileName"), file, sizeof file);
    event_begin(thread);
    announce_failure(thread, file, message);
}
