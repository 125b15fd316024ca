/* An argument or result that its chunk already has is written as a reference to the first. If that
 * is erased as a secret, so are they all. */
#pragma once

#include "base/text.h"
#include "values/bounds.h"

#include <stdint.h>
#include <string.h>

/* It stands in the place of a spelling, and begins with a NUL, as otherwise only one that was
 * erased does. */
struct raw_repeat {
    uint8_t zero, is_repeat;
    uint16_t distance; /* from the start of the spelling to its own */
    uint16_t size;
};

/* Where the payload of an argument or result has one, if it does. */
static inline struct text repeat_place(struct text payload)
{
    size_t size = sizeof(struct raw_repeat);
    if (payload.size <= size)
        return payload;
    /* A name ends before it. */
    return payload.data[payload.size - size - 1] ? NO_TEXT
                                                 : text_after(payload, payload.size - size);
}

/* All zero if the bytes are a spelling themselves. */
static inline struct raw_repeat repeat_in(struct text bytes)
{
    struct raw_repeat repeat = {0};
    if (bytes.size == sizeof repeat && !bytes.data[0] && bytes.data[1])
        memcpy(&repeat, bytes.data, sizeof repeat);
    return repeat;
}

/* The spelling that the bytes are, or refer to, among words that begin at `start`. */
static inline struct text repeat_follow(struct text bytes, const void *start)
{
    struct raw_repeat repeat = repeat_in(bytes);
    if (!repeat.is_repeat)
        return bytes;
    if (repeat.distance > bytes.data - (const char *)start || repeat.size > repeat.distance)
        return TEXT(UNREADABLE);
    return (struct text){bytes.data - repeat.distance, repeat.size};
}
