#include "store/payload.h"

#include "base/memory.h"

struct header {
    int64_t number;
    uint32_t size[PAYLOAD_TEXTS];
} __attribute__((packed));

int64_t payload_save(struct scratch *scratch, const struct payload *payload)
{
    struct header header = {.number = payload->number};
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        header.size[i] = (uint32_t)payload->text[i].size;
    int64_t offset = scratch_append(scratch, &header, sizeof header);
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        if (header.size[i])
            scratch_append(scratch, payload->text[i].data, header.size[i]);
    return offset;
}

struct payload payload_load(struct scratch *scratch, int64_t offset, struct buffer *memory)
{
    if (offset < 0)
        return (struct payload){0};
    struct header header;
    scratch_read(scratch, offset, &header, sizeof header);
    struct payload payload = {.number = header.number};
    size_t size = 0;
    for (int i = 0; i < PAYLOAD_TEXTS; i++)
        size += header.size[i];
    memory->size = 0;
    char *at = buffer_room(memory, size);
    scratch_read(scratch, offset + (int64_t)sizeof header, at, size);
    for (int i = 0; i < PAYLOAD_TEXTS; at += header.size[i++])
        payload.text[i] = (struct text){at, header.size[i]};
    return payload;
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
