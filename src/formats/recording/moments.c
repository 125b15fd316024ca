/* The events that are not edges of a thread's calls, but are tied to whichever is running. */
#include "formats/recording/replay.h"
#include "trace/tasks.h"

/* Makes the frames that were only seen the stack of the next moment. Gives the moment's time. */
static int64_t begin_moment(struct thread *thread)
{
    struct replay *replay = &thread->replay;
    struct reader *reader = replay->reader;
    int64_t time = nanoseconds(reader, replay->time);
    /* Extracted moments lie in a gap, which is broken only for them. */
    if (!thread->seen.is_extracted) {
        lane_catch_up(replay);
    } else if (!stacks_are_shared(&thread->seen, time)) {
        stacks_leave(reader, &thread->seen);
        lane_skip(replay, true);
    } else {
        replay->lane->time = replay->time;
    }
    lane_thread(reader, replay->lane);
    uint32_t at = lane_take_position(replay);
    replay->lane->at = thread->seen.numbers.count ? 0 : at;
    if (at != thread->seen.called_from)
        stacks_leave(reader, &thread->seen);
    thread->seen.called_from = at;
    if (thread->seen.numbers.count || thread->seen.open.count)
        stacks_enter(reader, &thread->seen, replay->lane->thread, time,
                     MAX_DEPTH - replay->lane->starts.count);
    return time;
}

void moment_report(struct thread *thread, struct text payload)
{
    uint32_t begins;
    memcpy(&begins, payload.data, sizeof begins);
    thread->is_reporting = begins;
    if (!begins)
        thread->raises.count = 0;
}

/* The report of an uncaught exception is dated to the last moment of the call that raised it. The
 * coarse clock cannot tell that moment from those of other calls. */
static int64_t time_of_output(const struct thread *thread, int64_t now)
{
    const struct reader *reader = thread->replay.reader;
    if (!thread->is_reporting || !thread->raises.count || !thread->raises.items->time ||
        thread->replay.lane->starts.count || thread->replay.lane->fiber ||
        thread->seen.open.count || reader->options & RAW_OPTION_COARSE)
        return now;
    return nanoseconds(reader, thread->raises.items->time) - 1;
}

void moment_output(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    struct raw_output output;
    memcpy(&output, payload.data, sizeof output);
    struct text bytes = text_after(payload, sizeof output);
    /* Other output from before then is gone, so a stray piece would mislead. */
    uint64_t dropped_until = reader->control->dropped.output_until;
    if (output.state == OUTPUT_WITHDRAWN || output_is_data(reader, &output) ||
        (dropped_until && thread->replay.time <= since_start(reader, dropped_until))) {
        thread->seen.numbers.count = thread->replay.at = 0;
        return;
    }
    int64_t time = time_of_output(thread, begin_moment(thread));
    output_add(reader, thread->replay.lane, time, &output, bytes);
    stacks_end_moment(thread->replay.reader, &thread->seen);
}

void moment_system(struct thread *thread, struct text payload)
{
    struct replay *replay = &thread->replay;
    struct raw_system head;
    struct system_event event;
    bool is_whole = system_record_read(payload, &head, &event);
    if (!is_whole)
        trace_notice(replay->reader->trace, "damaged system events skipped", NULL, 1);
    if (!is_whole || head.is_withdrawn) {
        thread->seen.numbers.count = replay->at = 0;
        return;
    }
    begin_moment(thread);
    if (event.kind == SYSTEM_SIGNAL && event.error.size)
        lane_stay(replay);
    system_add(replay->reader, replay->lane, replay->time, &head, &event);
    stacks_end_moment(replay->reader, &thread->seen);
}

void moment_instant(struct thread *thread, struct text name)
{
    int64_t time = begin_moment(thread);
    trace_instant(thread->replay.reader->trace, thread->replay.lane->thread, time, name,
                  buffer_text(&thread->arguments));
    thread->arguments.size = 0;
    stacks_end_moment(thread->replay.reader, &thread->seen);
}

static void take_async(struct thread *thread, struct text payload, bool enters)
{
    struct replay *replay = &thread->replay;
    struct raw_async async;
    memcpy(&async, payload.data, sizeof async);
    thread->seen.numbers.count = 0;
    int64_t time = begin_moment(thread);
    gather(thread);
    struct details details = replay->details;
    details.frame = (struct frame_facts){.called_from = enters ? replay->lane->at : 0};
    if (thread->awaited_at)
        details.frame.called_from = thread->awaited_at;
    details.measured = replay->details.flags = 0;
    replay->details.covered_elsewhere = 0;
    (enters ? trace_async_enter : trace_async_leave)(
        replay->reader->trace, thread->task ? thread->task : replay->lane->thread, async.key, time,
        function_numbered(replay->reader, async.function), &details);
    thread->awaited_at = thread->task = 0;
}

