/* The processes that a program makes, and the programs that they run. */
#include "probes/abi/program.h"
#include "probes/core/value_text.h"
#include "probes/system/internal.h"

#include <errno.h>
#include <unistd.h>

/* The exec that is being tried. It is not held, since after vfork nothing would let it go. If it
 * succeeds there, all this is left behind for the parent, which its `pid` tells. */
static PROBE_LOCAL struct {
    struct system_start *start;
    pid_t pid; /* 0 for posix_spawn */
    struct raw_system *record;
    uint32_t thread, chunk_count;
} trying;

/* A program may try each place on PATH by itself. */
static PROBE_LOCAL struct {
    pid_t pid;
    long words;
} announced;

struct description {
    struct system_work *work;
    struct system_start *start;
};

static void describe_aside(void *context)
{
    const struct description *description = context;
    struct system_start *start = description->start;
    probe_remember_variables(start->environment);
    system_describe_exec(description->work->draft, &description->work->source, start->request,
                         start->is_spawn ? 0 : trying.pid);
}

static void describe(struct system_work *work, struct system_start *start)
{
    probe_aside(describe_aside, &(struct description){work, start});
}

static void search_aside(void *context)
{
    const struct description *description = context;
    long *name = &description->start->request[2];
    char *path = description->work->program;
    if (program_find((const char *)*name, environment_value(environ, "PATH"), path))
        *name = (long)path;
}

static void note_command(struct system_draft *draft, const struct system_start *start, pid_t pid,
                         bool is_new)
{
    probe_note(
        (struct raw_note){NOTE_COMMAND, .extra = is_new, .a = (uint64_t)pid, .b = start->time},
        phrase_string(&draft->target),
        start->environment ? environment_value(start->environment, "LD_LIBRARY_PATH") : NULL);
}

/* Of the new process that runs the draft's exec. */
static struct held_event record_spawn(struct system_work *work)
{
    struct system_draft *draft = work->draft;
    struct phrase detail = draft->detail;
    draft->operation = "spawn";
    draft->detail.size = 0;
    struct held_event spawn = work_record_held(work);
    draft->operation = "exec";
    draft->detail = detail;
    return spawn;
}

static void record_exec(struct system_work *work)
{
    trying.record = work_record(work);
    trying.thread = work->thread->number;
    trying.chunk_count = work->thread->chunk_count;
}

static struct raw_system *exec_to_amend(const struct system_work *work)
{
    return trying.thread == work->thread->number && trying.chunk_count == work->thread->chunk_count
               ? trying.record
               : NULL;
}

void system_before_start(struct system_start *start)
{
    struct system_work work;
    start->seen = system_calls_seen;
    if (!work_begin(&work))
        return;
    pid_t pid = start->is_spawn ? 0 : (pid_t)KERNEL(getpid);
    bool is_new = start->is_spawn || (pid != probe.pid && pid != announced.pid);
    trying.start = start;
    trying.pid = pid;
    trying.record = NULL;
    start->time = work.began;
    if (start->searches && start->may_start)
        probe_aside(search_aside, &(struct description){&work, start});
    describe(&work, start);
    if (is_new)
        start->spawn = record_spawn(&work);
    if (!start->is_spawn && (pid != announced.pid || start->request[3] != announced.words))
        note_command(work.draft, start, pid, is_new);
    if (start->may_start)
        record_exec(&work);
    announced.pid = pid;
    announced.words = start->request[3];
    if (!start->is_spawn)
        held_release(&start->spawn);
    work_end(&work);
    if (!start->is_spawn)
        system_before_end();
}

bool children_are_spawning(void)
{
    return trying.start && !trying.pid;
}

static bool is_trying(void)
{
    return trying.start && (!trying.pid || trying.pid == KERNEL(getpid));
}

void children_withdraw_exec(struct system_work *work)
{
    if (is_trying() && exec_to_amend(work))
        trying.record->is_withdrawn = true;
}

void children_restate_exec(struct system_work *work)
{
    if (is_trying() && trying.start->may_start) {
        describe(work, trying.start);
        record_exec(work);
    }
}

static void end_spawn(struct system_work *work, struct system_start *start, int error, pid_t child)
{
    if (start->spawn.record) {
        start->spawn.record->error = error;
        start->spawn.record->pid = child;
    }
    if (!child)
        return;
    if (exec_to_amend(work))
        trying.record->pid = child;
    describe(work, start);
    note_command(work->draft, start, child, true);
}

void system_after_start(struct system_start *start, int error, pid_t child)
{
    struct system_work work;
    int saved = errno;
    if (trying.start == start && work_begin(&work)) {
        if (error)
            children_withdraw_exec(&work);
        if (start->is_spawn)
            end_spawn(&work, start, error, error ? 0 : child);
        work_end(&work);
    }
    trying.start = NULL;
    held_release(&start->spawn);
    if (error && start->seen == system_calls_seen)
        system_saw_call(start->request, -error);
    errno = saved;
}

void system_before_shell(const char *command)
{
    struct system_work work;
    const char *words[] = {"/bin/sh", "-c", command, NULL};
    struct system_start start = {
        {SYS_execveat, AT_FDCWD, (long)*words, (long)words}, environ, .is_spawn = true};
    if (!command || !work_begin(&work))
        return;
    describe(&work, &start);
    start.spawn = record_spawn(&work);
    held_release(&start.spawn);
    work_record(&work);
    work_end(&work);
}

/* A program that the probe did not see started says what it is. */
__attribute__((constructor(300))) static void announce(int count, char **words)
{
    struct system_work work;
    (void)count;
    if ((probe.was_awaited && probe.number > 1) || !work_begin(&work))
        return;
    struct system_start start = {{SYS_execveat, AT_FDCWD, 0, (long)words}, .time = work.began};
    describe(&work, &start);
    note_command(work.draft, &start, probe.pid, false);
    work_end(&work);
}

/* The event is made first, so that it comes before all that the child does. */
static struct held_event before_fork(void)
{
    struct system_work work;
    if (!work_begin(&work))
        return (struct held_event){0};
    system_describe_fork(work.draft, &work.source, 0);
    struct held_event spawn = work_record_held(&work);
    work_end(&work);
    return spawn;
}

static pid_t after_fork(struct held_event *spawn, pid_t child)
{
    if (child && spawn->record) {
        spawn->record->error = child < 0 ? errno : 0;
        spawn->record->pid = child < 0 ? 0 : child;
        held_release(spawn);
    }
    return child;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT pid_t fork(void)
{
    struct held_event spawn = before_fork();
    return after_fork(&spawn, NEXT(fork)());
}

PROBE_EXPORT int daemon(int keeps_directory, int keeps_streams)
{
    struct held_event spawn = before_fork();
    held_release(&spawn);
    return NEXT(daemon)(keeps_directory, keeps_streams);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
