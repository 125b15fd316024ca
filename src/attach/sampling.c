/* Most threads wait, and their stacks stay the same. So samples are held for a while, and one that
 * is like its thread's last only makes that stand for more periods. */
#include "attach/sampling.h"

#include "attach/asker.h"
#include "attach/language.h"
#include "attach/waits.h"
#include "attach/walk.h"
#include "base/map.h"
#include "base/units.h"
#include "native/chunk_writer.h"
#include "native/symbols.h"
#include "probes/abi/words.h"

#include <unistd.h>

#define UNASKED_NOTICE \
    "writes with only native frames, since asking for more would have slowed the program"
#define HOLDING_TIME (250 * MILLISECOND)
/* Writes are delayed for at most a quarter of the time, of which this much may be saved up. */
#define DELAY_MOST (500 * MILLISECOND)
#define DELAY_SHARE 4
#define SILENCE_MOST (2 * SECOND) /* of a runtime that is still worth waiting for */
#define RETRY_TIME (250 * MILLISECOND)
/* A runtime that is starting has no stacks to give, and many programs end before this. */
#define AGE_TO_ASK (500 * MILLISECOND)

struct sampling {
    struct numbering numbering;
    struct symbols *symbols;
    thread_identity *identify;
    void *context;
    struct waits waits;
    struct snapshot_thread thread;
    number_list list;
    struct buffer payload;
    ARRAY(struct asker *) leaving;
};

struct sampled_thread {
    pid_t tid, inner_tid;
    uint32_t number;
    const char *name;
    size_t held; /* one more than the index of its last sample, if that is still held */
    uint64_t owed_since;
    uint32_t owed; /* periods that its next sample stands for */
    /* While it waits. The last of the list is the mark. */
    uint64_t serial;
    number_list waiting;
    bool is_vague; /* its runtime has not told of some code that it was last seen in */
    int64_t delayed_since;
    number_list writing; /* what its runtime said of it as it began a write */
};

struct held {
    uint64_t time;
    uint32_t thread, periods;
    pid_t tid;
    size_t first, count; /* in `numbers` */
};

struct sampled {
    struct sampling *sampling;
    pid_t pid;
    struct target *target; /* NULL until it is needed */
    bool may_ask, recalls, has_new_code;
    int64_t delays_paid; /* by when those so far will have been */
    int64_t born, language_sought, written;
    struct asker *asker;
    struct answer answer;
    struct map answered; /* by thread: one more than an index in that */
    struct map threads;
    uint64_t round_time;
    uint32_t periods;
    ARRAY(struct held) held;
    number_list numbers;
    struct chunk_writer writer;
};

struct sampling *sampling_new(struct pool *pool, thread_identity *identify, void *context)
{
    struct sampling *sampling = xcalloc(1, sizeof *sampling);
    struct symbols *symbols = symbols_new();
    *sampling = (struct sampling){
        {pool, .observer = observer_new(symbols)}, symbols, identify, .context = context};
    return sampling;
}

bool sampling_has_left(struct sampling *sampling)
{
    for (size_t i = sampling->leaving.count; i--;)
        if (asker_end(sampling->leaving.items[i]))
            sampling->leaving.items[i] = sampling->leaving.items[--sampling->leaving.count];
    return !sampling->leaving.count;
}

void sampling_free(struct sampling *sampling)
{
    numbering_free(&sampling->numbering);
    observer_free(sampling->numbering.observer);
    symbols_free(sampling->symbols);
    waits_free(&sampling->waits);
    buffer_free(&sampling->payload);
    free(sampling->thread.frames.items);
    free(sampling->list.items);
    free(sampling->leaving.items);
    free(sampling);
}

struct sampled *sampled_new(struct sampling *sampling, pid_t pid, bool may_ask)
{
    struct sampled *process = xcalloc(1, sizeof *process);
    int64_t now = monotonic_now();
    *process = (struct sampled){sampling, pid, .may_ask = may_ask, .born = now, .written = now};
    return process;
}

