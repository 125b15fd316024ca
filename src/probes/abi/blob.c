#include "probes/abi/blob.h"

struct blob blob_part(struct blob whole, uint64_t offset, uint64_t size)
{
    uint64_t room = (uint64_t)(whole.end - whole.at);
    if (offset >= room)
        return (struct blob){whole.end, whole.end};
    return (struct blob){whole.at + offset,
                         size < room - offset ? whole.at + offset + size : whole.end};
}

uint8_t blob_byte(struct blob *blob)
{
    return blob->at < blob->end ? *blob->at++ : 0;
}

uint32_t blob_number(struct blob *blob)
{
    uint32_t number = blob_byte(blob);
    int more = number < 0x80 ? 0 : number < 0xc0 ? 1 : 3;
    for (number &= more ? 0x3f : 0x7f; more--;)
        number = number << 8 | blob_byte(blob);
    return number;
}
