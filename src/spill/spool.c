#include "spill/spool.h"

#include "base/varint.h"

#include <endian.h>

/* With thousands of spools open, they hold less each. */
enum {
    CHUNK_SIZE = 32 << 10,
    SMALL_CHUNK_SIZE = 512,
    MEMORY_LIMIT = 16 << 20
};

/* With room to read or write a whole word at its last field. */
enum {
    LONGEST_RECORD = 16 + SPOOL_FIELDS * 9
};

struct spool_chunk {
    int64_t offset;
    size_t size;
};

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
    /* The width, each field's size in half a byte, then the fields: no branch to mispredict. */
    int64_t *restrict last = spool->last;
    unsigned char *restrict start = (unsigned char *)buffer_room(&spool->unwritten, LONGEST_RECORD);
    unsigned char *at = start + 1 + (width + 1) / 2;
    unsigned sizes = 0;
    *start = (unsigned char)width;
    for (int i = 0; i < width; i++) {
        uint64_t change = zigzag((uint64_t)record[i] - (uint64_t)last[i]);
        unsigned size = (unsigned)(70 + !!change - __builtin_clzll(change | 1)) / 8;
        memcpy(at, &(uint64_t){htole64(change)}, sizeof change);
        at += size;
        last[i] = record[i];
        sizes = i % 2 ? sizes | size << 4 : size;
        start[1 + i / 2] = (unsigned char)sizes;
    }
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
                     buffer_room(&reader->chunk, chunk.size + LONGEST_RECORD), chunk.size);
        bytes = (struct text){reader->chunk.data, chunk.size};
    } else if (reader->next_chunk == spool->chunks.count) {
        bytes = buffer_text(&spool->unwritten);
    }
    if (!bytes.size || failed(reader->scratch->error))
        return false;
    reader->next_chunk++;
    reader->at = (const unsigned char *)bytes.data;
    reader->end = reader->at + bytes.size;
    return true;
}

const int64_t *spool_next(struct spool_reader *reader)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    if (reader->at == reader->end && !read_chunk(reader))
        return NULL;
    int width = *reader->at;
    const unsigned char *restrict sizes = reader->at + 1, *at = sizes + (width + 1) / 2;
    int64_t *restrict record = reader->record;
    for (int i = 0; i < width; i++) {
        unsigned size = sizes[i / 2] >> (i % 2 * 4) & 0xf;
        uint64_t change;
        memcpy(&change, at, sizeof change);
        record[i] = (int64_t)((uint64_t)record[i] + unzigzag(le64toh(change) & masks[size]));
        at += size;
    }
    reader->at = at;
    return record;
}

void spool_reader_close(struct spool_reader *reader)
{
    buffer_free(&reader->chunk);
}