static int compare_held(const void *left, const void *right)
{
    const struct held *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

static void write_held(struct sampled *process)
{
    struct buffer *payload = &process->sampling->payload;
    sort_items(process->held.items, process->held.count, sizeof(struct held), compare_held);
    for (size_t i = 0; i < process->held.count; i++) {
        const struct held *held = &process->held.items[i];
        struct raw_sample head = {held->thread, held->tid, held->periods};
        buffer_set(payload, AS_PAYLOAD(head));
        for (size_t j = held->count; j--;)
            buffer_add(payload, AS_PAYLOAD(process->numbers.items[held->first + j]));
        chunk_writer_add(&process->writer, process->sampling->numbering.pool, held->time, NO_TEXT,
                         (struct record){RAW_SAMPLE, buffer_text(payload)});
    }
    process->held.count = process->numbers.count = 0;
    process->written = monotonic_now();
}

static void free_thread(struct sampled_thread *thread)
{
    free(thread->waiting.items);
    free(thread->writing.items);
    free(thread);
}

void sampled_forget(struct sampled *process, pid_t tid)
{
    struct sampled_thread *thread = (void *)(intptr_t)map_get(&process->threads, (uint64_t)tid);
    if (!thread)
        return;
    free_thread(thread);
    map_remove(&process->threads, (uint64_t)tid);
}

void sampled_free(struct sampled *process)
{
    struct sampling *sampling = process->sampling;
    write_held(process);
    chunk_writer_close(&process->writer, sampling->numbering.pool);
    if (process->target && failed(&process->target->remark) &&
        monotonic_now() - process->born > AGE_TO_ASK)
        recorder_notice(sampling->numbering.pool, NATIVE_ONLY_NOTICE,
                        process->target->remark.message);
    if (process->asker)
        *ARRAY_ADD(sampling->leaving) = process->asker;
    sampling_has_left(sampling);
    for (size_t i = 0; i < process->threads.slot_count; i++) {
        struct sampled_thread *thread = (void *)(intptr_t)process->threads.slots[i].value;
        if (thread)
            free_thread(thread);
    }
    target_close(process->target);
    answer_free(&process->answer);
    map_free(&process->answered);
    map_free(&process->threads);
    free(process->held.items);
    free(process->numbers.items);
    free(process);
}

/* A program that has just started may load its runtime, and set that up, at any time. */
static void seek_language(struct sampled *process, bool has_new_code)
{
    struct target *target = process->target;
    int64_t now = monotonic_now();
    bool is_due = now - process->language_sought > MIN(RETRY_TIME, (now - process->born) / 8);
    if (target->language_state || process->asker || !(has_new_code || (target->language && is_due)))
        return;
    process->language_sought = now;
    target->remark = (struct error){0};
    target->language = NULL;
    language_recognise(target);
    if (target->language && target->language->read && !target->refusal)
        language_open(target);
}

/* NULL if it has ended. */
static struct target *target_of(struct sampled *process)
{
    bool has_new_code = process->has_new_code || !process->target;
    if (!process->target)
        process->target =
            target_open(process->sampling->numbering.observer, process->pid, &(struct error){0});
    else if (has_new_code)
        target_refresh(process->target);
    process->has_new_code = false;
    if (process->target)
        seek_language(process, has_new_code);
    return process->target;
}

void sampled_prepare(struct sampled *process)
{
    process->born -= AGE_TO_ASK;
    if (target_of(process))
        walk_prepare(process->target);
}

static void start_asker(struct sampled *process)
{
    const struct target *target = target_of(process);
    if (!process->may_ask || process->asker || !target || !target->language ||
        !target->language->ask || monotonic_now() - process->born < AGE_TO_ASK)
        return;
    pid_t tracer = proc_status(process->pid).tracer;
    process->recalls = target->language->recall && !target->refusal &&
                       (!tracer || proc_status(tracer).pid == getpid());
    process->asker = asker_start(process->sampling->numbering.pool, process->pid, process->recalls);
}

void sampled_await_language(struct sampled *process)
{
    start_asker(process);
    if (process->asker)
        asker_await(process->asker);
}

void sampled_has_new_code(struct sampled *process)
{
    process->has_new_code = true;
}

static void name_thread(struct sampled *process, struct sampled_thread *thread, const char *name)
{
    struct numbering *numbering = &process->sampling->numbering;
    name = name ? observer_keep(numbering->observer, text_of(name)) : thread->name;
    if (thread->number && name != thread->name && thread->tid != process->pid)
        recorder_note(numbering->pool, (struct raw_note){NOTE_THREAD_NAME, .id = thread->number},
                      name, NULL);
    thread->name = name;
}

/* One that only its runtime knows has an id below zero. */
static struct sampled_thread *thread_of(struct sampled *process, pid_t tid)
{
    struct sampling *sampling = process->sampling;
    int64_t *known = map_at(&process->threads, (uint64_t)tid);
    if (*known)
        return (void *)(intptr_t)*known;
    struct sampled_thread *thread = xcalloc(1, sizeof *thread);
    *known = (int64_t)(intptr_t)thread;
    struct thread_status status = tid > 0 ? proc_status(tid) : (struct thread_status){0};
    struct raw_control *control = sampling->numbering.pool->control;
    *thread = (struct sampled_thread){tid, .inner_tid = status.inner_tid};
    thread->number =
        tid > 0 ? sampling->identify(sampling->context, tid).thread : ++control->threads;
    name_thread(process, thread, *status.name ? status.name : NULL);
    if (!process->writer.next.thread) {
        process->writer.next = sampling->identify(sampling->context, process->pid);
        process->writer.next.thread = ++control->threads;
        process->writer.next.index = 0;
    }
    return thread;
}

static struct sampled_thread *owing(struct sampled *process, pid_t tid)
{
    struct sampled_thread *thread = thread_of(process, tid);
    if (!thread->owed)
        thread->owed_since = process->round_time;
    thread->owed += process->periods;
    return thread;
}

static bool goes_on(const struct sampled *process, const struct sampled_thread *thread,
                    const number_list *list)
{
    if (!thread->held || thread->held > process->held.count)
        return false;
    const struct held *last = &process->held.items[thread->held - 1];
    const struct raw_control *control = process->sampling->numbering.pool->control;
    uint64_t period = control->ticks_per_ms * 1000 / MAX(control->sample_hz, 1);
    return last->thread == thread->number && last->count == list->count &&
           thread->owed_since < last->time + (last->periods + 1) * period &&
           !memcmp(process->numbers.items + last->first, list->items,
                   list->count * sizeof *list->items);
}

static void hold(struct sampled *process, struct sampled_thread *thread, const number_list *list)
{
    if (list->count && goes_on(process, thread, list)) {
        process->held.items[thread->held - 1].periods += thread->owed;
    } else if (list->count) {
        *ARRAY_ADD(process->held) =
            (struct held){thread->owed_since, thread->number,         thread->owed,
                          thread->tid,        process->numbers.count, list->count};
        for (size_t i = 0; i < list->count; i++)
            *ARRAY_ADD(process->numbers) = list->items[i];
        thread->held = process->held.count;
    }
    thread->owed = 0;
}

static void copy_list(number_list *to, const number_list *from)
{
    to->count = 0;
    for (size_t i = 0; i < from->count; i++)
        *ARRAY_ADD(*to) = from->items[i];
}

static const struct answered *answer_for(const struct sampled *process, pid_t tid)
{
    int64_t index = map_get(&process->answered, (uint64_t)tid);
    return index ? &process->answer.threads.items[index - 1] : NULL;
}

/* What its runtime said of it lately takes the place of the native frames. */
static void hold_waiting(struct sampled *process, struct sampled_thread *thread)
{
    const struct answered *answered = answer_for(process, thread->tid);
    number_list *list = &process->sampling->list;
    if (answered) {
        copy_list(list, &answered->frames);
        *ARRAY_ADD(*list) = *ARRAY_LAST(thread->waiting);
    }
    hold(process, thread, answered ? list : &thread->waiting);
}

static void take_answer(struct sampled *process)
{
    if (!asker_take(process->asker, &process->answer)) {
        if (monotonic_now() > process->answer.stale_at)
            map_clear(&process->answered);
        return;
    }
    map_clear(&process->answered);
    for (size_t i = 0; process->recalls && i < process->threads.slot_count; i++) {
        struct sampled_thread *thread = (void *)(intptr_t)process->threads.slots[i].value;
        if (thread && thread->is_vague)
            thread->waiting.count = 0;
    }
    for (size_t i = 0; i < process->answer.threads.count; i++) {
        struct answered *answered = &process->answer.threads.items[i];
        if (!answered->tid)
            answered->tid = -1 - (pid_t)(text_hash(text_of(answered->name)) >> 34);
        *map_at(&process->answered, (uint64_t)answered->tid) = (int64_t)i + 1;
        if (answered->tid < 0 || map_get(&process->threads, (uint64_t)answered->tid))
            name_thread(process, thread_of(process, answered->tid), answered->name);
    }
}

void sampled_begin_round(struct sampled *process, uint32_t periods)
{
    struct pool *pool = process->sampling->numbering.pool;
    int64_t now = monotonic_now();
    if (now - process->written > HOLDING_TIME)
        write_held(process);
    process->round_time = raw_fine_time(pool->control->options);
    process->periods = periods;
    start_asker(process);
    if (process->asker)
        take_answer(process);
    for (size_t i = 0; process->answered.count && i < process->answer.threads.count; i++) {
        const struct answered *answered = &process->answer.threads.items[i];
        if (answered->tid < 0)
            hold(process, owing(process, answered->tid), &answered->frames);
    }
}

/* Gives NULL if it cannot be read. The state and the call are for one that waits. */
static struct snapshot_thread *look(struct sampled *process, struct sampled_thread *thread,
                                    const struct registers *registers, char state)
{
    struct sampling *sampling = process->sampling;
    struct snapshot_thread *seen = &sampling->thread;
    struct target *target = target_of(process);
    if (!target || !registers->known)
        return NULL;
    *seen = (struct snapshot_thread){thread->tid, thread->inner_tid, .state = state,
                                     .frames = seen->frames};
    target->live_tid = thread->tid;
    walk_stack(target, registers, seen);
    struct system_call call = registers_call(registers);
    if (state != 'R')
        waits_describe(&sampling->waits, target, &call, registers, seen);
    language_read(target, seen);
    thread->is_vague =
        process->asker && process->recalls && !asker_recall(process->asker, target, seen);
    name_thread(process, thread, seen->name);
    return seen;
}

static void list_frames(struct sampled *process, const struct snapshot_thread *seen, bool is_moment,
                        number_list *list)
{
    list->count = 0;
    if (!seen || (seen->is_torn && !is_moment && seen->state == 'R'))
        return;
    numbering_add_frames(&process->sampling->numbering, seen, is_moment, list);
    numbering_add_wait(&process->sampling->numbering, seen, list);
}

bool sampled_running(struct sampled *process, pid_t tid)
{
    struct sampled_thread *thread = owing(process, tid);
    const struct answered *answered = answer_for(process, tid);
    if (answered)
        hold(process, thread, &answered->frames);
    return answered;
}

void sampled_stopped(struct sampled *process, pid_t tid, const struct registers *registers)
{
    struct sampled_thread *thread = (void *)(intptr_t)map_get(&process->threads, (uint64_t)tid);
    if (!thread || !thread->owed)
        return;
    list_frames(process, look(process, thread, registers, 'R'), false, &process->sampling->list);
    hold(process, thread, &process->sampling->list);
}

struct text sampled_whole_stack(struct sampled *process, pid_t tid,
                                const struct registers *registers)
{
    number_list *list = &process->sampling->list;
    list_frames(process, look(process, thread_of(process, tid), registers, 'R'), false, list);
    return (struct text){(const char *)list->items, list->count * sizeof *list->items};
}

static void begin_wait(struct sampled *process, struct sampled_thread *thread,
                       const struct registers *registers, const struct thread_status *status)
{
    if (!process->target || !process->target->language)
        name_thread(process, thread, status->name);
    list_frames(process, look(process, thread, registers, status->state), false, &thread->waiting);
}

void sampled_still(struct sampled *process, pid_t tid, const struct registers *registers,
                   uint64_t serial)
{
    struct sampled_thread *thread = thread_of(process, tid);
    if (!thread->waiting.count || thread->serial != serial) {
        struct thread_status status = proc_status(tid);
        if (status.state == 't')
            status.state = serial == SERIAL_STOPPED ? 'T' : 'R';
        thread->serial = serial;
        thread->waiting.count = 0;
        if (status.state == 'R' && !sampled_running(process, tid))
            sampled_stopped(process, tid, registers);
        else if (status.state != 'R' && state_is_alive(status.state))
            begin_wait(process, thread, registers, &status);
    }
    if (thread->waiting.count)
        hold_waiting(process, owing(process, tid));
}

void sampled_poll(struct sampled *process, pid_t tid)
{
    struct sampled_thread *thread = thread_of(process, tid);
    struct thread_status status = proc_status(tid);
    struct system_call call;
    struct registers registers;
    if (status.state == 'R' || status.switches != thread->serial)
        thread->waiting.count = 0;
    thread->serial = status.switches;
    if (!thread->waiting.count && state_is_alive(status.state) && status.state != 'R' &&
        status.state != 't' && waits_read_call(&process->sampling->waits, tid, &call, &registers)) {
        begin_wait(process, thread, &registers, &status);
        status = proc_status(tid);
        if (status.state == 'R' || status.switches != thread->serial)
            thread->waiting.count = 0;
    }
    if (thread->waiting.count)
        hold_waiting(process, owing(process, tid));
    else if (answer_for(process, tid))
        sampled_running(process, tid);
}

bool sampled_delays_write(struct sampled *process, pid_t tid, const struct registers *registers)
{
    struct sampled_thread *thread = thread_of(process, tid);
    int64_t now = monotonic_now();
    thread->writing.count = 0;
    if (process->recalls && !(look(process, thread, registers, 'R') && thread->is_vague))
        return false;
    take_answer(process);
    if (now > process->answer.stale_at + SILENCE_MOST ||
        process->delays_paid > now + DELAY_SHARE * DELAY_MOST) {
        recorder_notice(process->sampling->numbering.pool, UNASKED_NOTICE,
                        process->target->language->name);
        return false;
    }
    thread->delayed_since = now;
    asker_hurry(process->asker);
    return true;
}

bool sampled_may_write(struct sampled *process, pid_t tid)
{
    struct sampled_thread *thread = thread_of(process, tid);
    int64_t now = monotonic_now();
    take_answer(process);
    bool is_answered = process->answer.asked_at >= thread->delayed_since;
    if (!is_answered && now - thread->delayed_since < DELAY_MOST)
        return false;
    if (is_answered && answer_for(process, tid))
        copy_list(&thread->writing, &answer_for(process, tid)->frames);
    process->delays_paid = MAX(process->delays_paid, thread->delayed_since) +
                           DELAY_SHARE * (now - thread->delayed_since);
    return true;
}

bool sampled_is_asked(const struct sampled *process)
{
    return process->asker && process->answer.asked_at;
}

struct text sampled_moment(struct sampled *process, pid_t tid, const struct registers *registers)
{
    number_list *list = &process->sampling->list;
    struct sampled_thread *thread = thread_of(process, tid);
    if (thread->writing.count)
        copy_list(list, &thread->writing);
    else
        list_frames(process, look(process, thread, registers, 'R'), true, list);
    thread->writing.count = 0;
    return (struct text){(const char *)list->items, list->count * sizeof *list->items};
}
