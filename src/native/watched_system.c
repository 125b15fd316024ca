#include "native/watched_system.h"

#include "base/map.h"
#include "base/memory.h"
#include "probes/abi/filter.h"
#include "probes/abi/system/connects.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_RESTART = 512 /* the kernel's errors from here on mean that the call is made again */
};

struct watched_system {
    struct watched *watched;
    struct pool *pool;
    struct masker masker;
    struct known known;
    struct system_source source; /* of the call at hand */
    struct system_draft draft;
    struct map ahead;    /* by thread: the held event of the exec or fork that it is in */
    struct map connects; /* by process */
    bool has_ring;
};

static size_t fetch(const struct system_source *source, void *to, uintptr_t address, size_t size)
{
    return watched_read(source->tid, address, to, size);
}

struct watched_system *watched_system_new(struct watched *watched, struct pool *pool)
{
    struct watched_system *system = xcalloc(1, sizeof *system);
    system->watched = watched;
    system->pool = pool;
    system->source =
        (struct system_source){.fetch = fetch, .masker = &system->masker, .known = &system->known};
    filter_masker(pool->control, &system->masker);
    return system;
}

static void *value_of(const struct map *map, pid_t id)
{
    return (void *)(intptr_t)map_get(map, (uint64_t)id);
}

static void turn_to(struct watched_system *system, pid_t tid)
{
    system->source.tid = tid;
    system->source.pid = watched_process(system->watched, tid);
}

static struct held_event record_held(struct watched_system *system)
{
    char payload[RAW_MOST_PAYLOAD];
    struct system_event event = draft_event(&system->draft);
    struct held_event held = {0};
    system_record_write(payload, system->draft.head, &event);
    held.record = watched_add(system->watched, system->source.tid, RAW_SYSTEM,
                              (struct text){payload, system_record_size(&event)}, &held.chunk);
    if (held.chunk)
        held.chunk->pins++;
    return held;
}

static void record(struct watched_system *system)
{
    struct held_event held = record_held(system);
    held_release(&held);
}

static void end_ahead(struct watched_system *system, pid_t tid, bool is_withdrawn)
{
    struct held_event *held = value_of(&system->ahead, tid);
    if (!held)
        return;
    if (held->record)
        held->record->is_withdrawn = is_withdrawn;
    held_release(held);
    map_remove(&system->ahead, (uint64_t)tid);
    free(held);
}

static void record_ahead(struct watched_system *system)
{
    struct held_event *held = xmalloc(sizeof *held);
    *held = record_held(system);
    end_ahead(system, system->source.tid, true);
    *map_at(&system->ahead, (uint64_t)system->source.tid) = (int64_t)(intptr_t)held;
}

static void note_command(struct watched_system *system)
{
    recorder_note(system->pool,
                  (struct raw_note){NOTE_COMMAND, .a = (uint64_t)system->source.pid,
                                    .b = raw_fine_time(system->pool->control->options)},
                  phrase_string(&system->draft.target), NULL);
}

/* Calls `take` with each string of one of the thread's files in /proc. */
static void read_strings(pid_t tid, const char *name, void (*take)(void *context, struct text text),
                         void *context)
{
    char *path = xformat("/proc/%d/%s", tid, name), *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "re");
    while (file && getdelim(&text, &room, '\0', file) > 0)
        take(context, text_of(text));
    if (file)
        fclose(file);
    free(text);
    free(path);
}

static void take_variable(void *context, struct text entry)
{
    struct watched_system *system = context;
    const char *secret = variable_secret(&system->masker, entry.data);
    if (secret)
        known_add(&system->known, secret, strlen(secret));
}

static void take_word(void *words, struct text word)
{
    command_words_add(words, word);
}

static bool is_recorded(const struct watched_system *system)
{
    const struct raw_control *control = system->pool->control;
    return !(control->options & RAW_OPTION_NO_SYSTEM) && !(control->state & RAW_STOPPED);
}

void watched_system_name(struct watched_system *system, pid_t tid)
{
    if (!is_recorded(system))
        return;
    turn_to(system, tid);
    read_strings(tid, "environ", take_variable, system);
    draft_begin(&system->draft, &system->source, SYSTEM_PROCESS, NULL);
    struct command_words words = draft_words(&system->draft, &system->draft.target);
    read_strings(tid, "cmdline", take_word, &words);
    note_command(system);
}

