/* Before 3.12 nothing announces a thread, least of all one that C code has made. But each stores
 * its new state with pthread_setspecific, so the interpreter's own import of that is replaced. */
#include "probes/runtimes/python/python.h"

#include <link.h>
#include <pthread.h>

static void (*greet_thread)(void *thread_state);

static int set_specific(pthread_key_t key, const void *value)
{
    int error = pthread_setspecific(key, value);
    if (value && value == py.PyGILState_GetThisThreadState())
        greet_thread((void *)value);
    return error;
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

static bool replace_import(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *relocations = dynamic_table(module, table);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    bool is_replaced = false;
    for (size_t i = 0; relocations && i < dynamic_entry(module, size) / sizeof *relocations; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol && !strcmp(names + symbols[symbol].st_name, "pthread_setspecific"))
            is_replaced |= probe_patch((void **)(module->l_addr + relocations[i].r_offset),
                                       (void *)set_specific);
    }
    return is_replaced;
}

bool threads_follow(void (*greet)(void *thread_state))
{
    Dl_info unused;
    struct link_map *module = NULL;
    greet_thread = greet;
    /* A program may have a stub of its own for a function, but never a copy of this text. */
    if (!dladdr1(type_body(py.PyCode_Type)->name, &unused, (void **)&module, RTLD_DL_LINKMAP))
        return false;
    bool is_replaced = replace_import(module, DT_JMPREL, DT_PLTRELSZ);
    return replace_import(module, DT_RELA, DT_RELASZ) || is_replaced;
}
