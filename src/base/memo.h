/* Remembers recent answers by their keys, in bounded memory. When it is full it forgets them all,
 * and where keys seldom come again it stops trying for a while. All zero is an empty one. */
#pragma once

#include "base/buffer.h"

struct memo {
    struct memo_slot *slots;
    struct buffer entries;
    uint64_t hash; /* of the key last looked for */
    size_t hits, misses, resting;
};

/* The answer, valid until the next is added; it has no data if it is not known. */
struct text memo_find(struct memo *memo, struct text key);
/* For the key that was just looked for in vain. */
void memo_add(struct memo *memo, struct text key, struct text answer);
void memo_free(struct memo *memo);
