#include "record/keeper/looks.h"

#include "attach/proc.h"
#include "attach/snapshot_json.h"
#include "attach/stops.h"
#include "base/files.h"
#include "base/map.h"
#include "native/process_state.h"
#include "native/symbols.h"
#include "probes/abi/kernel.h"
#include "probes/abi/looks.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READER_PATIENCE_MS = 10000,
    HOLDING_PATIENCE_MS = 300,
};

struct looker {
    const struct recording *recording;
    struct raw_look *look;
    struct stat pool;
    struct observer *observer;
    struct buffer text;
};

/* Whether it is a static program, and so traced by a process of the recorder's. */
static bool is_watched(const struct looker *looker, pid_t tid)
{
    pid_t tracer = proc_status(tid).tracer;
    return tracer && proc_status(tracer).parent == looker->recording->control->recorder_pid;
}

static bool has_pool(const struct looker *looker, pid_t tid)
{
    struct buffer maps = {0};
    char *inode = xformat(" %llu ", (unsigned long long)looker->pool.st_ino);
    bool has = proc_read(&maps, tid, "maps") && strstr(maps.data, inode) &&
               strstr(maps.data, "tracetui-pool");
    free(inode);
    buffer_free(&maps);
    return has;
}

/* An id may have gone to another process since, and the program may have written any in the pool.
 */
static struct target *open_recorded(struct looker *looker, pid_t pid)
{
    struct target *target = target_open(looker->observer, pid, &(struct error){0});
    if (!target || is_watched(looker, target->live_tid) || has_pool(looker, target->live_tid))
        return target;
    target_close(target);
    return NULL;
}

static void hold_running_threads(struct looker *looker, pid_t pid)
{
    id_list threads = {0};
    size_t running = 0;
    looker->look->holds = true;
    proc_threads(&threads, pid);
    for (size_t i = 0; i < threads.count; i++)
        if (proc_status(threads.items[i]).state == 'R' &&
            !syscall(SYS_tgkill, pid, threads.items[i], LOOK_SIGNAL))
            threads.items[running++] = threads.items[i];
    for (int naps = 0; running && naps < HOLDING_PATIENCE_MS + (int)threads.count; naps++) {
        if (proc_status(threads.items[running - 1]).state != 'R')
            running--;
        else
            kernel_nap(1);
    }
    free(threads.items);
}

/* The watcher's stops are not the program's business. */
static void release_threads(struct looker *looker, struct snapshot *snapshot)
{
    looker->look->holds = false;
    kernel_wake(&looker->look->holds);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct snapshot_thread *thread = &snapshot->threads.items[i];
        if (thread->state == 't')
            thread->state = thread->wait.call ? 'S' : 'R';
    }
}

/* Its frames are not named yet, unless a runtime may be asked too. */
static bool take(struct looker *looker, struct target *target, struct raw_look_request request,
                 struct snapshot *snapshot)
{
    struct error error = {0};
    bool holds = is_watched(looker, target->live_tid);
    if (!holds && !request.pid)
        return snapshot_take(target, snapshot, &error);
    if (holds)
        hold_running_threads(looker, target->pid);
    bool is_taken = snapshot_take_signalled(target, request.pid ? request.tid : 0, request.context,
                                            snapshot, &error);
    if (holds)
        release_threads(looker, snapshot);
    return is_taken;
}

static void set_state(struct raw_look *look, enum raw_look_state state)
{
    look->state = state;
    kernel_wake(&look->state);
}

/* The process is let go before its frames are named, which may take long. */
static void look_at_signalled(struct looker *looker, struct raw_look_request request)
{
    struct snapshot snapshot = {0};
    uint64_t now = raw_fine_time(looker->recording->control->options);
    struct target *target = open_recorded(looker, request.pid);
    bool is_taken = target && take(looker, target, request, &snapshot);
    set_state(looker->look, LOOK_DONE);
    if (is_taken) {
        snapshot_name_frames(looker->observer, &snapshot);
        snapshot_note(looker->recording->pool, target, &snapshot, now, request.signal);
    }
    snapshot_free(&snapshot);
    target_close(target);
}

static void add_process(struct looker *looker, struct map *seen, pid_t pid)
{
    struct snapshot snapshot = {0};
    struct target *target = (*map_at(seen, (uint64_t)pid))++ ? NULL : open_recorded(looker, pid);
    if (target && take(looker, target, (struct raw_look_request){0}, &snapshot)) {
        snapshot_name_frames(looker->observer, &snapshot);
        snapshot_add_json(&looker->text, target, &snapshot, 0);
    }
    snapshot_free(&snapshot);
    target_close(target);
}

/* The answer is not kept in the recording, which following would fill with them. */
static void look_at_present(struct looker *looker, const struct roll *roll)
{
    struct map seen = {0};
    add_process(looker, &seen, looker->recording->control->program_pid);
    for (size_t i = 0; i < roll->present.count; i++)
        add_process(looker, &seen, roll->present.items[i].pid);
    map_free(&seen);
    int file = memfd_create("tracetui-look", 0);
    write_at(file, looker->text.data, looker->text.size, 0);
    looker->look->file = file;
    set_state(looker->look, LOOK_DONE);
    kernel_wait(&looker->look->state, LOOK_DONE, READER_PATIENCE_MS);
}

static bool is_standard(int fd, const void *context)
{
    (void)context;
    return fd <= STDERR_FILENO;
}

static _Noreturn void make_look(const struct recording *recording, const struct roll *roll,
                                struct raw_look *look)
{
    struct raw_look_request request = look->request;
    struct symbols *symbols = symbols_new();
    struct looker looker = {recording, look, .observer = observer_new(symbols)};
    look->looker = getpid();
    process_rename("trace-watcher");
    fstat(recording->pool_file, &looker.pool);
    close_others(is_standard, NULL);
    symbols_be_quick(symbols);
    if (request.pid)
        look_at_signalled(&looker, request);
    else
        look_at_present(&looker, roll);
    set_state(look, LOOK_READ);
    pool_wake_keeper(recording->control);
    stops_finish();
    _exit(0);
}

void looks_mind(struct looks *looks, const struct recording *recording, const struct roll *roll)
{
    for (int i = 0; i < RAW_LOOKS; i++) {
        struct raw_look *look = &recording->control->looks[i];
        pid_t *looker = &looks->lookers[i];
        if (!*looker && look->state == LOOK_ASKED) {
            look->state = LOOK_BEGUN;
            if (!(*looker = fork()))
                make_look(recording, roll, look);
        }
        if (*looker < 0 || (*looker && waitpid(*looker, NULL, WNOHANG))) {
            *looker = 0;
            set_state(look, LOOK_FREE);
        }
    }
}

bool looks_are_awaited(const struct looks *looks, const struct raw_control *control)
{
    bool is_busy = false;
    for (int i = 0; i < RAW_LOOKS; i++)
        is_busy |= looks->lookers[i] && control->looks[i].request.pid &&
                   control->looks[i].state != LOOK_READ;
    return is_busy;
}
