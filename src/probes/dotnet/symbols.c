/* Reads files and lines from a portable PDB. Its first two tables are all that is needed: the
 * documents, and each method's sequence points. */
#include "probes/dotnet/metadata.h"

#include <limits.h>
#include <stdio.h>

enum {
    METADATA_MAGIC = 0x424a5342,
    TABLE_DOCUMENT = 0x30,
    WIDE_GUIDS = 2,
    WIDE_BLOBS = 4,
};

struct symbols {
    struct blob rows, blobs;
    uint32_t document_count, method_count;
    uint32_t blob_size, document_size; /* of an index into each */
    uint32_t document_row_size;
    const char *paths[]; /* of the documents that were asked for */
};

static struct symbols no_symbols;

static struct blob part(struct blob whole, uint64_t offset, uint64_t size)
{
    uint64_t room = (uint64_t)(whole.end - whole.at);
    if (offset >= room)
        return (struct blob){whole.end, whole.end};
    return (struct blob){whole.at + offset,
                         size < room - offset ? whole.at + offset + size : whole.end};
}

static uint32_t take(struct blob *blob, uint32_t size)
{
    uint32_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value |= (uint32_t)blob_byte(blob) << 8 * i;
    return value;
}

static struct blob find_stream(struct blob file, const char *wanted)
{
    struct blob header = part(file, 12, UINT32_MAX);
    uint64_t version_size = take(&header, 4);
    header = part(header, version_size + 2, UINT32_MAX);
    for (uint32_t count = take(&header, 2); count--;) {
        uint32_t offset = take(&header, 4), size = take(&header, 4);
        size_t length = strnlen((const char *)header.at, (size_t)(header.end - header.at));
        if (length == strlen(wanted) && !memcmp(header.at, wanted, length))
            return part(file, offset, size);
        header = part(header, (length + 4) & ~(size_t)3, UINT32_MAX);
    }
    return part(file, 0, 0);
}

/* An assembly holds its PDB's id, so one left from another build is not believed. */
static bool belongs(struct blob file, const char *assembly)
{
    size_t size = 0;
    struct blob id = part(find_stream(file, "#Pdb"), 0, 16);
    const void *content = id.end - id.at == 16 ? map_file(assembly, &size) : NULL;
    bool found = content && memmem(content, size, id.at, 16);
    probe_unmap((void *)content, size);
    return found;
}

static struct symbols *read_tables(struct blob file)
{
    struct blob tables = part(find_stream(file, "#~"), 6, UINT32_MAX);
    uint32_t widths = take(&tables, 2), low = take(&tables, 4), high = take(&tables, 4);
    if (low || (high & 0x3ffff) != 3U << (TABLE_DOCUMENT - 32))
        return NULL;
    struct blob counts = part(tables, 8, UINT32_MAX);
    struct blob rows = part(counts, 4 * (uint64_t)__builtin_popcount(high), UINT32_MAX);
    uint32_t documents = take(&counts, 4), blob_size = widths & WIDE_BLOBS ? 4 : 2;
    struct symbols *symbols = documents <= (size_t)(rows.end - rows.at)
                                  ? probe_keep(sizeof *symbols + documents * sizeof(char *))
                                  : NULL;
    if (symbols)
        *symbols =
            (struct symbols){.rows = rows,
                             .blobs = find_stream(file, "#Blob"),
                             .document_count = documents,
                             .method_count = take(&counts, 4),
                             .blob_size = blob_size,
                             .document_size = documents > UINT16_MAX ? 4 : 2,
                             .document_row_size = 2 * blob_size + (widths & WIDE_GUIDS ? 8 : 4)};
    return symbols;
}

/* It is copied, since a build may cut the file short while the program runs. */
static struct symbols *open_symbols(const struct module *module)
{
    char path[PATH_MAX];
    size_t size = 0;
    snprintf(path, sizeof path, "%.*s.pdb", (int)strlen(module->path) - 4, module->path);
    const void *mapped = *module->path ? map_file(path, &size) : NULL;
    uint8_t *copy = mapped ? probe_map(size) : NULL;
    struct symbols *symbols = NULL;
    if (copy) {
        struct blob file = {memcpy(copy, mapped, size), copy + size}, magic = file;
        if (take(&magic, 4) == METADATA_MAGIC && belongs(file, module->path))
            symbols = read_tables(file);
        if (!symbols)
            probe_notice("PDB files that are not portable, or are of another build", path);
    }
    probe_unmap((void *)mapped, size);
    probe_unmap(symbols ? NULL : copy, size);
    return symbols ? symbols : &no_symbols;
}

static struct blob blob_at(const struct symbols *symbols, uint32_t offset)
{
    struct blob rest = part(symbols->blobs, offset, UINT32_MAX);
    uint32_t size = blob_number(&rest);
    return part(rest, 0, size);
}

/* A name is a separator, then the parts that it joins. */
static const char *document_path(struct symbols *symbols, uint32_t index)
{
    if (symbols->paths[index])
        return symbols->paths[index];
    struct blob row = part(symbols->rows, (uint64_t)index * symbols->document_row_size, 4);
    struct blob name = blob_at(symbols, take(&row, symbols->blob_size));
    char path[PATH_MAX] = "", separator[] = {(char)blob_byte(&name), '\0'};
    for (int size = 0, count = 0; name.at < name.end && size < PATH_MAX; count++) {
        struct blob piece = blob_at(symbols, blob_number(&name));
        size += snprintf(path + size, sizeof path - (size_t)size, "%s%.*s", count ? separator : "",
                         (int)(piece.end - piece.at), (const char *)piece.at);
    }
    return symbols->paths[index] = keep_text(path);
}

/* The line of the first point that is not hidden, or 0. */
static uint32_t first_line(struct blob points, uint32_t *document)
{
    blob_number(&points); /* the signature of its locals */
    if (!*document)
        *document = blob_number(&points);
    for (bool is_first = true; points.at < points.end; is_first = false) {
        if (!blob_number(&points) && !is_first) {
            *document = blob_number(&points);
            continue;
        }
        uint32_t lines = blob_number(&points), columns = blob_number(&points);
        if (lines || columns)
            return blob_number(&points);
    }
    return 0;
}

void find_source(struct module *module, token method, struct function_facts *facts)
{
    if (!module->symbols)
        module->symbols = open_symbols(module);
    struct symbols *symbols = module->symbols;
    uint64_t index = (method & TOKEN_ROW) - 1;
    if (index >= symbols->method_count)
        return;
    uint64_t offset = (uint64_t)symbols->document_count * symbols->document_row_size +
                      index * (symbols->document_size + symbols->blob_size);
    struct blob row = part(symbols->rows, offset, 8);
    uint32_t document = take(&row, symbols->document_size);
    uint32_t line = first_line(blob_at(symbols, take(&row, symbols->blob_size)), &document);
    if (line && document - 1 < symbols->document_count) {
        facts->file = document_path(symbols, document - 1);
        facts->line = line;
    }
}
