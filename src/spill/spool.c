#include "spill/spool.h"

#include "base/varint.h"

#include <endian.h>

_Static_assert(SPOOL_FIELDS % 2 == 0, "fields are read in pairs");

/* With thousands of spools open, they hold less each. */
enum {
    CHUNK_SIZE = 32 << 10,
    SMALL_CHUNK_SIZE = 512,
    MEMORY_LIMIT = 16 << 20
};

struct spool_chunk {
    int64_t offset;
    size_t size;
};

/* A chunk starts with the width of its records. In a record, each pair of fields has a byte that
 * says how many bytes their changes take, and then those. Unlike varints this needs no branch that
 * the processor could not foresee. Both sides may touch eight bytes past the end. */
static inline unsigned put(unsigned char **at, int64_t value, int64_t *last)
{
    uint64_t change = zigzag((uint64_t)value - (uint64_t)*last);
    unsigned size = top_bit(change) / 8 + (change != 0);
    *last = value;
    memcpy(*at, &(uint64_t){htole64(change)}, sizeof change);
    *at += size;
    return size;
}

static inline void take(const unsigned char **at, unsigned size, int64_t *value)
{
    static const uint64_t masks[16] = {0,          0xff,         0xffff,         0xffffff,
                                       0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                       UINT64_MAX};
    uint64_t word;
    memcpy(&word, *at, sizeof word);
    *at += size;
    *value = (int64_t)((uint64_t)*value + unzigzag(le64toh(word) & masks[size]));
}

static inline unsigned char *put_record(unsigned char *at, const int64_t *record, int64_t *last,
                                        size_t width)
{
    for (size_t i = 0; i + 1 < width; i += 2) {
        unsigned char *sizes = at++;
        unsigned first = put(&at, record[i], &last[i]);
        *sizes = (unsigned char)(first | put(&at, record[i + 1], &last[i + 1]) << 4);
    }
    if (width % 2) {
        unsigned char *size = at++;
        *size = (unsigned char)put(&at, record[width - 1], &last[width - 1]);
    }
    return at;
}

static void write_chunk(struct spool *spool, struct scratch *scratch)
{
    size_t size = spool->unwritten.size;
    *ARRAY_ADD(spool->chunks) =
        (struct spool_chunk){scratch_append(scratch, spool->unwritten.data, size), size};
    scratch->spooled -= size;
    spool->unwritten.size = 0;
}

void spool_flush(struct spool *spool, struct scratch *scratch)
{
    if (spool->unwritten.size)
        write_chunk(spool, scratch);
    buffer_free(&spool->unwritten);
}

void spool_add(struct spool *spool, struct scratch *scratch, const int64_t *record, int width)
{
    if (!spool->count++) {
        spool->last = xmalloc(SPOOL_FIELDS * sizeof *spool->last);
        memset(spool->last, 0xff, SPOOL_FIELDS * sizeof *spool->last);
    }
    if (spool->unwritten.size && *spool->unwritten.data != width)
        write_chunk(spool, scratch);
    unsigned char *start =
        (unsigned char *)buffer_room(&spool->unwritten, (size_t)(width + 2) * VARINT_MAX);
    unsigned char *at = start;
    if (!spool->unwritten.size)
        *at++ = (unsigned char)width;
    at = put_record(at, record, spool->last, (size_t)width);
    spool->unwritten.size += (size_t)(at - start);
    scratch->spooled += (size_t)(at - start);
    if (spool->unwritten.size >= CHUNK_SIZE)
        write_chunk(spool, scratch);
    else if (scratch->spooled > MEMORY_LIMIT && spool->unwritten.size >= SMALL_CHUNK_SIZE)
        spool_flush(spool, scratch);
}

void spool_free(struct spool *spool, struct scratch *scratch)
{
    scratch->spooled -= spool->unwritten.size;
    free(spool->last);
    free(spool->chunks.items);
    buffer_free(&spool->unwritten);
    *spool = (struct spool){0};
}

void spool_reader_open(struct spool_reader *reader, const struct spool *spool,
                       struct scratch *scratch)
{
    *reader = (struct spool_reader){.spool = spool, .scratch = scratch};
    memset(reader->record, 0xff, sizeof reader->record);
}

static bool read_chunk(struct spool_reader *reader)
{
    const struct spool *spool = reader->spool;
    struct text bytes = NO_TEXT;
    if (reader->next_chunk < spool->chunks.count) {
        struct spool_chunk chunk = spool->chunks.items[reader->next_chunk];
        scratch_read(reader->scratch, chunk.offset,
                     buffer_room(&reader->chunk, chunk.size + VARINT_MAX), chunk.size);
        bytes = (struct text){reader->chunk.data, chunk.size};
    } else if (reader->next_chunk == spool->chunks.count) {
        bytes = buffer_text(&spool->unwritten);
    }
    if (!bytes.size || failed(reader->scratch->error))
        return false;
    reader->next_chunk++;
    reader->width = (unsigned char)*bytes.data;
    reader->at = (const unsigned char *)bytes.data + 1;
    reader->end = (const unsigned char *)bytes.data + bytes.size;
    return true;
}

const int64_t *spool_next(struct spool_reader *reader)
{
    if (reader->at == reader->end && !read_chunk(reader))
        return NULL;
    const unsigned char *at = reader->at;
    /* The second half of an odd record's last pair is 0, and so no change. */
    for (int64_t *field = reader->record, *end = field + reader->width; field < end; field += 2) {
        unsigned sizes = *at++;
        take(&at, sizes & 15, field);
        take(&at, sizes >> 4, field + 1);
    }
    reader->at = at;
    return reader->record;
}

void spool_reader_close(struct spool_reader *reader)
{
    buffer_free(&reader->chunk);
}
