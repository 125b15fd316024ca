/* Names come from the recorder, which can read DWARF: at once if they decide what is traced, and
 * otherwise when the recording is read. */
#include "probes/native/native.h"
#include "probes/unwind/modules.h"

#include <link.h>

struct probe_table native_functions;

static int is_cpp_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    (void)context;
    return strstr(info->dlpi_name, "c++") != NULL;
}

static bool rules_name_functions(void)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds < RULE_FIELDS && (rule->any || rule->name || rule->module || rule->file))
            return true;
    }
    return false;
}

static probe_function define(struct module *module, uintptr_t address, bool is_cpp)
{
    struct raw_address *file = &module->file;
    probe_function function;
    /* clang instruments the C library's inline functions, under their outline addresses. */
    if (module->is_probe || (module->is_runtime && !strstr(file->path, "c++")))
        return FUNCTION_KNOWN;
    file->address = address - module->bias;
    /* In C++, the standard library's templates are instrumented with the program. */
    if ((is_cpp || rules_name_functions()) &&
        probe_ask(RAW_ASK_FUNCTION, file, module_file_size(module), &function, sizeof function))
        return function;
    uint32_t number = ++probe.control->functions;
    if (number >= FUNCTION_LIMIT)
        return FUNCTION_KNOWN;
    probe_note(
        (struct raw_note){.kind = NOTE_ADDRESS, .id = number, .a = file->address, .b = file->mtime},
        file->path, NULL);
    return number << FUNCTION_SHIFT | FUNCTION_KNOWN | FUNCTION_TRACED | FUNCTION_LEADS;
}

probe_function native_define(uintptr_t address)
{
    static struct module no_module;
    struct probe_shelter outer, shelter;
    probe_shelter(&outer);
    /* This comes before the lock: a thread in the loader may be waiting for the lock. */
    bool is_cpp = dl_iterate_phdr(is_cpp_library, NULL);
    probe_lock(&shelter);
    probe_function function = probe_table_get(&native_functions, address);
    if (!function) {
        struct module *module = module_of_code(address);
        function = define(module ? module : &no_module, address, is_cpp);
        modules_watch(&native_functions);
        probe_table_put(&native_functions, address, function);
    }
    probe_unlock(&shelter);
    probe_unshelter(&outer);
    return function;
}
