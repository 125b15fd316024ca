#include "attach/languages/peek.h"

enum {
    LONGEST_STRING = 4096,
    MOST_BYTES = 64 << 20
};

void peek_afresh(struct peek *peek, struct target *target)
{
    peek->target = target;
    memset(peek->addresses, 0, sizeof peek->addresses);
}

static const char *block_at(struct peek *peek, uint64_t start)
{
    size_t slot = start / PEEK_BLOCK_SIZE % PEEK_BLOCKS;
    char *block = peek->blocks[slot];
    if (peek->addresses[slot] != start)
        peek->addresses[slot] =
            target_read(peek->target, start, block, PEEK_BLOCK_SIZE) == PEEK_BLOCK_SIZE ? start : 0;
    return peek->addresses[slot] ? block : NULL;
}

bool peek_read(struct peek *peek, uint64_t address, void *to, size_t size)
{
    if (size > PEEK_BLOCK_SIZE)
        return target_read(peek->target, address, to, size) == size;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % PEEK_BLOCK_SIZE, start = address + done - offset;
        const char *block = start ? block_at(peek, start) : NULL;
        if (!block)
            return false;
        part = MIN(size - done, PEEK_BLOCK_SIZE - offset);
        memcpy((char *)to + done, block + offset, part);
    }
    return true;
}

uint64_t peek_number(struct peek *peek, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return peek_read(peek, address, &number, size) ? number : 0;
}

struct text peek_bytes(struct peek *peek, uint64_t address, size_t size)
{
    peek->text.size = 0;
    char *room = size <= MOST_BYTES ? buffer_room(&peek->text, size) : NULL;
    return room && peek_read(peek, address, room, size) ? (struct text){room, size} : NO_TEXT;
}

struct text peek_string(struct peek *peek, uint64_t address)
{
    peek->text.size = 0;
    for (char c; peek->text.size < LONGEST_STRING && (c = (char)peek_number(peek, address++, 1));)
        buffer_add_char(&peek->text, c);
    return buffer_text(&peek->text);
}
