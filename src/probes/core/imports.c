/* The probe's own calls of memcpy, strlen and the rest must reach the C library's. Otherwise they
 * go to whatever defines those names first: the program, whose code must not run inside the probe,
 * or a sanitizer, which takes the probe's memory for the program's and reports races in it. */
#include "probes/core/internal.h"

#include <link.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* The loader makes some of these addresses absolute, and leaves others. */
static const void *dynamic_table(ElfW(Sxword) tag)
{
    uintptr_t base = (uintptr_t)&__ehdr_start;
    for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
    return NULL;
}

static const char *version_name(ElfW(Half) number, const char *strings)
{
    for (const ElfW(Verneed) *library = dynamic_table(DT_VERNEED); library;
         library = library->vn_next ? (const void *)((const char *)library + library->vn_next)
                                    : NULL) {
        const ElfW(Vernaux) *version = (const void *)((const char *)library + library->vn_aux);
        for (int i = 0; i < library->vn_cnt; i++) {
            if (version->vna_other == number)
                return strings + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
    }
    return NULL;
}

/* What one allocator gave, another must not free; and the loader's work is a sanitizer's to see. */
static bool stays_shared(const char *name)
{
    static const char *const patterns[] = {
        "*alloc", "free",   "strdup", "*asprintf", "dl*",     "*env",          "*dir",
        "*dir64", "fdopen", "fclose", "abort",     "*spawn*", "pthread_detach"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (glob_matches(patterns[i], name))
            return true;
    return false;
}

/* Only the C library's own definitions carry its versions. */
void imports_bind(void)
{
    uintptr_t base = (uintptr_t)&__ehdr_start;
    const ElfW(Rela) *relocations = dynamic_table(DT_JMPREL);
    const ElfW(Sym) *symbols = dynamic_table(DT_SYMTAB);
    const ElfW(Half) *versions = dynamic_table(DT_VERSYM);
    const char *strings = dynamic_table(DT_STRTAB);
    size_t count = ((uintptr_t)dynamic_table(DT_PLTRELSZ) - base) / sizeof *relocations;
    for (size_t i = 0; relocations && versions && strings && i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        const char *name = strings + symbols[symbol].st_name;
        const char *version = version_name(versions[symbol], strings);
        void **slot = (void **)(base + relocations[i].r_offset);
        void *own = version ? exports_find(name, version) : NULL;
        if (own && own != *slot && !stays_shared(name))
            probe_patch(slot, own);
    }
}
