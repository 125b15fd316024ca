#include "store/payload.h"

#include "base/memory.h"

struct header {
    int64_t number;
    uint32_t size[PAYLOAD_TEXTS];
} __attribute__((packed));

static struct header header_of(const struct payload *payload)
{
    struct header header = {.number = payload->number};
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        header.size[i] = (uint32_t)payload->text[i].size;
    return header;
}

static struct payload payload_over(struct header header, const char *at)
{
    struct payload payload = {.number = header.number};
    for (int i = 0; i < PAYLOAD_TEXTS; at += header.size[i++])
        payload.text[i] = (struct text){at, header.size[i]};
    return payload;
}

int64_t payload_save(struct scratch *scratch, const struct payload *payload)
{
    struct header header = header_of(payload);
    int64_t offset = scratch_append(scratch, &header, sizeof header);
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        if (header.size[i])
            scratch_append(scratch, payload->text[i].data, header.size[i]);
    return offset;
}

struct text payload_pack(const struct payload *payload, struct buffer *memory)
{
    struct header header = header_of(payload);
    buffer_set(memory, (struct text){(const char *)&header, sizeof header});
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        buffer_add(memory, payload->text[i]);
    return buffer_text(memory);
}

struct payload payload_unpack(struct text packed)
{
    struct header header;
    memcpy(&header, packed.data, sizeof header);
    return payload_over(header, packed.data + sizeof header);
}

int64_t payload_share(struct shared_payloads *shared, struct scratch *scratch,
                      const struct payload *payload)
{
    struct text packed = payload_pack(payload, &shared->packed);
    struct text known = memo_find(&shared->offsets, packed);
    int64_t offset;
    if (known.data) {
        memcpy(&offset, known.data, sizeof offset);
    } else {
        offset = scratch_append(scratch, packed.data, packed.size);
        memo_add(&shared->offsets, packed, (struct text){(const char *)&offset, sizeof offset});
    }
    return offset;
}

struct payload payload_load(struct scratch *scratch, int64_t offset, struct buffer *memory)
{
    if (offset < 0)
        return (struct payload){0};
    struct header header;
    scratch_read(scratch, offset, &header, sizeof header);
    size_t size = 0;
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        size += header.size[i];
    memory->size = 0;
    char *at = buffer_room(memory, size);
    scratch_read(scratch, offset + (int64_t)sizeof header, at, size);
    return payload_over(header, at);
}

struct frame_facts payload_frame(const struct payload *first, const struct payload *last)
{
    struct frame_facts early = {0}, late = {0};
    if (first->text[PAYLOAD_FRAME].size == sizeof early)
        memcpy(&early, first->text[PAYLOAD_FRAME].data, sizeof early);
    if (last->text[PAYLOAD_FRAME].size == sizeof late)
        memcpy(&late, last->text[PAYLOAD_FRAME].data, sizeof late);
    return (struct frame_facts){late.at ? late.at : early.at,
                                late.called_from ? late.called_from : early.called_from,
                                late.parked > 0 ? late.parked : MAX(early.parked, 0)};
}
