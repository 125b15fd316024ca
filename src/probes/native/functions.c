/* Which module an address is in. Names come from the recorder, which can read DWARF: at once if
 * they decide what is traced, and otherwise when the recording is read. */
#include "probes/native/native.h"
#include "probes/unwind/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct module {
    struct module *next;
    uintptr_t bias, low, high;
    bool is_cpp;
    struct raw_address file;
};

struct search {
    uintptr_t address, bias, low, high;
    bool is_cpp;
};

struct probe_table native_functions;
static struct module *_Atomic modules;

static int find_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        if (info->dlpi_phdr[i].p_type == PT_LOAD) {
            low = start < low ? start : low;
            high = start + info->dlpi_phdr[i].p_memsz;
        }
    }
    if (search->address >= low && search->address < high) {
        search->bias = info->dlpi_addr;
        search->low = low;
        search->high = high;
    }
    search->is_cpp |= strstr(info->dlpi_name, "c++") != NULL;
    return 0;
}

static bool take_path(const char *line, uintptr_t address, struct raw_address *file)
{
    char *end;
    const char *path = strchr(line, '/');
    if (strtoull(line, &end, 16) > address || strtoull(end + 1, NULL, 16) <= address || !path ||
        strlen(path) >= sizeof file->path)
        return false;
    stpcpy(file->path, path);
    return true;
}

/* The loader's name for a module may be relative to a directory that the program has left. */
static void find_file(uintptr_t address, struct raw_address *file)
{
    static char text[2 * sizeof file->path];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return;
    size_t kept = 0;
    for (ssize_t size; !*file->path && (size = read(maps, text + kept, sizeof text - kept)) > 0;) {
        char *line = text, *end = text + kept + size;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            take_path(line, address, file);
        }
        memmove(text, line, kept = (size_t)(end - line));
    }
    close(maps);
    struct stat status;
    if (!stat(file->path, &status))
        file->mtime = raw_mtime(&status);
}

static size_t address_size(const struct raw_address *file)
{
    return offsetof(struct raw_address, path) + strlen(file->path) + 1;
}

static struct module *known_module(uintptr_t address)
{
    struct module *module = modules;
    while (module && (address < module->low || address >= module->high))
        module = module->next;
    return module;
}

/* The search comes before the lock: a thread in the loader may be waiting for the lock. */
static struct module *module_at(uintptr_t address)
{
    struct module *module = known_module(address);
    if (module)
        return module;
    struct search search = {.address = address};
    struct probe_shelter shelter;
    dl_iterate_phdr(find_module, &search);
    probe_lock(&shelter);
    if (search.high && !(module = known_module(address)) && (module = probe_keep(sizeof *module))) {
        *module =
            (struct module){modules, search.bias, search.low, search.high, search.is_cpp, {0}};
        find_file(address, &module->file);
        probe_ask(RAW_ASK_MODULE, &module->file, address_size(&module->file), NULL, 0);
        modules = module;
    }
    probe_unlock(&shelter);
    return module;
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

static probe_function define(struct module *module, uintptr_t address)
{
    struct raw_address *file = &module->file;
    probe_function function;
    /* clang instruments the C library's inline functions, under their outline addresses. */
    if (((uintptr_t)&probe >= module->low && (uintptr_t)&probe < module->high) ||
        glob_matches("*/libc.so*", file->path) || glob_matches("*/libc-2.*", file->path))
        return FUNCTION_KNOWN;
    file->address = address - module->bias;
    /* In C++, the standard library's templates are instrumented with the program. */
    if ((module->is_cpp || rules_name_functions()) &&
        probe_ask(RAW_ASK_FUNCTION, file, address_size(file), &function, sizeof function))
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
    struct module *module = module_at(address);
    probe_lock(&shelter);
    probe_function function = probe_table_get(&native_functions, address);
    if (!function) {
        function = define(module ? module : &no_module, address);
        probe_table_put(&native_functions, address, function);
    }
    probe_unlock(&shelter);
    probe_unshelter(&outer);
    return function;
}

/* Another library may come to lie where this one was. */
PROBE_EXPORT int
dlclose(void *handle) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    int result = NEXT(dlclose)(handle);
    modules_check();
    for (struct module *module = modules; module; module = module->next) {
        struct search search = {.address = module->low};
        if (module->high && (dl_iterate_phdr(find_module, &search), !search.high)) {
            probe_table_forget(&native_functions, module->low, module->high);
            module->high = 0;
        }
    }
    return result;
}
