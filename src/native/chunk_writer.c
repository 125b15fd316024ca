#include "native/chunk_writer.h"

static bool next_chunk(struct chunk_writer *writer, struct pool *pool, uint64_t time)
{
    if (writer->filling)
        pool_close(pool, writer->filling);
    writer->next.time = time;
    writer->filling = pool_take(pool, POOL_RECORDER, &writer->next);
    writer->next.index++;
    writer->used = 0;
    return writer->filling;
}

void *chunk_writer_add(struct chunk_writer *writer, struct pool *pool, uint64_t time,
                       struct text stack, struct record record)
{
    struct buffer *records = &writer->records;
    records->size = 0;
    record_add(records, RAW_TIME, AS_PAYLOAD(time));
    if (stack.size)
        record_add(records, RAW_SEEN, stack);
    size_t payload_at = records->size + sizeof(uint32_t);
    record_add(records, record.type, record.payload);
    if ((!writer->filling || POOL_CHUNK_ROOM - writer->used < records->size) &&
        !next_chunk(writer, pool, time))
        return NULL;
    /* The first word goes last, as the keeper may be reading. */
    char *at = (char *)(writer->filling + 1) + writer->used;
    memcpy(at + sizeof(uint32_t), records->data + sizeof(uint32_t),
           records->size - sizeof(uint32_t));
    atomic_thread_fence(memory_order_release);
    memcpy(at, records->data, sizeof(uint32_t));
    writer->used += records->size;
    return at + payload_at;
}

void chunk_writer_close(struct chunk_writer *writer, struct pool *pool)
{
    if (writer->filling)
        pool_close(pool, writer->filling);
    buffer_free(&writer->records);
}
