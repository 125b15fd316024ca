/* Names come from the recorder, which can read DWARF. If it is gone, they are found when the
 * recording is read. */
#include "probes/runtimes/native/native.h"
#include "probes/unwind/modules.h"

struct probe_table native_functions;

static probe_function define(struct module *module, uintptr_t address)
{
    struct raw_address *file = &module->file;
    probe_function function;
    /* clang instruments the C library's inline functions, under their outline addresses. */
    if (module->is_probe || (module->is_runtime && !strstr(file->path, "c++")))
        return FUNCTION_KNOWN;
    file->address = address - module->bias;
    if (probe_ask(RAW_ASK_FUNCTION, file, module_file_size(module), &function, sizeof function))
        return function;
    uint32_t number = ++probe.control->functions;
    if (number >= FUNCTION_LIMIT)
        return FUNCTION_KNOWN;
    probe_note(
        (struct raw_note){.kind = NOTE_ADDRESS, .id = number, .a = file->address, .b = file->mtime},
        file->path, NULL);
    return number << FUNCTION_SHIFT | FUNCTION_KNOWN | FUNCTION_TRACED | FUNCTION_LEADS;
}

void native_define(uintptr_t address)
{
    static struct module no_module;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    if (!probe_table_get(&native_functions, address)) {
        struct module *module = module_of_code(address);
        probe_function function = define(module ? module : &no_module, address);
        modules_watch(&native_functions);
        probe_table_put(&native_functions, address, function);
    }
    probe_unlock(&shelter);
}
