/* Reads one thread's chunks of events: its calls here, and the rest in moments.c. */
#include "formats/recording/replay.h"

#include "base/demangle.h"
#include "formats/recording/thinning.h"
#include "native/template.h"
#include "probes/abi/repeats.h"

static void switch_lane(struct thread *thread, uint32_t fiber)
{
    struct replay *replay = &thread->replay;
    int64_t *entry = map_at(&thread->lanes, fiber);
    if (!*entry) {
        struct lane *lane = xcalloc(1, sizeof *lane);
        lane->origin = *thread->origin;
        lane->fiber = fiber;
        lane->process = process_numbered(replay->reader, lane->origin.process);
        lane->time = lane->edge_time = replay->time;
        *entry = (int64_t)(intptr_t)lane;
    }
    replay->lane = (struct lane *)(intptr_t)*entry;
    lane_unpark(replay);
}

static void move_to(struct replay *replay, uint64_t time)
{
    replay->time = MAX(replay->time, since_start(replay->reader, time));
}

static inline void enter(struct thread *thread, uint32_t number)
{
    if (thread->replay.has_details)
        gather(thread);
    lane_enter(&thread->replay, number);
}

/* The innermost call ends by an exception: its own, or one that a call of its own passed up. */
static void pass_up(struct thread *thread)
{
    const struct replay *replay = &thread->replay;
    size_t depth = replay->lane->starts.count;
    if (!depth || replay->lane->fiber || replay->lane->too_deep)
        return;
    while (thread->raises.count <= depth)
        *ARRAY_ADD(thread->raises) = (struct raise){0};
    struct raise own = {text_hash(replay->details.exception), replay->time};
    struct raise inner = thread->raises.items[depth];
    bool is_same = inner.hash == own.hash && inner.time > ARRAY_LAST(replay->lane->starts)->start;
    thread->raises.items[depth - 1] = is_same ? inner : own;
}

static inline void leave(struct thread *thread)
{
    if (thread->replay.has_details) {
        gather(thread);
        if (thread->replay.details.flags & CALL_THREW)
            pass_up(thread);
    }
    lane_leave(&thread->replay);
}

static void take_time(struct thread *thread, struct text payload)
{
    move_to(&thread->replay, PAYLOAD_AS(uint64_t, payload));
}

static void take_cost(struct thread *thread, struct text payload)
{
    lane_owe(&thread->replay, MIN(PAYLOAD_AS(uint64_t, payload), UINT64_C(1) << 48));
}

static void take_enter(struct thread *thread, struct text payload)
{
    struct raw_enter record;
    memcpy(&record, payload.data, sizeof record);
    thread->replay.time += record.delta;
    thread->replay.details.flags |= record.flags & (CALL_UNCOUNTED | CALL_CONTINUED);
    thread->replay.has_details = true;
    enter(thread, record.function);
}

/* A lane has no gap before its first event. */
static void skip_lost_time(struct replay *replay)
{
    if (replay->lane->thread)
        lane_skip(replay, false);
    else
        replay->lane->time = replay->lane->edge_time = replay->time;
}

/* A call that is still the one at this depth goes on. Otherwise it began in the lost part. */
static void take_open(struct thread *thread, struct text payload)
{
    struct replay *replay = &thread->replay;
    struct raw_open open = open_in(payload);
    if (!thread->is_restating)
        return;
    size_t depth = thread->restated++;
    uint64_t start = since_start(replay->reader, open.start);
    if (depth < replay->lane->starts.count && replay->lane->starts.items[depth].start == start)
        return;
    lane_abandon(replay, depth);
    move_to(replay, open.start);
    skip_lost_time(replay);
    replay->at = open.from;
    enter(thread, open.function);
}

static void take_counter(struct thread *thread, struct text payload)
{
    struct raw_counter counter;
    memcpy(&counter, payload.data, sizeof counter);
    int64_t value = MIN(MAX(counter.value, 0), MAX_TIME);
    if (counter.measure == MEASURE_CPU)
        thread->replay.cpu_reading = value;
    else if (counter.measure > MEASURE_CPU && counter.measure < RAW_MEASURES)
        details_measure(&thread->replay.details, counter.measure, value);
}

