#include "probes/unwind/modules.h"
#include "probes/abi/program.h"

#include "probes/unwind/mappings.h"
#include "probes/unwind/memory.h"

#include <dlfcn.h>
#include <link.h>

#define GENERATED_CODE "[generated code]"

struct search {
    uintptr_t address;
    struct mapping header, found; /* the first is the latest start of a file */
};

static struct module *_Atomic modules;
static struct probe_table *watched[4];

struct module *module_known(uintptr_t address)
{
    struct module *module = modules;
    while (module && (address < module->low || address >= module->high))
        module = module->next;
    return module;
}

/* False once the search is over. */
static bool take_mapping(struct mapping mapping, void *context)
{
    struct search *search = context;
    /* lld maps the first page of a small file more than once. */
    if (!mapping.offset && *mapping.path && mapping.start <= search->address &&
        (mapping.inode != search->header.inode || !mapping.inode ||
         mapping.start != search->header.end))
        search->header = mapping;
    else if (!mapping.offset && mapping.start == search->header.end)
        search->header.end = mapping.end;
    if (search->address >= mapping.start && search->address < mapping.end)
        search->found = mapping;
    return search->address >= mapping.end;
}

uintptr_t mapping_start(uintptr_t address)
{
    struct search search = {.address = address};
    mappings_visit(take_mapping, &search);
    return search.found.start;
}

static void take_segment(struct module *module, const ElfW(Phdr) * segment, uintptr_t *high)
{
    if (segment->p_type == PT_LOAD && !*high)
        module->bias = module->low - (segment->p_vaddr & -(uintptr_t)RAW_PAGE);
    uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type == PT_GNU_EH_FRAME)
        module->frame_index = (const uint8_t *)start;
    if (segment->p_type != PT_LOAD)
        return;
    *high = end;
    if (segment->p_flags & PF_R && (start & -(uintptr_t)RAW_PAGE) <= module->readable_end)
        module->readable_end = (end + RAW_PAGE - 1) & -(uintptr_t)RAW_PAGE;
}

static bool read_headers(struct module *module, uintptr_t address)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    uintptr_t high = 0;
    if (memory_fetch(&header, module->low, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG))
        return false;
    module->readable_end = module->low;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (memory_fetch(&segment, module->low + header.e_phoff + i * sizeof segment,
                         sizeof segment) == sizeof segment)
            take_segment(module, &segment, &high);
    module->high = high;
    module->frames_end = (const uint8_t *)high;
    memory_fetch(&module->frame_index_start, (uintptr_t)module->frame_index,
                 sizeof module->frame_index_start);
    return address < high;
}

static bool is_interpreter(const char *path)
{
    const char *name = basename(path);
    name += strncmp(name, "lib", 3) ? 0 : 3;
    return !strncmp(name, "python", 6) || !strncmp(name, "ruby", 4) ||
           !strcmp(name, "coreclr.so") || !strcmp(name, GENERATED_CODE);
}

size_t module_file_size(const struct module *module)
{
    return offsetof(struct raw_address, path) + strlen(module->file.path) + 1;
}

static void name_module(struct module *module, const char *path)
{
    struct stat status;
    stpcpy(module->file.path, path);
    module->is_runtime = program_is_runtime(path);
    module->is_interpreter = is_interpreter(path);
    module->is_probe = (uintptr_t)&probe >= module->low && (uintptr_t)&probe < module->high;
    if (*path != '/' || module->is_probe || !kernel_stat(path, &status))
        return;
    module->file.mtime = raw_mtime(&status);
    if (!module->is_runtime)
        probe_ask(RAW_ASK_MODULE, &module->file, module_file_size(module), NULL, 0);
}

static void forget(struct module *module)
{
    uintptr_t high = atomic_exchange(&module->high, 0);
    for (size_t i = 0; i < sizeof watched / sizeof *watched && watched[i]; i++)
        probe_table_forget(watched[i], module->low, high);
}

static bool is_still_there(const struct module *module)
{
    uint64_t start = 0;
    uintptr_t at = module->frame_index ? (uintptr_t)module->frame_index : module->low;
    return memory_fetch(&start, at, sizeof start)
               ? !module->frame_index || start == module->frame_index_start
               : !memory_can_fetch();
}

struct module *module_of_code(uintptr_t address)
{
    /* glibc unloads some libraries of its own with no call of dlclose. */
    struct module *module = module_known(address);
    if (module && is_still_there(module))
        return module;
    if (module)
        forget(module);
    struct search search = {.address = address};
    mappings_visit(take_mapping, &search);
    const struct mapping *found = &search.found;
    if (!found->is_code || strlen(found->path) >= sizeof module->file.path ||
        !(module = probe_keep(sizeof *module)))
        return NULL;
    module->low = search.header.start;
    if (*found->path && search.header.inode == found->inode && read_headers(module, address)) {
        name_module(module, found->path);
    } else {
        memset(module, 0, sizeof *module);
        module->low = found->start;
        module->high = found->end;
        name_module(module, GENERATED_CODE);
    }
    module->next = modules;
    modules = module;
    return module;
}

const ElfW(Phdr) * module_segment(const struct dl_phdr_info *info, uintptr_t address, size_t size)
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

uintptr_t module_first_code(const struct dl_phdr_info *info)
{
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
            return info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
    return 0;
}

static int learn_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    module_of_code(module_first_code(info));
    probe_unlock(&shelter);
    return 0;
}

void modules_learn_all(void)
{
    dl_iterate_phdr(learn_module, NULL);
}

/* Another library may come to lie where this one was. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    for (struct module *module = modules; module; module = module->next)
        if (module->high && !is_still_there(module))
            forget(module);
    return result;
}

void modules_watch(struct probe_table *table)
{
    size_t i = 0;
    while (watched[i] && watched[i] != table)
        i++;
    watched[i] = table;
}

void modules_distrust(uintptr_t low, uintptr_t high)
{
    for (struct module *module = modules; module; module = module->next)
        if (low < module->readable_end && high > module->low)
            module->readable_end = 0;
}
