/* Its first two tables are all that is needed: the documents, and each method's sequence points. */
#include "probes/abi/pdb.h"

#include <string.h>

enum {
    METADATA_MAGIC = 0x424a5342,
    TOKEN_ROW = 0xffffff,
    TABLE_DOCUMENT = 0x30,
    WIDE_GUIDS = 2,
    WIDE_BLOBS = 4,
};

static uint32_t take(struct blob *blob, uint32_t size)
{
    uint32_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value |= (uint32_t)blob_byte(blob) << 8 * i;
    return value;
}

static struct blob find_stream(struct blob file, const char *wanted)
{
    struct blob header = blob_part(file, 12, UINT32_MAX);
    uint64_t version_size = take(&header, 4);
    header = blob_part(header, version_size + 2, UINT32_MAX);
    for (uint32_t count = take(&header, 2); count--;) {
        uint32_t offset = take(&header, 4), size = take(&header, 4);
        size_t length = strnlen((const char *)header.at, (size_t)(header.end - header.at));
        if (length == strlen(wanted) && !memcmp(header.at, wanted, length))
            return blob_part(file, offset, size);
        header = blob_part(header, (length + 4) & ~(size_t)3, UINT32_MAX);
    }
    return blob_part(file, 0, 0);
}

bool pdb_open(struct pdb *pdb, struct blob file)
{
    struct blob magic = file, id = blob_part(find_stream(file, "#Pdb"), 0, PDB_ID_SIZE);
    struct blob tables = blob_part(find_stream(file, "#~"), 6, UINT32_MAX);
    uint32_t widths = take(&tables, 2), low = take(&tables, 4), high = take(&tables, 4);
    if (take(&magic, 4) != METADATA_MAGIC || id.end - id.at != PDB_ID_SIZE || low ||
        (high & 0x3ffff) != 3U << (TABLE_DOCUMENT - 32))
        return false;
    struct blob counts = blob_part(tables, 8, UINT32_MAX);
    pdb->id = id.at;
    pdb->rows = blob_part(counts, 4 * (uint64_t)__builtin_popcount(high), UINT32_MAX);
    pdb->blobs = find_stream(file, "#Blob");
    pdb->document_count = take(&counts, 4);
    pdb->method_count = take(&counts, 4);
    pdb->blob_size = widths & WIDE_BLOBS ? 4 : 2;
    pdb->document_size = pdb->document_count > UINT16_MAX ? 4 : 2;
    pdb->document_row_size = 2 * pdb->blob_size + (widths & WIDE_GUIDS ? 8 : 4);
    return (uint64_t)pdb->document_count * pdb->document_row_size <=
           (uint64_t)(pdb->rows.end - pdb->rows.at);
}

static struct blob blob_at(const struct pdb *pdb, uint32_t offset)
{
    struct blob rest = blob_part(pdb->blobs, offset, UINT32_MAX);
    uint32_t size = blob_number(&rest);
    return blob_part(rest, 0, size);
}

/* A name is a separator, then the parts that it joins. */
bool pdb_document(const struct pdb *pdb, uint32_t document, char *path, size_t room)
{
    struct blob row = blob_part(pdb->rows, (uint64_t)document * pdb->document_row_size, 4);
    struct blob name = blob_at(pdb, take(&row, pdb->blob_size));
    char separator = (char)blob_byte(&name);
    size_t size = 0;
    for (bool is_first = true; name.at < name.end; is_first = false) {
        struct blob piece = blob_at(pdb, blob_number(&name));
        size_t length = (size_t)(piece.end - piece.at);
        if (size + length + 2 > room)
            return false;
        if (separator && !is_first)
            path[size++] = separator;
        memcpy(path + size, piece.at, length);
        size += length;
    }
    path[size] = '\0';
    return true;
}

/* Its sign is in its lowest bit, and how far that reaches depends on its size. */
static uint32_t signed_number(struct blob *blob)
{
    const uint8_t *start = blob->at;
    uint32_t number = blob_number(blob), size = (uint32_t)(blob->at - start);
    return (number >> 1) - (number & 1 ? 1U << (size == 1 ? 6 : size == 2 ? 13 : 28) : 0);
}

/* The line of the last point at or before an offset, or else of the first. Hidden points are passed
 * over. Each point is a change from the one before, and a change of 0 in the offset names another
 * document instead. */
static uint32_t line_at(struct blob points, uint32_t wanted, uint32_t *found_document)
{
    blob_number(&points); /* the signature of its locals */
    uint32_t document = *found_document ? *found_document : blob_number(&points);
    uint32_t offset = 0, line = 0;
    for (bool is_first = true; points.at < points.end; is_first = false) {
        uint32_t step = blob_number(&points);
        if (!step && !is_first) {
            document = blob_number(&points);
            continue;
        }
        if ((offset += step) > wanted && line)
            break;
        uint32_t lines = blob_number(&points), columns = blob_number(&points);
        if (!lines && !columns)
            continue;
        line += line ? signed_number(&points) : blob_number(&points);
        blob_number(&points); /* its column */
        *found_document = document;
    }
    return line;
}

uint32_t pdb_line(const struct pdb *pdb, uint32_t method, uint32_t offset, uint32_t *document)
{
    uint32_t index = (method & TOKEN_ROW) - 1;
    if (index >= pdb->method_count)
        return 0;
    uint64_t start = (uint64_t)pdb->document_count * pdb->document_row_size +
                     (uint64_t)index * (pdb->document_size + pdb->blob_size);
    struct blob row = blob_part(pdb->rows, start, 8);
    *document = take(&row, pdb->document_size);
    uint32_t line = line_at(blob_at(pdb, take(&row, pdb->blob_size)), offset, document);
    return --*document < pdb->document_count ? line : 0;
}
