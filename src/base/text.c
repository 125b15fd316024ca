#include "base/text.h"

#include <ctype.h>

const char *text_find(struct text text, struct text part)
{
    return text.size ? memmem(text.data, text.size, part.data, part.size) : NULL;
}

struct text text_trim(struct text text)
{
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    while (text.size && isspace((unsigned char)text.data[0]))
        text = text_after(text, 1);
    return text;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

uint64_t text_hash(struct text text)
{
    uint64_t hash = mix(0, text.size), word = 0;
    if (text.size < sizeof word) {
        for (size_t i = 0; i < text.size; i++)
            word = word << 8 | (unsigned char)text.data[i];
    } else {
        for (size_t i = 0; i + sizeof word < text.size; i += sizeof word) {
            memcpy(&word, text.data + i, sizeof word);
            hash = mix(hash, word);
        }
        memcpy(&word, text.data + text.size - sizeof word, sizeof word);
    }
    return mix(mix(hash, word), 0);
}
