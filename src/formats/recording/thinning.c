/* An enter is held back until its fate is known. If its leave comes first, both are forgotten. If a
 * moment does, every held enter is replayed, so the moment has its whole stack, with true times and
 * arguments. A leave that finds nothing held is therefore that of a call which was replayed. */
#include "formats/recording/thinning.h"

#include "probes/abi/repeats.h"

enum fate {
    FATE_KEPT,
    FATE_OF_NEXT,
    FATE_HELD,
    FATE_LEFT_OUT
};

static const uint8_t fates[RAW_RECORD_COUNT] = {
    [RAW_TIME] = FATE_OF_NEXT,      [RAW_OPEN] = FATE_OF_NEXT,
    [RAW_COST] = FATE_OF_NEXT,      [RAW_ARGUMENT] = FATE_OF_NEXT,
    [RAW_RESULT] = FATE_OF_NEXT,    [RAW_VALUES] = FATE_OF_NEXT,
    [RAW_THREW] = FATE_OF_NEXT,     [RAW_THREW_MANGLED] = FATE_OF_NEXT,
    [RAW_ABANDONED] = FATE_OF_NEXT, [RAW_SEEN] = FATE_OF_NEXT,
    [RAW_AT] = FATE_OF_NEXT,        [RAW_ENTER] = FATE_HELD,
    [RAW_HIT] = FATE_LEFT_OUT,      [RAW_SAMPLE] = FATE_LEFT_OUT,
    [RAW_CHANGE] = FATE_LEFT_OUT,
};

static const uint32_t *words_of(const struct thinning *thinning)
{
    return (const uint32_t *)thinning->words.data;
}

static inline void begin_event(struct thinning *thinning, const uint32_t *at, bool follows_gap)
{
    thinning->next = (struct held_event){(size_t)(at - words_of(thinning)), .time = thinning->time,
                                         .first_chunk = (uint32_t)thinning->chunks.count - 1,
                                         .follows_gap = follows_gap};
}

static inline void hold(struct thinning *thinning, const uint32_t *end)
{
    const struct held_event *next = &thinning->next;
    *ARRAY_ADD(thinning->held) = (struct held_event){
        next->start,       (size_t)(end - words_of(thinning)),   next->time,
        next->first_chunk, (uint32_t)thinning->chunks.count - 1, next->follows_gap};
    begin_event(thinning, end, false);
}

static void keep(struct thinning *thinning, struct thread *thread, const uint32_t *end)
{
    hold(thinning, end);
    for (size_t i = 0; i < thinning->held.count; i++) {
        const struct held_event *event = &thinning->held.items[i];
        for (size_t chunk = event->first_chunk; chunk <= event->last_chunk; chunk++)
            thinning->chunks.items[chunk].is_needed = true;
        if (event->follows_gap)
            replay_gap(thread, event->time);
        replay_words(thread, words_of(thinning) + event->start, words_of(thinning) + event->end);
    }
    thinning->held.count = 0;
}

static void take_record(struct thinning *thinning, struct thread *thread, struct record record,
                        const uint32_t *end)
{
    if (record.type == RAW_TIME)
        thinning->time = MAX(thinning->time, since_start(thread->replay.reader,
                                                         PAYLOAD_AS(uint64_t, record.payload)));
    thinning->time += record_delta(record);
    if (fates[record.type] == FATE_KEPT)
        keep(thinning, thread, end);
    else if (fates[record.type] == FATE_HELD)
        hold(thinning, end);
    else if (fates[record.type] == FATE_LEFT_OUT)
        begin_event(thinning, end, true);
}

/* Gives where the words that could be read end. */
static const uint32_t *take_words(struct thinning *thinning, struct thread *thread,
                                  const uint32_t *at, const uint32_t *end)
{
    size_t left_out = 0, before = thinning->held.count, fewest = before;
    for (uint32_t word; at < end && (word = *at);) {
        if (word_tag(word) == WORD_FROM) {
            at++;
        } else if (word_tag(word) == WORD_ENTER) {
            thinning->time += enter_delta(word);
            hold(thinning, ++at);
        } else if (word_tag(word) == WORD_LEAVE) {
            thinning->time += leave_delta(word);
            if (thinning->held.count) {
                thinning->held.count--;
                fewest = MIN(fewest, thinning->held.count);
                left_out++;
                begin_event(thinning, ++at, true);
            } else {
                keep(thinning, thread, ++at);
            }
        } else {
            struct record record;
            const uint32_t *next = record_at(at, end, &record);
            if (!next)
                break;
            take_record(thinning, thread, record, at = next);
        }
    }
    struct thinned_chunk *chunk = ARRAY_LAST(thinning->chunks);
    chunk->pops = (uint16_t)(before - fewest);
    chunk->pushes = (uint16_t)(thinning->held.count - fewest);
    chunk->calls = (uint16_t)left_out;
    thread->replay.reader->calls_left_out += (int64_t)left_out;
    return at;
}