static bool makes_process(pid_t tid, const struct system_call *call)
{
    uint64_t flags = call->number == SYS_clone ? call->arguments[0] : CLONE_THREAD;
    if (call->number == SYS_clone3)
        watched_read(tid, call->arguments[0], &flags, sizeof flags);
#ifdef SYS_fork
    flags = call->number == SYS_fork || call->number == SYS_vfork ? 0 : flags;
#endif
    return !(flags & CLONE_THREAD);
}

static bool is_exec(long number)
{
    return number == SYS_execve || number == SYS_execveat;
}

static struct connects *connects_of(struct watched_system *system)
{
    int64_t *entry = map_at(&system->connects, (uint64_t)system->source.pid);
    if (!*entry)
        *entry = (int64_t)(intptr_t)xcalloc(1, sizeof(struct connects));
    return (struct connects *)(intptr_t)*entry;
}

static void take_connect(struct watched_system *system, const kernel_request request)
{
    struct connects *connects = connects_of(system);
    if (!connects_have(connects, &system->source, (int)request[1]) &&
        system_describe(&system->draft, &system->source, request, -EINPROGRESS))
        connects_add(connects, &system->source, (int)request[1], record_held(system));
}

static void take_start(struct watched_system *system, const kernel_request request)
{
    struct connects *connects = value_of(&system->connects, system->source.pid);
    if (connects && (is_exec(request[0]) || request[0] == SYS_exit_group))
        connects_close_all(connects, &system->source);
    if (connects && request[0] == SYS_close)
        connects_close(connects, &system->source, (int)request[1]);
    if (request[0] == SYS_connect)
        take_connect(system, request);
    if (is_exec(request[0])) {
        system_describe_exec(&system->draft, &system->source, request, system->source.pid);
        record_ahead(system);
        note_command(system);
    }
}

static void take_return(struct watched_system *system, const kernel_request request, long result)
{
    struct connects *connects = value_of(&system->connects, system->source.pid);
    if (is_exec(request[0]))
        end_ahead(system, system->source.tid, result < 0);
    if (request[0] == SYS_io_uring_setup && result >= 0 && !system->has_ring) {
        system->has_ring = true;
        recorder_notice(system->pool, SYSTEM_RING_NOTICE, NULL);
    }
    if (connects && connects_take_call(connects, &system->source, request, result))
        return;
    if (request[0] == SYS_connect && connect_goes_on(result))
        take_connect(system, request);
    else if (system_describe(&system->draft, &system->source, request, result))
        record(system);
}

static void take_fork(struct watched_system *system, const struct system_call *call)
{
    pid_t tid = system->source.tid;
    if (call->is_starting || !value_of(&system->ahead, tid)) {
        system_describe_fork(&system->draft, &system->source, 0);
        record_ahead(system);
    }
    if (call->is_starting)
        return;
    struct held_event *held = value_of(&system->ahead, tid);
    if (held->record) {
        held->record->pid = (int32_t)MAX(call->result, 0);
        held->record->error = (int32_t)-MIN(call->result, 0);
    }
    end_ahead(system, tid, !call->result);
}

static bool may_settle_connects(const struct watched_system *system, long number)
{
    return system->connects.count && (number == SYS_close || number == SYS_exit_group);
}

void watched_system_take(struct watched_system *system, pid_t tid, const struct system_call *call)
{
    kernel_request request = {call->number};
    memcpy(request + 1, call->arguments, sizeof call->arguments);
    bool forks = makes_process(tid, call);
    if (!is_recorded(system) || call->result <= -FIRST_RESTART ||
        (!forks && !system_call_matters(*request) && !may_settle_connects(system, *request) &&
         *request != SYS_io_uring_setup))
        return;
    turn_to(system, tid);
    if (forks)
        take_fork(system, call);
    else if (call->is_starting)
        take_start(system, request);
    else
        take_return(system, request, call->result);
}

void watched_system_forget(struct watched_system *system, pid_t tid)
{
    struct connects *connects = value_of(&system->connects, tid);
    end_ahead(system, tid, false);
    if (!connects)
        return;
    system->source.pid = system->source.tid = tid;
    connects_close_all(connects, &system->source);
    map_remove(&system->connects, (uint64_t)tid);
    free(connects);
}
