/* While a thread is read ahead, each stretch of its output and system events is passed over, and
 * its place in the trace is held. Such a stretch takes only a little from the calls around it, and
 * leaves nothing to them but the time; so it can be read later, on a stand-in for its thread. */
#include "formats/recording/replay.h"

enum {
    HELD_CHUNK, /* its offset */
    HELD_START, /* these two are in words */
    HELD_END,
    HELD_THREAD, /* the store's */
    HELD_TIME,
    HELD_DEPTH,
    HELD_CALLER, /* the probe's number for the innermost call's function */
    HELD_AT,
    HELD_SEEN, /* how many frames */
    HELD_FIELDS
};

/* It says where the innermost call stands for good. */
static bool is_fatal_signal(struct record record)
{
    struct raw_system head;
    struct system_event event;
    return record.type == RAW_SYSTEM && system_record_read(record.payload, &head, &event) &&
           event.kind == SYSTEM_SIGNAL && event.error.size;
}

/* Gives the word after the stretch's last moment, and moves the time on to that. */
static const uint32_t *pass_over(struct replay *replay, const uint32_t *at, const uint32_t *end)
{
    const uint32_t *after = at;
    uint64_t time = replay->time;
    for (struct record record;
         at < end && is_part_of_output(*at) && (at = record_at(at, end, &record));) {
        if (record.type == RAW_TIME)
            time = MAX(time, since_start(replay->reader, PAYLOAD_AS(uint64_t, record.payload)));
        if (is_held(record.type)) {
            replay->reader->is_hopeless |= is_fatal_signal(record);
            replay->time = time;
            after = at;
        }
    }
    return after;
}

const uint32_t *held_add(struct thread *thread, const uint32_t *at, const uint32_t *end)
{
    struct replay *replay = &thread->replay;
    struct reader *reader = replay->reader;
    struct lane *lane = replay->lane;
    struct scratch *scratch = trace_scratch(reader->trace);
    struct seen_stack *seen = &thread->seen;
    uint64_t time = replay->time;
    /* Such a stretch would share frames with what came before it, or be dated back. */
    reader->is_hopeless |= seen->open.count || thread->is_reporting;
    trace_hold(reader->trace, lane_thread(reader, lane), nanoseconds(reader, time));
    const uint32_t *after = pass_over(replay, at, end);
    spool_add(&thread->held, scratch,
              (int64_t[]){
                  [HELD_CHUNK] = thread->chunk_offset,
                  [HELD_START] = at - thread->words,
                  [HELD_END] = after - thread->words,
                  [HELD_THREAD] = lane->thread,
                  [HELD_TIME] = (int64_t)time,
                  [HELD_DEPTH] = (int64_t)lane->starts.count,
                  [HELD_CALLER] = lane->starts.count ? ARRAY_LAST(lane->starts)->number : 0,
                  [HELD_AT] = lane->too_deep ? 0 : replay->at,
                  [HELD_SEEN] = (int64_t)seen->numbers.count,
              },
              HELD_FIELDS);
    for (size_t i = 0; i < seen->numbers.count; i++)
        spool_add(&thread->held_frames, scratch, &(int64_t){seen->numbers.items[i]}, 1);
    seen->numbers.count = replay->at = 0;
    lane->time = replay->time;
    thread->held_size += (size_t)(after - at) * sizeof *at;
    return after;
}

static void restore(struct thread *stand_in, const int64_t *held, struct spool_reader *frames)
{
    struct lane *lane = stand_in->replay.lane;
    lane->thread = (uint32_t)held[HELD_THREAD];
    ARRAY_RESERVE(lane->starts, held[HELD_DEPTH]);
    if ((lane->starts.count = (size_t)held[HELD_DEPTH]))
        ARRAY_LAST(lane->starts)->number = (uint32_t)held[HELD_CALLER];
    stand_in->replay.time = (uint64_t)held[HELD_TIME];
    stand_in->replay.at = (uint32_t)held[HELD_AT];
    stand_in->seen.numbers.count = 0;
    const int64_t *number;
    for (int64_t i = 0; i < held[HELD_SEEN] && (number = spool_next(frames)); i++)
        *ARRAY_ADD(stand_in->seen.numbers) = (uint32_t)*number;
}

void held_read(const struct thread *thread)
{
    struct reader *reader = thread->replay.reader;
    struct lane lane = {.process = process_numbered(reader, thread->origin->process)};
    struct thread stand_in = thread_new(reader, thread->origin);
    struct chunk_entry entry = {.offset = UNKNOWN};
    struct text words = NO_TEXT;
    struct spool_reader stretches, frames;
    stand_in.replay.lane = &lane;
    spool_reader_open(&stretches, &thread->held, trace_scratch(reader->trace));
    spool_reader_open(&frames, &thread->held_frames, trace_scratch(reader->trace));
    for (const int64_t *held; (held = spool_next(&stretches));) {
        if (entry.offset != held[HELD_CHUNK]) {
            entry.offset = held[HELD_CHUNK];
            words = chunk_load_at(reader, &entry);
        }
        restore(&stand_in, held, &frames);
        trace_begin_held(reader->trace, lane.thread);
        if ((size_t)held[HELD_END] <= words.size / 4)
            replay_words(&stand_in, (const uint32_t *)words.data + held[HELD_START],
                         (const uint32_t *)words.data + held[HELD_END]);
        stacks_leave(reader, &stand_in.seen);
        trace_end_held(reader->trace, lane.thread);
    }
    spool_reader_close(&stretches);
    spool_reader_close(&frames);
    free(lane.starts.items);
    thread_finish(&stand_in);
}
