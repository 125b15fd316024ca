/* Thinning: reading the early part of a live recording quickly, by leaving out the calls that have
 * ended with no output or other moment inside them. Gaps stand in their place. */
#pragma once

#include "formats/recording/replay.h"

/* An event and the records that lead up to it. */
struct held_event {
    size_t start, end; /* in words */
    uint64_t time;     /* before the first of them */
    bool follows_gap;
};

/* All zero is one that has not begun. */
struct thinning {
    struct buffer words;
    ARRAY(struct held_event) held; /* enters of open calls, which may yet be left out */
    struct held_event next;
    uint64_t time;
    bool has_begun;
};

/* Takes a chunk of events that follows on from the last. */
void thinning_add(struct thinning *thinning, struct thread *thread, const struct raw_chunk *header,
                  struct text words);
/* Replays what it still holds, and leaves it all zero. */
void thinning_end(struct thinning *thinning, struct thread *thread);
