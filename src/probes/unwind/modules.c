#include "probes/unwind/modules.h"
#include "probes/abi/program.h"

#include "probes/unwind/mappings.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/shared.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#define GENERATED_CODE "[generated code]"

enum {
    SEGMENTS_MOST = 64
};

struct search {
    uintptr_t address;
    struct mapping header, found; /* the first is the latest start of a file */
};

static struct module *_Atomic modules;
static struct probe_table *watched[4];
_Atomic uint32_t modules_age;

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

static size_t fetch_from(const struct module *module, void *to, uintptr_t address, size_t size)
{
    if (!module->is_probe)
        return memory_fetch(to, address, size);
    memcpy(to, (const void *)address, size);
    return size;
}

static bool read_headers(struct module *module, uintptr_t address)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[SEGMENTS_MOST];
    uintptr_t high = 0;
    if (fetch_from(module, &header, module->low, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG))
        return false;
    module->readable_end = module->low;
    size_t count = header.e_phnum < SEGMENTS_MOST ? header.e_phnum : SEGMENTS_MOST;
    size_t size =
        fetch_from(module, segments, module->low + header.e_phoff, count * sizeof *segments);
    for (size_t i = 0; i < size / sizeof *segments; i++)
        take_segment(module, &segments[i], &high);
    module->high = high;
    module->frames_end = (const uint8_t *)high;
    if (!module->is_permanent)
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
    memmove(module->file.path, path, strlen(path) + 1);
    module->is_runtime = program_is_runtime(path);
    module->is_interpreter = is_interpreter(path);
    module->is_probe = (uintptr_t)&probe >= module->low && (uintptr_t)&probe < module->high;
    if (*path != '/' || module->is_probe || !kernel_stat(path, &status))
        return;
    module->file.mtime = raw_mtime(&status);
    module->key = shared_key(probe_hash(1, path), module->file.mtime) | 1;
    if (module->is_runtime || shared_get(module->key))
        return;
    probe_ask(RAW_ASK_MODULE, &module->file, module_file_size(module), NULL, 0);
    shared_put(module->key, 1);
}

static void forget(struct module *module)
{
    uintptr_t high = atomic_exchange(&module->high, 0);
    modules_age++;
    for (size_t i = 0; i < sizeof watched / sizeof *watched && watched[i]; i++)
        probe_table_forget(watched[i], module->low, high);
}

static bool is_still_there(const struct module *module)
{
    uint64_t start = 0;
    if (module->is_permanent)
        return true;
    uintptr_t at = module->frame_index ? (uintptr_t)module->frame_index : module->low;
    return memory_fetch(&start, at, sizeof start)
               ? !module->frame_index || start == module->frame_index_start
               : !memory_can_fetch();
}

/* The probe, the C library and the program are on nearly every stack, and the kernel takes long to
 * list them. The loader's list is safe to read as far as those, since they never go. */
static const struct link_map *permanent_around(uintptr_t address)
{
    /* A program that was given to the loader is not the one that the kernel knows. */
    const struct link_map *map = getauxval(AT_BASE) ? _r_debug.r_map : NULL;
    if (map && address < (uintptr_t)map->l_ld && address >= getauxval(AT_PHDR))
        return map;
    for (; map; map = map->l_next) {
        bool is_libc = !strcmp(basename(map->l_name), "libc.so.6");
        if ((is_libc || map->l_ld == _DYNAMIC) && *map->l_name == '/' && map->l_addr &&
            address >= map->l_addr && address < (uintptr_t)map->l_ld)
            return map;
        if (is_libc)
            break;
    }
    return NULL;
}

static struct module *find_permanent(uintptr_t address)
{
    static struct module *spare;
    const struct link_map *map = permanent_around(address);
    struct module *module = spare;
    if (!map || (!module && !(module = spare = probe_keep(sizeof *module))))
        return NULL;
    char *path = module->file.path;
    bool is_program = map == _r_debug.r_map;
    long size = is_program ? KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", path,
                                    sizeof module->file.path - 1)
                           : 0;
    path[size > 0 ? size : 0] = '\0';
    module->is_permanent = true;
    module->is_probe = map->l_ld == _DYNAMIC;
    module->low = is_program ? getauxval(AT_PHDR) & -(uintptr_t)RAW_PAGE : map->l_addr;
    if (size < 0 || !read_headers(module, address) || module->bias != map->l_addr)
        return NULL;
    spare = NULL;
    name_module(module, is_program ? path : map->l_name);
    module->next = modules;
    modules = module;
    return module;
}

struct module *module_of_code(uintptr_t address)
{
    /* glibc unloads some libraries of its own with no call of dlclose. */
    struct module *module = module_known(address);
    if (module && is_still_there(module))
        return module;
    if (module)
        forget(module);
    if ((module = find_permanent(address)))
        return module;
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