void moment_outline(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    uint32_t awaiter[2]; /* its function and line; the task's name may follow */
    thread->replay.details.covered_elsewhere = MAX_TIME;
    if (payload.size < sizeof awaiter)
        return;
    memcpy(awaiter, payload.data, sizeof awaiter);
    if (awaiter[0] && awaiter[1])
        thread->awaited_at = position_numbered(reader, awaiter[0], awaiter[1]);
    if (payload.size > sizeof awaiter)
        thread->task = trace_task(reader->trace, lane_thread(reader, thread->replay.lane),
                                  text_after(payload, sizeof awaiter));
}

void moment_async_enter(struct thread *thread, struct text payload)
{
    take_async(thread, payload, true);
}

void moment_async_leave(struct thread *thread, struct text payload)
{
    take_async(thread, payload, false);
}

void moment_async_edge(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    struct raw_async_edge edge = PAYLOAD_AS(struct raw_async_edge, payload);
    struct details details = {.covered_elsewhere = edge.is_outline ? MAX_TIME : 0};
    (edge.enters ? trace_async_enter : trace_async_leave)(
        reader->trace, lane_thread(reader, thread->replay.lane), edge.async.key,
        nanoseconds(reader, since_start(reader, edge.time)),
        function_numbered(reader, edge.async.function), &details);
}

void moment_seen(struct thread *thread, struct text payload)
{
    for (; payload.size >= 4 && thread->seen.numbers.count < (size_t)2 * MAX_DEPTH;
         payload = text_after(payload, 4)) {
        uint32_t number = PAYLOAD_AS(uint32_t, payload);
        if (number & RAW_STANDS && !thread->seen.numbers.count)
            thread->replay.at = number & ~RAW_STANDS;
        else
            *ARRAY_ADD(thread->seen.numbers) = number;
    }
}

void moment_sample(struct thread *thread, struct text payload)
{
    stacks_sample(thread->replay.reader, thread->origin, thread->replay.time, payload);
}

void moment_hit(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    struct raw_hit hit;
    memcpy(&hit, payload.data, sizeof hit);
    thread->replay.time += hit.delta;
    lane_owe(&thread->replay, thread->replay.lane->process->hit_cost);
    uint32_t statement = statement_numbered(reader, hit.statement);
    int64_t time = begin_moment(thread);
    if (statement)
        trace_hit(reader->trace, thread->replay.lane->thread, time, statement);
    stacks_end_moment(thread->replay.reader, &thread->seen);
}

void moment_run(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    struct raw_run run;
    memcpy(&run, payload.data, sizeof run);
    struct text name = spelling_in(text_after(payload, sizeof run));
    struct note note;
    int64_t time = begin_moment(thread);
    if (!name.size && note_of_function(reader, run.function, &note) &&
        note.raw.kind == NOTE_FUNCTION)
        name = text_of(note.first);
    trace_run(reader->trace, thread->replay.lane->thread, time, run.key, name);
    stacks_end_moment(reader, &thread->seen);
}

static bool is_among(struct text word, const char *list)
{
    char *spaced = xformat(" %.*s ", TEXT_ARGS(word));
    bool is_there = strcasestr(list, spaced);
    free(spaced);
    return is_there;
}

void moment_outcome(struct thread *thread, struct text payload)
{
    struct reader *reader = thread->replay.reader;
    struct text status = text_after(payload, sizeof(uint64_t));
    enum outcome outcome = is_among(status, " failed error ") ? OUTCOME_FAILED
                           : is_among(status, " unfinished ") ? OUTCOME_UNFINISHED
                           : is_among(status, " answered ")   ? OUTCOME_ANSWERED
                                                              : OUTCOME_OK;
    if (status.size >= 3 && is_digit(*status.data)) {
        status.size = 3; /* as in "500 Internal Server Error" */
        outcome = *status.data >= '5' ? OUTCOME_FAILED : OUTCOME_OK;
    } else if (is_among(status, " ok passed failed unfinished answered ")) {
        status = NO_TEXT;
    }
    int64_t time = begin_moment(thread);
    trace_run_outcome(reader->trace, thread->replay.lane->thread, time,
                      PAYLOAD_AS(uint64_t, payload), outcome, status);
    stacks_end_moment(reader, &thread->seen);
}
