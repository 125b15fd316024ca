#include "probes/runtimes/shared/imports.h"

#include "probes/core/process.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

void (*probe_on_load)(void);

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

static bool replace_import(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) size,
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
                probe_patch((void **)(module->l_addr + relocations[i].r_offset), function);
    }
    return is_replaced;
}

bool import_replace(const void *address, const char *name, void *function)
{
    Dl_info unused;
    struct link_map *module = NULL;
    if (!dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP))
        return false;
    bool is_replaced = replace_import(module, DT_JMPREL, DT_PLTRELSZ, name, function);
    return replace_import(module, DT_RELA, DT_RELASZ, name, function) || is_replaced;
}