static void take_fiber(struct thread *thread, struct text payload)
{
    uint32_t fiber;
    memcpy(&fiber, payload.data, sizeof fiber);
    struct details *details = &thread->replay.details;
    thread->replay.lane->last_details = *details;
    lane_park(&thread->replay);
    switch_lane(thread, fiber);
    if (thread->replay.lane->last_details.measured)
        memcpy(details->measure, thread->replay.lane->last_details.measure,
               sizeof details->measure);
}

static void take_end(struct thread *thread, struct text payload)
{
    struct lane *lane = thread->replay.lane;
    (void)payload;
    lane_abandon(&thread->replay, 0);
    if (lane->fiber) {
        map_remove(&thread->lanes, lane->fiber);
        lane_close(thread->replay.reader, lane);
        switch_lane(thread, 0);
    }
}

static void take_argument(struct thread *thread, struct text payload)
{
    struct text name = {payload.data, strnlen(payload.data, payload.size)};
    struct text value = repeat_follow(text_after(payload, name.size + 1), thread->words);
    if (thread->replay.reader->options & RAW_OPTION_VARIABLES)
        changes_keep_argument(thread, name, spelling_in(value));
    argument_add(&thread->arguments, name, spelling_in(value));
    thread->values = 0;
    thread->replay.has_details = true;
}

static void take_result(struct thread *thread, struct text payload)
{
    thread->result.size = 0;
    thread->values = 0;
    value_add(&thread->result, spelling_in(repeat_follow(payload, thread->words)));
    thread->replay.has_details = true;
}

/* What is remembered of a record is the store's number for its values, and then their JSON. */
static int64_t remember_values(struct thread *thread, struct text record, struct text json)
{
    struct reader *reader = thread->replay.reader;
    int64_t number =
        trace_values(reader->trace, buffer_text(&thread->arguments), buffer_text(&thread->result));
    buffer_set(&thread->text, AS_PAYLOAD(number));
    buffer_add(&thread->text, json);
    memo_add(&reader->spellings, record, buffer_text(&thread->text));
    return number;
}

static void take_values(struct thread *thread, struct text payload)
{
    uint32_t head = PAYLOAD_AS(uint32_t, payload);
    bool is_result = head & VALUES_ARE_RESULT;
    struct reader *reader = thread->replay.reader;
    struct buffer *json = is_result ? &thread->result : &thread->arguments;
    bool is_first = !thread->arguments.size && !thread->result.size;
    struct text known = is_first ? memo_find(&reader->spellings, payload) : NO_TEXT;
    thread->replay.has_details = true;
    thread->values = known.data ? PAYLOAD_AS(int64_t, known) : 0;
    if (known.data) {
        buffer_add(json, text_after(known, sizeof thread->values));
        return;
    }
    const char *template = function_template(reader, head >> VALUES_SHIFT, is_result);
    if (!template)
        return;
    template_fill(template, text_after(payload, sizeof head),
                  head & VALUES_ARE_CUT ? UNREADABLE : MASKED, is_result, json, &thread->text);
    if (is_first && !reader->spellings.resting)
        thread->values = remember_values(thread, payload, buffer_text(json));
}

static void take_threw(struct thread *thread, struct text payload)
{
    buffer_set(&thread->exception, payload);
    thread->replay.details.flags |= CALL_THREW;
    thread->replay.has_details = true;
}

static void demangle_exception(struct buffer *exception, struct text payload,
                               struct buffer *scratch)
{
    const char *colon = text_find(payload, TEXT(": "));
    struct text type = colon ? text_between(payload.data, colon) : payload;
    buffer_set(exception, demangle_type(type, scratch));
    buffer_add(exception, text_after(payload, type.size));
}

