/* Finds the portable PDB beside an assembly, and in it where each method begins. */
#include "probes/abi/pdb.h"
#include "probes/runtimes/dotnet/metadata.h"

struct symbols {
    struct pdb pdb;
    const char *paths[]; /* of the documents that were asked for */
};

static struct symbols no_symbols;

/* One that is left from another build is not believed. */
static struct symbols *read_symbols(const struct module *module, struct blob file)
{
    struct pdb pdb;
    if (!pdb_open(&pdb, file) || !file_holds(module->path, pdb.id, PDB_ID_SIZE))
        return NULL;
    struct symbols *symbols = probe_keep(sizeof *symbols + pdb.document_count * sizeof(char *));
    if (symbols)
        symbols->pdb = pdb;
    return symbols;
}

/* It is copied, since a build may cut the file short while the program runs. */
static struct symbols *open_symbols(const struct module *module)
{
    char path[PATH_MAX];
    size_t size = 0;
    const void *mapped = module_symbols_path(module, path) ? map_file(path, &size) : NULL;
    uint8_t *copy = mapped ? probe_map(size) : NULL;
    struct symbols *symbols =
        copy ? read_symbols(module, (struct blob){memcpy(copy, mapped, size), copy + size}) : NULL;
    if (copy && !symbols)
        probe_notice("PDB files that are not portable, or are of another build", path);
    probe_unmap((void *)mapped, size);
    probe_unmap(symbols ? NULL : copy, size);
    return symbols ? symbols : &no_symbols;
}

void find_source(struct module *module, token method, struct function_facts *facts)
{
    char path[PATH_MAX];
    if (!module->symbols)
        module->symbols = open_symbols(module);
    struct symbols *symbols = module->symbols;
    uint32_t document, line = pdb_line(&symbols->pdb, method, 0, &document);
    if (!line)
        return;
    if (!symbols->paths[document] && pdb_document(&symbols->pdb, document, path, sizeof path))
        symbols->paths[document] = keep_text(path);
    facts->file = symbols->paths[document];
    facts->line = line;
}

uint32_t find_line(const struct module *module, token method, uint32_t offset, const char *file)
{
    uint32_t document, line = pdb_line(&module->symbols->pdb, method, offset, &document);
    const char *path = line ? module->symbols->paths[document] : NULL;
    return path && !strcmp(path, file) ? line : 0;
}
