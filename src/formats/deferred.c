#include "formats/deferred.h"

#include "base/varint.h"

enum {
    CHUNK_SIZE = 64 << 10
};

struct deferred_chunk {
    int64_t offset;
    size_t size;
};

void deferred_put(struct deferred *deferred, struct scratch *scratch, const struct input *input,
                  struct text part)
{
    struct buffer *newest = &deferred->newest;
    int64_t offset = input_offset(input, part.data);
    unsigned char head[2 * VARINT_MAX];
    unsigned char *end = varint_put(varint_put(head, offset - deferred->put_offset), part.size);
    buffer_add(newest, (struct text){(const char *)head, (size_t)(end - head)});
    buffer_add(newest, part);
    deferred->put_offset = offset;
    deferred->count++;
    if (newest->size >= CHUNK_SIZE) {
        *ARRAY_ADD(deferred->chunks) = (struct deferred_chunk){
            scratch_append(scratch, newest->data, newest->size), newest->size};
        newest->size = 0;
    }
}

static struct text next_chunk(struct deferred *deferred, struct scratch *scratch)
{
    if (deferred->next_chunk == deferred->chunks.count)
        return buffer_text(&deferred->newest);
    struct deferred_chunk chunk = deferred->chunks.items[deferred->next_chunk++];
    scratch_read(scratch, chunk.offset, buffer_room(&deferred->oldest, chunk.size), chunk.size);
    return (struct text){deferred->oldest.data, chunk.size};
}

bool deferred_take(struct deferred *deferred, struct scratch *scratch, struct text *part)
{
    if (deferred->count && !deferred->unread.size)
        deferred->unread = next_chunk(deferred, scratch);
    if (!deferred->count || failed(scratch->error))
        return false;
    const unsigned char *at = (const unsigned char *)deferred->unread.data;
    const unsigned char *end = at + deferred->unread.size;
    uint64_t step, size;
    varint_get(&at, end, &step);
    varint_get(&at, end, &size);
    *part = (struct text){(const char *)at, size};
    deferred->unread = text_between(part->data + size, (const char *)end);
    deferred->offset += (int64_t)step;
    deferred->count--;
    return true;
}

void deferred_free(struct deferred *deferred)
{
    free(deferred->chunks.items);
    buffer_free(&deferred->newest);
    buffer_free(&deferred->oldest);
}