static void take_threw_mangled(struct thread *thread, struct text payload)
{
    take_threw(thread, NO_TEXT);
    demangle_exception(&thread->exception, payload, &thread->text);
}

static void take_uncaught(struct thread *thread, struct text payload)
{
    struct lane *lane = thread->replay.lane;
    demangle_exception(&lane->uncaught, payload, &thread->text);
    lane->uncaught_depth = lane->starts.count;
    if (thread->replay.at)
        lane_stay(&thread->replay);
}

static void take_abandoned(struct thread *thread, struct text payload)
{
    (void)payload;
    thread->replay.details.flags |= CALL_UNFINISHED;
    thread->replay.has_details = true;
}

/* Of an event that never came. */
static void forget_details(struct thread *thread)
{
    thread->arguments.size = thread->result.size = thread->exception.size = 0;
    thread->seen.numbers.count = thread->replay.details.flags = thread->replay.at = 0;
}

static void take_cut_back(struct thread *thread, struct text payload)
{
    struct replay *replay = &thread->replay;
    size_t depth = PAYLOAD_AS(struct raw_cut_back, payload).depth;
    forget_details(thread);
    while (replay->lane->starts.count + replay->lane->too_deep > depth) {
        take_threw(thread, TEXT("longjmp"));
        leave(thread);
    }
}

/* With --last, the open calls follow with their real starts, and the gap is inside them. */
static void take_resume(struct thread *thread, struct text payload)
{
    thread->resume = PAYLOAD_AS(struct raw_resume, payload);
    thread->is_restating = thread->replay.reader->control->dropped.is_last;
    if (thread->is_restating)
        return;
    stacks_leave(thread->replay.reader, &thread->seen);
    move_to(&thread->replay, thread->resume.time);
    lane_skip(&thread->replay, true);
}

static void (*const takers[RAW_RECORD_COUNT])(struct thread *thread, struct text payload) = {
    [RAW_TIME] = take_time,
    [RAW_ENTER] = take_enter,
    [RAW_OPEN] = take_open,
    [RAW_COST] = take_cost,
    [RAW_COUNTER] = take_counter,
    [RAW_FIBER] = take_fiber,
    [RAW_END] = take_end,
    [RAW_ARGUMENT] = take_argument,
    [RAW_RESULT] = take_result,
    [RAW_THREW] = take_threw,
    [RAW_THREW_MANGLED] = take_threw_mangled,
    [RAW_UNCAUGHT] = take_uncaught,
    [RAW_ABANDONED] = take_abandoned,
    [RAW_SAMPLE] = moment_sample,
    [RAW_VALUES] = take_values,
    [RAW_SEEN] = moment_seen,
    [RAW_AT] = moment_seen,
    [RAW_OUTPUT] = moment_output,
    [RAW_SYSTEM] = moment_system,
    [RAW_INSTANT] = moment_instant,
    [RAW_OUTLINE] = moment_outline,
    [RAW_ASYNC_ENTER] = moment_async_enter,
    [RAW_ASYNC_LEAVE] = moment_async_leave,
    [RAW_HIT] = moment_hit,
    [RAW_CHANGE] = changes_take,
    [RAW_RUN] = moment_run,
    [RAW_OUTCOME] = moment_outcome,
    [RAW_REPORT] = moment_report,
    [RAW_CUT_BACK] = take_cut_back,
    [RAW_RESUME] = take_resume,
    [RAW_ASYNC_EDGE] = moment_async_edge,
};

/* Gives the word after the record, or NULL if it is damaged. */
static const uint32_t *take_record(struct thread *thread, const uint32_t *at, const uint32_t *end)
{
    struct record record;
    uint64_t time = 0;
    const uint32_t *start = at;
    if (!(at = record_at(at, end, &record)))
        return NULL;
    if (is_held(record.type) && thread->replay.reader->is_ahead)
        return held_add(thread, start, end);
    if (record.type == RAW_OUTPUT)
        at = pieces_join(thread, &record.payload, &time, at, end);
    takers[record.type](thread, record.payload);
    if (time)
        move_to(&thread->replay, time);
    return at;
}

