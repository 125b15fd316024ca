/* Finds a symbol in the libraries after the probe. dlsym takes several times as long, for some
 * hundreds of names in every process, and up to glibc 2.33 it calls the program's allocator, which
 * may be the very code that is starting. */
#include "probes/core/internal.h"

#include <dlfcn.h>
#include <link.h>

enum {
    LIBRARIES_MOST = 32,
    VERSION_HIDDEN = 0x8000,
    WORD_BITS = 8 * sizeof(ElfW(Addr)),
};

/* DT_GNU_HASH. The words of a Bloom filter, the buckets and the chains follow. */
struct hash_table {
    uint32_t bucket_count, first_symbol, word_count, shift;
};

struct exports {
    uintptr_t bias;
    const struct hash_table *table;
    const ElfW(Sym) * symbols;
    const char *strings;
    const ElfW(Half) * versions;
    const ElfW(Verdef) * definitions;
};

/* The first few, which are read once. */
static struct exports libraries[LIBRARIES_MOST];
static const struct link_map *rest;
static size_t library_count;
static atomic_bool is_listed;

/* The loader makes some of these addresses absolute, and leaves others. */
static struct exports exports_of(const struct link_map *map)
{
    struct exports found = {.bias = map->l_addr};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        const void *table = (const void *)(address + (address < found.bias ? found.bias : 0));
        if (entry->d_tag == DT_GNU_HASH)
            found.table = table;
        else if (entry->d_tag == DT_SYMTAB)
            found.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            found.strings = table;
        else if (entry->d_tag == DT_VERSYM)
            found.versions = table;
        else if (entry->d_tag == DT_VERDEF)
            found.definitions = table;
    }
    return found;
}

/* Threads that come here together write the same. */
static void list_libraries(void)
{
    const struct link_map *map = _r_debug.r_map;
    size_t count = 0;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    for (; map && map->l_next && count < LIBRARIES_MOST; map = map->l_next)
        libraries[count++] = exports_of(map->l_next);
    rest = map ? map->l_next : NULL;
    library_count = count;
    is_listed = true;
}

/* The program may have a strcmp of its own. */
static bool is_same(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static bool has_version(const struct exports *library, size_t symbol, const char *version)
{
    ElfW(Half) number = library->versions ? library->versions[symbol] : VER_NDX_GLOBAL;
    if (!version)
        return !(number & VERSION_HIDDEN);
    for (const ElfW(Verdef) *each = library->definitions; each;
         each = each->vd_next ? (const void *)((const char *)each + each->vd_next) : NULL) {
        const ElfW(Verdaux) *name = (const void *)((const char *)each + each->vd_aux);
        if (each->vd_ndx == (number & ~VERSION_HIDDEN))
            return is_same(library->strings + name->vda_name, version);
    }
    return false;
}

struct query {
    const char *name, *version;
    uint32_t hash;
};

static const ElfW(Sym) * find_in(const struct exports *library, const struct query *query)
{
    const struct hash_table *table = library->table;
    const ElfW(Addr) *words = (const void *)(table + 1);
    const uint32_t *buckets = (const void *)(words + table->word_count);
    uint32_t hash = query->hash;
    ElfW(Addr) word = words[hash / WORD_BITS & (table->word_count - 1)];
    if (!(word >> hash % WORD_BITS & word >> (hash >> table->shift) % WORD_BITS & 1))
        return NULL;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        uint32_t link = buckets[table->bucket_count + i - table->first_symbol];
        const ElfW(Sym) *symbol = &library->symbols[i];
        if ((link | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            is_same(library->strings + symbol->st_name, query->name) &&
            has_version(library, i, query->version))
            return symbol;
        if (link & 1)
            break;
    }
    return NULL;
}

static struct query query_for(const char *name, const char *version)
{
    struct query query = {name, version, 5381};
    while (*name)
        query.hash = query.hash * 33 + (unsigned char)*name++;
    return query;
}

/* False if only the loader can tell. */
static bool search(const struct exports *library, const struct query *query, void **found)
{
    if (!library->table)
        return false;
    const ElfW(Sym) *symbol = find_in(library, query);
    *found = symbol ? (void *)(library->bias + symbol->st_value) : NULL;
#ifdef __x86_64__
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return *found = ((void *(*)(void)) * found)(), true;
#endif
    return !symbol || ELF64_ST_TYPE(symbol->st_info) <= STT_FUNC;
}

void *exports_find(const char *name, const char *version)
{
    struct query query = query_for(name, version);
    void *found = NULL;
    if (!is_listed)
        list_libraries();
    bool is_sure = library_count;
    for (size_t i = 0; is_sure && !found && i < library_count; i++)
        is_sure = search(&libraries[i], &query, &found);
    if (is_sure && (found || !rest))
        return found;
    return version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
}
