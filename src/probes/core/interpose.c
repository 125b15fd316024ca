/* Standing between the program and a library. */
#include "probes/core/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker's names for the ends of a section. */
extern struct probe_next __start_probe_nexts[] __attribute__((visibility("hidden")));
extern struct probe_next __stop_probe_nexts[] __attribute__((visibility("hidden")));

static bool all_looked_up;

void *probe_next(struct probe_next *next)
{
    int saved = errno;
    if (!all_looked_up)
        next->found = exports_find(next->name, NULL);
    errno = saved;
    return next->found;
}

__attribute__((constructor(101))) static void look_up_all(void)
{
    int saved = errno;
    for (struct probe_next *next = __start_probe_nexts; next != __stop_probe_nexts; next++)
        if (!next->found)
            probe_next(next);
    all_looked_up = true;
    /* The program may have a copy of it, which is then the one that is kept up. */
    if (exports_find("__libc_single_threaded", NULL))
        probe.is_alone = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    dlerror();
    errno = saved;
}

static void *find_in(const char *library, const char *name)
{
    Dl_info found, own;
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (handle)
        NEXT(dlclose)(handle);
    return symbol && dladdr(symbol, &found) && dladdr(&probe, &own) &&
                   found.dli_fbase != own.dli_fbase
               ? symbol
               : NULL;
}

void *probe_next_for(const void *caller, const char *name)
{
    int saved = errno;
    Dl_info module;
    void *next = dlsym(RTLD_NEXT, name);
    if (!next && dladdr(caller, &module))
        next = find_in(module.dli_fname, name);
    if (!next)
        next = find_in("libstdc++.so.6", name);
    if (!next)
        next = find_in("libc++abi.so.1", name);
    errno = saved;
    return next;
}

/* 1 if the address is in a page that the loader made read-only, and 2 if it is writable. */
static int find_protection(struct dl_phdr_info *module, size_t size, void *address)
{
    (void)size;
    int found = 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO)
            end &= -(uintptr_t)getpagesize();
        if ((uintptr_t)address < start || (uintptr_t)address >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO)
            return 1;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            found = 2;
    }
    return found;
}

bool probe_patch(void **slot, void *value)
{
    void *page = (void *)((uintptr_t)slot & -(uintptr_t)getpagesize());
    int protection = dl_iterate_phdr(find_protection, slot);
    if (!protection || (protection == 1 && KERNEL(mprotect, page, 1, PROT_READ | PROT_WRITE)))
        return false;
    *slot = value;
    if (protection == 1)
        KERNEL(mprotect, page, 1, PROT_READ);
    return true;
}