static bool begins_with_open(const uint32_t *at, const uint32_t *end)
{
    return at < end && (*at & 0xff) == (RAW_OPEN << 2 | WORD_RECORD);
}

static const uint32_t *restate(struct thread *thread, const struct raw_chunk *header,
                               const uint32_t *at, const uint32_t *end)
{
    struct replay *replay = &thread->replay;
    forget_details(thread);
    replay->details = (struct details){0};
    thread->restated = 0;
    thread->is_reporting = false;
    thread->is_restating = true;
    while (at && begins_with_open(at, end))
        at = take_record(thread, at, end);
    thread->is_restating = false;
    lane_abandon(replay, thread->restated);
    move_to(replay, header->time);
    skip_lost_time(replay);
    return at;
}

void replay_words(struct thread *thread, const uint32_t *at, const uint32_t *end)
{
    struct replay *replay = &thread->replay;
    thread->words = at;
    for (uint32_t word; at && at < end && (word = *at);) {
        if (thread->seen.open.count && !is_part_of_output(word))
            stacks_leave(replay->reader, &thread->seen);
        if (word_tag(word) == WORD_ENTER) {
            replay->time += enter_delta(word);
            enter(thread, enter_function(word));
            at++;
        } else if (word_tag(word) == WORD_LEAVE) {
            replay->time += leave_delta(word);
            leave(thread);
            at++;
        } else if (word_tag(word) == WORD_FROM) {
            replay->at = from_position(word);
            at++;
        } else {
            at = take_record(thread, at, end);
        }
    }
    if (!at)
        trace_notice(replay->reader->trace, "damaged chunks of events cut short", NULL, 1);
}

void replay_gap(struct thread *thread, uint64_t time)
{
    struct replay *replay = &thread->replay;
    stacks_leave(replay->reader, &thread->seen);
    forget_details(thread);
    replay->time = MAX(replay->time, time);
    lane_skip(replay, false);
}

void thread_finish(struct thread *thread)
{
    struct reader *reader = thread->replay.reader;
    for (size_t i = 0; i < thread->lanes.slot_count; i++) {
        struct lane *lane = (struct lane *)(intptr_t)thread->lanes.slots[i].value;
        if (lane && lane->starts.count) {
            if (lane == thread->replay.lane)
                lane->last_details = thread->replay.details;
            *ARRAY_ADD(reader->unfinished) = lane;
        } else if (lane) {
            lane_close(reader, lane);
        }
    }
    map_free(&thread->lanes);
    buffer_free(&thread->arguments);
    buffer_free(&thread->result);
    buffer_free(&thread->exception);
    buffer_free(&thread->text);
    buffer_free(&thread->pieces);
    buffer_free(&thread->last_arguments);
    free(thread->seen.numbers.items);
    free(thread->seen.open.items);
    free(thread->raises.items);
    spool_free(&thread->held, trace_scratch(reader->trace));
    spool_free(&thread->held_frames, trace_scratch(reader->trace));
}

static void take_chunk(struct thread *thread, const struct raw_chunk *header, struct text words)
{
    struct replay *replay = &thread->replay;
    const uint32_t *at = (const uint32_t *)words.data, *end = at + words.size / 4;
    bool is_folded = header->kind != CHUNK_EVENTS;
    /* Only some chunks say which calls are open, so after a loss it may be a while until one does.
     */
    bool follows = is_folded || (header->index == thread->resume.next_index && !thread->is_cut &&
                                 !(thread->is_adrift && begins_with_open(at, end)));
    if (follows)
        move_to(replay, header->time);
    switch_lane(thread, header->fiber);
    thread->seen.is_extracted = header->kind == CHUNK_OUTPUT;
    if (!follows)
        thread->is_adrift = !begins_with_open(at, end);
    replay_words(thread, follows ? at : restate(thread, header, at, end), end);
    stacks_leave(replay->reader, &thread->seen);
    if (thread->is_restating) {
        thread->is_restating = false;
        move_to(replay, thread->resume.time);
        skip_lost_time(replay);
    }
}

