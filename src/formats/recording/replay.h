/* A thread whose events are being read. */
#pragma once

#include "formats/recording/lane.h"
#include "formats/recording/stacks.h"
#include "probes/abi/words.h"
#include "spill/spool.h"
#include "values/stored.h"

/* An exception, and the end of the innermost call that it left. */
struct raise {
    uint64_t hash; /* of its text */
    uint64_t time;
};

struct thread {
    struct replay replay;
    const struct raw_chunk *origin;
    struct map lanes; /* by fiber */
    struct buffer arguments, result, exception, text, pieces;
    int64_t values;               /* see struct details; stale while the first two are empty */
    struct buffer last_arguments; /* with --vars: they are a call's first values too */
    const uint32_t *words;        /* the first of those that are being read */
    struct seen_stack seen;
    /* After lost chunks: how many open calls the next one has restated. */
    bool is_restating;
    size_t restated;
    struct raw_resume resume;   /* its index is that of the chunk that should come next */
    bool is_cut;                /* the last chunk was not finished */
    bool is_adrift;             /* since a loss, no chunk has restated the open calls */
    ARRAY(struct raise) raises; /* by depth: the last to reach the call there */
    bool is_reporting;
    uint32_t awaited_at, task; /* for the next async span: a position and a thread, or 0 */
    /* While it is read ahead. */
    uint64_t early_calls, held_size; /* the second is in bytes */
    int64_t chunk_offset;
    struct spool held, held_frames;
};

static inline struct thread thread_new(struct reader *reader, const struct raw_chunk *origin)
{
    return (struct thread){.replay = {reader, .cpu_reading = UNKNOWN}, .origin = origin};
}

static inline bool is_held(uint32_t type)
{
    return type == RAW_OUTPUT || type == RAW_SYSTEM;
}

static inline bool is_part_of_output(uint32_t word)
{
    uint32_t type = word >> 2 & 63;
    return word_tag(word) == WORD_RECORD &&
           (type == RAW_TIME || type == RAW_SEEN || type == RAW_AT || is_held(type));
}

/* Gives the details what the records before this event said. */
static inline void gather(struct thread *thread)
{
    struct details *details = &thread->replay.details;
    details->arguments = buffer_text(&thread->arguments);
    details->result = buffer_text(&thread->result);
    details->values = thread->values;
    details->exception = buffer_text(&thread->exception);
    thread->arguments.size = thread->result.size = thread->exception.size = 0;
}

/* A value that was later found to hold a secret has been erased. */
static inline struct text spelling_in(struct text bytes)
{
    return bytes.size && !*bytes.data ? TEXT(MASKED) : bytes;
}

/* replay.c */

void replay_words(struct thread *thread, const uint32_t *at, const uint32_t *end);
/* Takes the thread's next chunk, while the program runs. */
void replay_ahead(struct thread *thread, const struct chunk_entry *entry, struct text words);
/* Frees all but the lanes that have open calls, which become the reader's unfinished ones. */
void thread_finish(struct thread *thread);
/* The events up to this time have been left out. */
void replay_gap(struct thread *thread, uint64_t time);

/* Adds the pieces from `at` that continue this RAW_OUTPUT's line to its payload, and gives the word
 * after them. `time`, which must be 0, becomes the last RAW_TIME among them, if any. */
const uint32_t *pieces_join(struct thread *thread, struct text *payload, uint64_t *time,
                            const uint32_t *at, const uint32_t *end);

/* held.c */

/* Passes over the stretch that begins at `at`, and gives the word after it. */
const uint32_t *held_add(struct thread *thread, const uint32_t *at, const uint32_t *end);
void held_read(const struct thread *thread);

/* changes.c */

void changes_keep_argument(struct thread *thread, struct text name, struct text spelling);
void changes_take(struct thread *thread, struct text payload);

/* moments.c: each takes the record of its name. */

void moment_report(struct thread *thread, struct text payload);
void moment_output(struct thread *thread, struct text payload);
void moment_system(struct thread *thread, struct text payload);
void moment_instant(struct thread *thread, struct text name);
void moment_outline(struct thread *thread, struct text payload);
void moment_async_enter(struct thread *thread, struct text payload);
void moment_async_leave(struct thread *thread, struct text payload);
void moment_async_edge(struct thread *thread, struct text payload);
void moment_seen(struct thread *thread, struct text payload);
void moment_sample(struct thread *thread, struct text payload);
void moment_hit(struct thread *thread, struct text payload);
void moment_outcome(struct thread *thread, struct text payload);
void moment_run(struct thread *thread, struct text payload);
