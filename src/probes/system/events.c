#include "probes/abi/program.h"
#include "probes/core/value_text.h"
#include "probes/system/internal.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/unwind.h"

#include <errno.h>
#include <pthread.h>

_Static_assert(sizeof(struct system_draft) + PROGRAM_PATH_SIZE <= PROBE_DRAFT_SIZE, "it fits");

PROBE_LOCAL unsigned system_hushed;

static struct raw_system *put(struct probe_thread *thread, struct raw_system head,
                              const struct system_event *event)
{
    size_t size = system_record_size(event);
    struct raw_system *record = probe_reserve(thread, size);
    system_record_write(record, head, event);
    probe_commit(thread, RAW_SYSTEM, size);
    return record;
}

/* One looks at many files before its runtime is traced, and its own frames would crowd the tree. */
static bool is_interpreter(void)
{
    static const char *const patterns[] = {"python*", "ruby*", "dotnet", "pwsh"};
    static _Atomic enum {
        UNASKED,
        NO,
        YES
    } answer;
    if (answer == UNASKED) {
        bool matches = false;
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
            matches |= glob_matches(patterns[i], program_invocation_short_name);
        answer = matches ? YES : NO;
    }
    return answer == YES;
}

static void begin_moment(struct probe_thread *thread)
{
    probe_moment(thread);
    if (probe_depth(thread) || !is_interpreter())
        unwind_moment(thread);
}

void system_event_put(struct probe_thread *thread, const struct system_event *event)
{
    put(thread, (struct raw_system){0}, event);
}

void system_event(struct probe_thread *thread, const struct system_event *event)
{
    probe_moment(thread);
    unwind_moment(thread);
    system_event_put(thread, event);
}

/* A sandbox may leave no safe way to read. The program's pointers are then taken to be good. */
static size_t fetch(const struct system_source *source, void *to, uintptr_t address, size_t size)
{
    (void)source;
    size_t count = memory_readable(address) >= size ? 0 : memory_fetch(to, address, size);
    if (count || address < RAW_PAGE)
        return count;
    if (memory_readable(address) < size) {
        size_t in_page = RAW_PAGE - address % RAW_PAGE;
        size = memory_can_fetch() ? 0 : size < in_page ? size : in_page;
    }
    memcpy(to, (const void *)address, size);
    return size;
}

/* Around a system call, the C library lets a thread be cancelled at any instruction. */
bool work_begin(struct system_work *work)
{
    if (!system_is_recorded())
        return false;
    work->saved_errno = errno;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &work->cancel_type);
    work->began = probe_fine_time();
    if (!(work->thread = probe_begin())) {
        work_end(work);
        return false;
    }
    /* The thread is in use for as long as the caller's frame is there. */
    work->thread->busy = (uintptr_t)work;
    work->draft = work->thread->draft;
    work->program = (char *)(work->draft + 1);
    work->source = (struct system_source){probe.pid, 0, fetch, probe_masker(), probe_known()};
    return true;
}

void work_end(struct system_work *work)
{
    if (work->thread) {
        if (probe_depth(work->thread))
            probe_spent(work->thread, probe_fine_time() - work->began);
        probe_end(work->thread);
    }
    errno = work->saved_errno;
    if (work->cancel_type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(work->cancel_type, NULL);
}

struct raw_system *work_record(struct system_work *work)
{
    struct system_event event = draft_event(work->draft);
    begin_moment(work->thread);
    return put(work->thread, work->draft->head, &event);
}

struct held_event work_record_held(struct system_work *work)
{
    struct raw_system *record = work_record(work);
    struct raw_chunk *chunk = work->thread->chunk;
    if (chunk == work->thread->scratch)
        return (struct held_event){0};
    chunk->pins++;
    return (struct held_event){chunk, record};
}
