/* Thinning: reading the early part of a live recording quickly, by leaving out the calls that have
 * ended with no output or other moment inside them. Gaps stand in their place. */
#pragma once

#include "formats/recording/replay.h"
#include "formats/recording/shortcuts.h"

/* An event and the records that lead up to it. */
struct held_event {
    size_t start, end;                /* in words */
    uint64_t time;                    /* before the first of them */
    uint32_t first_chunk, last_chunk; /* among those that were read */
    bool follows_gap;
};

struct thinned_chunk {
    const struct chunk_entry *entry;
    uint16_t pops, pushes, calls;
    bool is_needed;
};

/* All zero is one that has not begun. */
struct thinning {
    struct buffer words;
    ARRAY(struct held_event) held; /* enters of open calls, which may yet be left out */
    struct held_event next;
    ARRAY(struct thinned_chunk) chunks;
    uint64_t time;
};

/* These two take a chunk of events that follows on from the last. The first does so without reading
 * it, if an earlier read left a shortcut, and says whether it did. */
bool thinning_skip(struct thinning *thinning, struct thread *thread,
                   const struct chunk_entry *entry);
void thinning_add(struct thinning *thinning, struct thread *thread, const struct chunk_entry *entry,
                  struct text words);
/* Replays what it still holds, and leaves it all zero. */
void thinning_end(struct thinning *thinning, struct thread *thread);