/* `next` is the thread's chunk after it. */
static bool can_thin(const struct thread *thread, const struct raw_chunk *header,
                     const struct raw_chunk *next)
{
    const struct replay *replay = &thread->replay;
    return next->time < replay->reader->thinned_until && header->kind == CHUNK_EVENTS &&
           header->index == thread->resume.next_index && !thread->is_cut && !thread->is_adrift &&
           replay->lane && replay->lane->fiber == header->fiber && !thread->seen.is_extracted;
}

/* False if it has gone. */
static bool read_chunk(struct thread *thread, struct thinning *thinning,
                       const struct chunk_entry *entry, bool thins)
{
    if (thins && thinning_skip(thinning, thread, entry))
        return true;
    struct text words = chunk_load(thread->replay.reader, entry);
    if (words.data && thins) {
        thinning_add(thinning, thread, entry, words);
    } else if (words.data) {
        thinning_end(thinning, thread);
        take_chunk(thread, &entry->header, words);
    }
    return words.data;
}

/* In a recording that is still being written, output may have been extracted since the totals were
 * read. */
static uint32_t count_extracts(struct reader *reader, const struct chunk_entry *chunks,
                               size_t count)
{
    for (size_t i = 0; i < count && chunks[i].header.kind != CHUNK_EVENTS; i++) {
        struct text words =
            chunks[i].header.kind == CHUNK_RESUME ? chunk_load(reader, &chunks[i]) : NO_TEXT;
        if (words.size >= sizeof(uint32_t) + sizeof(struct raw_resume))
            return PAYLOAD_AS(struct raw_resume, text_after(words, sizeof(uint32_t))).output_count;
    }
    return UINT32_MAX;
}

void replay_ahead(struct thread *thread, const struct chunk_entry *entry, struct text words)
{
    uint64_t calls_before = thread->replay.reader->calls;
    thread->chunk_offset = entry->offset;
    take_chunk(thread, &entry->header, words);
    thread->resume.next_index++;
    thread->early_calls += thread->replay.reader->calls - calls_before;
}

/* Takes it up where it was left, if it was read ahead. */
static struct thread begin_thread(struct reader *reader, const struct raw_chunk *origin)
{
    const struct thread *begun = (void *)(intptr_t)map_get(&reader->begun, thread_key(origin));
    if (!begun)
        return thread_new(reader, origin);
    map_remove(&reader->begun, thread_key(origin));
    lanes_introduce(reader, origin);
    held_read(begun);
    return *begun;
}

void replay_events(struct reader *reader, const struct chunk_entry *chunks, size_t count)
{
    struct thread thread = begin_thread(reader, &chunks->header);
    struct process *process = process_numbered(reader, chunks->header.process);
    struct thinning thinning = {0};
    uint64_t calls_before = reader->calls - thread.early_calls;
    uint32_t extracts = count_extracts(reader, chunks, count);
    for (size_t i = 0; i < count && !trace_failed(reader->trace); i++) {
        const struct raw_chunk *header = &chunks[i].header;
        if ((header->kind == CHUNK_EVENTS && header->index < thread.resume.next_index) ||
            (header->kind == CHUNK_OUTPUT && header->index >= extracts))
            continue;
        bool thins = i + 1 < count && can_thin(&thread, header, &chunks[i + 1].header);
        if (!read_chunk(&thread, &thinning, &chunks[i], thins))
            continue;
        if (header->kind == CHUNK_EVENTS)
            thread.resume.next_index = header->index + 1;
        thread.is_cut = !header->closing && !reader->is_version_1;
    }
    thinning_end(&thinning, &thread);
    stacks_leave(reader, &thread.seen);
    process->last_time = MAX(process->last_time, thread.replay.time);
    reader->call_overhead += (reader->calls - calls_before) * process->call_cost >> 8;
    thread_finish(&thread);
}