static void move_down(struct thinning *thinning, struct held_event *event, size_t to)
{
    uint32_t *words = (uint32_t *)thinning->words.data;
    size_t count = event->end - event->start;
    memmove(words + to, words + event->start, count * sizeof *words);
    event->start = to;
    event->end = to + count;
}

/* Of the words, only those of held events stay. Those before `settled` have been moved before. */
static void compact(struct thinning *thinning, size_t settled)
{
    size_t i = thinning->held.count;
    while (i && thinning->held.items[i - 1].end > settled)
        i--;
    size_t to = i ? thinning->held.items[i - 1].end : 0;
    for (; i < thinning->held.count; to = thinning->held.items[i++].end)
        move_down(thinning, &thinning->held.items[i], to);
    move_down(thinning, &thinning->next, to);
    thinning->words.size = thinning->next.end * sizeof(uint32_t);
}

/* Once chunks have been dropped, a call may be open that an earlier read saw end. */
static struct shortcut *shortcut_for(const struct thread *thread, const struct chunk_entry *entry)
{
    const struct reader *reader = thread->replay.reader;
    const struct raw_dropped *dropped = &reader->control->dropped;
    return dropped->bound || dropped->was_cut || !entry->header.closing
               ? NULL
               : shortcut_at(reader->reading->shortcuts, entry->offset);
}

/* The calls that the chunk leaves open are known to be left out later, so they need no words. */
bool thinning_skip(struct thinning *thinning, struct thread *thread,
                   const struct chunk_entry *entry)
{
    const struct shortcut *shortcut = shortcut_for(thread, entry);
    if (!shortcut || !shortcut->index || shortcut->index != entry->header.index ||
        shortcut->thread != entry->header.thread || shortcut->pops > thinning->held.count ||
        !thinning->chunks.count)
        return false;
    const uint32_t *end = words_of(thinning) + thinning->next.end;
    thinning->held.count -= shortcut->pops;
    begin_event(thinning, end, true);
    for (size_t i = 0; i < shortcut->pushes; i++)
        hold(thinning, end);
    begin_event(thinning, end, true);
    thinning->next.end = thinning->next.start;
    thread->replay.reader->calls_left_out += shortcut->calls;
    return true;
}

static void leave_shortcuts(const struct thinning *thinning, const struct thread *thread)
{
    for (size_t i = 0; i < thinning->chunks.count; i++) {
        const struct thinned_chunk *chunk = &thinning->chunks.items[i];
        struct shortcut *shortcut = chunk->is_needed ? NULL : shortcut_for(thread, chunk->entry);
        if (!shortcut || shortcut->index)
            continue;
        shortcut->thread = chunk->entry->header.thread;
        shortcut->pops = chunk->pops;
        shortcut->pushes = chunk->pushes;
        shortcut->calls = chunk->calls;
        shortcut->index = chunk->entry->header.index;
    }
}

/* Events will be moved apart, so each gets its own copy of a value that it refers to. */
static void add_with_values(struct buffer *out, struct text words, struct buffer *payload)
{
    const uint32_t *at = (const uint32_t *)words.data, *end = at + words.size / sizeof *at, *next;
    const char *copied = words.data;
    for (struct record record; at < end; at = next) {
        next = at + 1;
        if (word_tag(*at) != WORD_RECORD)
            continue;
        if (!(next = record_at(at, end, &record)))
            break;
        struct text tail = repeat_place(record.payload);
        if ((record.type != RAW_ARGUMENT && record.type != RAW_RESULT) ||
            !repeat_in(tail).is_repeat)
            continue;
        buffer_set(payload, text_between(record.payload.data, tail.data));
        buffer_add(payload, repeat_follow(tail, words.data));
        buffer_add(out, text_between(copied, (const char *)at));
        record_add(out, record.type, buffer_text(payload));
        copied = (const char *)next;
    }
    buffer_add(out, text_between(copied, words.data + words.size));
}

void thinning_add(struct thinning *thinning, struct thread *thread, const struct chunk_entry *entry,
                  struct text words)
{
    if (!thinning->chunks.count)
        thinning->time = thinning->next.time = thread->replay.time;
    *ARRAY_ADD(thinning->chunks) = (struct thinned_chunk){.entry = entry};
    size_t settled = thinning->words.size / sizeof(uint32_t);
    record_add(&thinning->words, RAW_TIME, AS_PAYLOAD(entry->header.time));
    add_with_values(&thinning->words, words, &thread->text);
    const uint32_t *first = words_of(thinning), *end = first + thinning->words.size / sizeof *first;
    end = take_words(thinning, thread, first + settled, end);
    thinning->next.end = (size_t)(end - first);
    compact(thinning, settled);
}

void thinning_end(struct thinning *thinning, struct thread *thread)
{
    if (thinning->chunks.count)
        keep(thinning, thread, words_of(thinning) + thinning->next.end);
    leave_shortcuts(thinning, thread);
    buffer_free(&thinning->words);
    free(thinning->chunks.items);
    free(thinning->held.items);
    *thinning = (struct thinning){0};
}
