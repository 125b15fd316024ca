#include "probes/runtimes/shared/imports.h"

#include "probes/core/process.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static struct load_watch *watches;

void probe_watch_loads(struct load_watch *watch)
{
    watch->next = watches;
    watches = watch;
}

void probe_tell_of_load(void)
{
    for (const struct load_watch *watch = watches; watch; watch = watch->next)
        watch->loaded();
}

/* `name` is a pattern, and becomes the path that was found. */
static int find_library(struct dl_phdr_info *module, size_t size, void *name)
{
    (void)size;
    bool is_it = glob_matches(*(const char **)name, basename(module->dlpi_name));
    if (is_it)
        *(const char **)name = module->dlpi_name;
    return is_it;
}

void *library_named(const char *pattern)
{
    return dl_iterate_phdr(find_library, &pattern) ? dlopen(pattern, RTLD_LAZY | RTLD_NOLOAD)
                                                   : NULL;
}

static uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = module->l_ld;
    while (entry->d_tag && entry->d_tag != tag)
        entry++;
    return entry->d_tag ? entry->d_un.d_val : 0;
}

/* glibc makes these addresses absolute, unless they are in read-only memory. */
static const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_entry(module, tag);
    return (const void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

static bool replace_in_table(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) size,
                             const char *name, void *function)
{
    const ElfW(Rela) *relocations = dynamic_table(module, table);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    bool is_replaced = false;
    for (size_t i = 0; relocations && i < dynamic_entry(module, size) / sizeof *relocations; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol && !strcmp(names + symbols[symbol].st_name, name))
            is_replaced |=
                function
                    ? probe_patch((void **)(module->l_addr + relocations[i].r_offset), function)
                    : symbols[symbol].st_shndx == SHN_UNDEF;
    }
    return is_replaced;
}

/* With no function, it only says whether the module takes that from another. */
static bool replace_import(const struct link_map *module, const char *name, void *function)
{
    bool is_replaced = replace_in_table(module, DT_JMPREL, DT_PLTRELSZ, name, function);
    return replace_in_table(module, DT_RELA, DT_RELASZ, name, function) || is_replaced;
}

static const struct link_map *module_at(const void *address)
{
    Dl_info unused;
    struct link_map *module = NULL;
    return dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

bool import_replace(const void *address, const char *name, void *function)
{
    const struct link_map *module = module_at(address);
    return module && replace_import(module, name, function);
}

void imports_replace_unless(const char *name, void *function, const char *unless)
{
    const struct link_map *module = module_at(&watches);
    while (module && module->l_prev)
        module = module->l_prev;
    for (; module; module = module->l_next)
        if (module->l_ld && replace_import(module, name, NULL) &&
            !replace_import(module, unless, NULL))
            replace_import(module, name, function);
}
