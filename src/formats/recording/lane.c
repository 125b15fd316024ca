#include "formats/recording/lane.h"

/* The cost of a call varies, so what a short step cannot pay is carried on; but not so far that it
 * would eat into real work. */
enum {
    MOST_CALLS_OWED = 8
};

/* Samples that name a thread only by its id may come before its own events, or after. */
static uint32_t thread_with_id(const struct reader *reader, const struct raw_chunk *origin)
{
    if (!(origin->thread & THREAD_BY_ID))
        return (uint32_t)map_get(&reader->threads, (uint32_t)origin->tid | THREAD_BY_ID);
    uint64_t known = (uint64_t)map_get(&reader->threads_by_id, (uint32_t)origin->tid);
    return known >> 32 == origin->process ? (uint32_t)known : 0;
}

static void introduce(struct reader *reader, const struct lane *lane)
{
    const struct raw_chunk *origin = &lane->origin;
    char pid[16], fiber[32];
    snprintf(pid, sizeof pid, "%d", origin->pid);
    reader->some_thread = reader->some_thread ? reader->some_thread : lane->thread;
    if (!lane->fiber)
        *map_at(&reader->threads, origin->thread) = lane->thread;
    /* Fibers and signal handlers come later than the thread whose id they share. */
    int64_t *by_id = map_at(&reader->threads_by_id, (uint32_t)origin->tid);
    if (!*by_id || (uint64_t)*by_id >> 32 != origin->process)
        *by_id = (int64_t)((uint64_t)origin->process << 32 | lane->thread);

    struct text process =
        lane->process->name ? intern_text(&reader->names, lane->process->name) : NO_TEXT;
    uint32_t given =
        (uint32_t)map_get(&reader->thread_names, lane->fiber ? lane->fiber : origin->thread);
    struct text name = given ? intern_text(&reader->names, given) : NO_TEXT;
    if (!given && lane->fiber)
        name = (struct text){fiber,
                             (size_t)snprintf(fiber, sizeof fiber, "fiber %u", ++reader->fibers)};
    else if (!given && origin->tid == origin->pid)
        name = origin->pid == reader->control->program_pid ? TEXT("main") : process;
    if (name.size)
        trace_name_thread(reader->trace, lane->thread, name);
    if (process.size)
        trace_name_process(reader->trace, text_of(pid), process);
}

uint32_t lane_thread(struct reader *reader, struct lane *lane)
{
    const struct raw_chunk *origin = &lane->origin;
    if (lane->thread ||
        (!lane->fiber && (lane->thread = (uint32_t)map_get(&reader->threads, origin->thread))))
        return lane->thread;
    char pid[16], tid[16];
    snprintf(pid, sizeof pid, "%d", origin->pid);
    snprintf(tid, sizeof tid, "%d", origin->tid);
    lane->thread = lane->fiber ? 0 : thread_with_id(reader, origin);
    if (!lane->thread)
        lane->thread = trace_new_thread(reader->trace, text_of(pid), text_of(tid));
    if (reader->is_ahead)
        *ARRAY_ADD(reader->early_lanes) =
            (struct early_lane){thread_key(origin), lane->fiber, lane->thread};
    else
        introduce(reader, lane);
    return lane->thread;
}

void lanes_introduce(struct reader *reader, const struct raw_chunk *origin)
{
    for (size_t i = 0; i < reader->early_lanes.count; i++) {
        const struct early_lane *early = &reader->early_lanes.items[i];
        if (early->key == thread_key(origin))
            introduce(reader, &(struct lane){*origin, early->fiber, early->thread,
                                             .process = process_numbered(reader, origin->process)});
    }
}

static void add_gap(struct replay *replay, uint64_t start, uint64_t end, bool is_folded)
{
    struct reader *reader = replay->reader;
    struct lane *lane = replay->lane;
    if (start >= end)
        return;
    if (!(reader->options & RAW_OPTION_NO_TIMELINE))
        (is_folded ? trace_summed_gap : trace_gap)(reader->trace, lane_thread(reader, lane),
                                                   nanoseconds(reader, start),
                                                   nanoseconds(reader, end));
    lane->edge_time += end - start;
}

void lane_catch_up(struct replay *replay)
{
    const struct reader *reader = replay->reader;
    struct lane *lane = replay->lane;
    for (; lane->next_pause < reader->pauses.count; lane->next_pause++) {
        const struct pause *pause = &reader->pauses.items[lane->next_pause];
        add_gap(replay, MAX(pause->start, lane->time), MIN(pause->end, replay->time), false);
        if (pause->end > replay->time)
            break;
    }
    lane->time = replay->time;
}

void lane_skip(struct replay *replay, bool is_folded)
{
    add_gap(replay, replay->lane->time, replay->time, is_folded);
    replay->lane->time = replay->time;
}

void lane_owe(struct replay *replay, uint64_t ticks)
{
    struct lane *lane = replay->lane;
    lane->owed = MIN(lane->owed + (int64_t)(ticks << 8), INT64_C(1) << 60);
    /* What came before a thread's first event is in no duration. */
    replay->reader->other_overhead += lane->thread ? ticks : 0;
}

/* A reading of the CPU clock is exact. Between readings the thread was running. */
static void measure_cpu(struct replay *replay, uint64_t step)
{
    int64_t wall = nanoseconds(replay->reader, step), used = wall;
    if (replay->cpu_reading != UNKNOWN)
        used = MIN(MAX(replay->cpu_reading - replay->cpu_base, 0), wall);
    replay->cpu_base = MAX(replay->cpu_reading, MIN(replay->cpu_base + used, MAX_TIME));
    replay->cpu_reading = UNKNOWN;
    details_measure(&replay->details, MEASURE_CPU, replay->lane->cpu += used);
}

