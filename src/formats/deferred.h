/* Parts of a file, put aside on disk until what they refer to has been read. */
#pragma once

#include "base/memory.h"
#include "formats/input.h"
#include "spill/scratch.h"

/* All zero is an empty one. Parts come back once, in order, and none is added after that begins. */
struct deferred {
    int64_t count; /* of the parts on it */
    ARRAY(struct deferred_chunk) chunks;
    size_t next_chunk;
    struct buffer newest, oldest;
    struct text unread;
    int64_t put_offset, offset; /* in the file: of the part put last, and of the one taken last */
};

/* `part` lies in the input's window. */
void deferred_put(struct deferred *deferred, struct scratch *scratch, const struct input *input,
                  struct text part);
/* The part is valid until the next is taken. */
bool deferred_take(struct deferred *deferred, struct scratch *scratch, struct text *part);
void deferred_free(struct deferred *deferred);