static inline void measure(struct replay *replay, bool is_enter)
{
    const struct reader *reader = replay->reader;
    struct lane *lane = replay->lane;
    if (lane->next_pause < reader->pauses.count)
        lane_catch_up(replay);
    uint64_t step = replay->time - MIN(lane->edge_time, replay->time);
    lane->time = lane->edge_time = replay->time;
    if (reader->options & RAW_OPTION_CPU_TIME)
        measure_cpu(replay, step);
    if (reader->options & RAW_OPTION_COARSE)
        return;

    /* An enter and its leave together cost one call, however the calls nest. */
    uint64_t all = lane->process->call_cost, inside = lane->process->inside_cost;
    uint64_t costs[] = {is_enter ? all - inside : inside, all / 2};
    uint64_t cost = costs[lane->after_enter == is_enter];
    int64_t left = (int64_t)(MIN(step, UINT64_C(1) << 54) << 8) - (int64_t)cost - lane->owed;
    lane->compensated += (uint64_t)MAX(left, 0);
    lane->owed = MIN(MAX(-left, 0), (int64_t)all * MOST_CALLS_OWED);
    lane->after_enter = is_enter;
    details_measure(&replay->details, MEASURE_COMPENSATED,
                    nanoseconds(reader, lane->compensated >> 8));
}

static inline void forget_details(struct replay *replay)
{
    if (!replay->has_details)
        return;
    struct details *details = &replay->details;
    details->arguments = details->result = details->exception = NO_TEXT;
    details->flags = 0;
    replay->has_details = false;
}

void lane_enter(struct replay *replay, uint32_t number)
{
    struct reader *reader = replay->reader;
    struct lane *lane = replay->lane;
    uint32_t function = function_numbered(reader, number);
    replay->details.frame = (struct frame_facts){.called_from = lane_take_position(replay)};
    /* One level is left for a gap. */
    if (lane->starts.count < MAX_DEPTH - 1) {
        measure(replay, true);
        *ARRAY_ADD(lane->starts) = (struct open_frame){.start = replay->time, .number = number};
        trace_enter(reader->trace, lane->thread ? lane->thread : lane_thread(reader, lane),
                    nanoseconds(reader, replay->time), function, &replay->details);
    } else {
        lane->too_deep++;
        trace_notice(reader->trace, "calls left out for being too deep", NULL, 1);
    }
    reader->calls++;
    forget_details(replay);
}

void lane_leave(struct replay *replay)
{
    struct lane *lane = replay->lane;
    uint32_t at = lane_take_position(replay);
    if (lane->too_deep) {
        lane->too_deep--;
    } else if (lane->starts.count) {
        measure(replay, false);
        if (!at && replay->details.flags & CALL_UNFINISHED)
            at = ARRAY_LAST(lane->starts)->last_at;
        uint64_t parked = ARRAY_LAST(lane->starts)->parked;
        replay->details.frame = (struct frame_facts){
            .at = at, .parked = parked ? nanoseconds(replay->reader, parked) : 0};
        lane->starts.count--;
        trace_leave(replay->reader->trace, lane->thread, nanoseconds(replay->reader, replay->time),
                    0, &replay->details);
    }
    forget_details(replay);
}

void lane_stay(struct replay *replay)
{
    struct lane *lane = replay->lane;
    uint32_t at = replay->at ? lane_take_position(replay) : lane->at;
    if (lane->starts.count)
        ARRAY_LAST(lane->starts)->last_at = at;
}

/* The ticks since the last enter or leave, gaps apart. */
static uint64_t step_so_far(struct replay *replay)
{
    lane_catch_up(replay);
    return replay->time - MIN(replay->lane->edge_time, replay->time);
}

void lane_park(struct replay *replay)
{
    struct lane *lane = replay->lane;
    if (!lane->starts.count)
        return;
    if (replay->at)
        lane_stay(replay);
    lane->worked = step_so_far(replay);
    lane->is_parked = true;
}

/* Like a gap, the time is kept out of compensated and CPU time. */
static void count_parked_time(struct replay *replay)
{
    struct lane *lane = replay->lane;
    uint64_t step = step_so_far(replay), parked = step - MIN(lane->worked, step);
    ARRAY_LAST(lane->starts)->parked += parked;
    lane->edge_time += parked;
    lane->is_parked = false;
}

void lane_unpark(struct replay *replay)
{
    if (!replay->lane->is_parked)
        return;
    count_parked_time(replay);
    ARRAY_LAST(replay->lane->starts)->last_at = 0;
}

void lane_abandon(struct replay *replay, size_t kept)
{
    if (replay->lane->is_parked)
        count_parked_time(replay);
    replay->lane->too_deep = replay->at = 0;
    while (replay->lane->starts.count > kept) {
        replay->details.flags = CALL_UNFINISHED;
        if (replay->lane->starts.count <= replay->lane->uncaught_depth)
            replay->details.exception = buffer_text(&replay->lane->uncaught);
        replay->has_details = true;
        lane_leave(replay);
    }
}

void lane_close(struct reader *reader, struct lane *lane)
{
    if (lane->thread)
        trace_end_thread(reader->trace, lane->thread, nanoseconds(reader, lane->time));
    free(lane->starts.items);
    buffer_free(&lane->uncaught);
    free(lane);
}
