/* Which lock a futex belongs to, and who holds it. glibc keeps the holder's id beside the word. A
 * lock is known by all of its fields agreeing, so that this works for a stripped static program. */
#include "attach/image.h"
#include "attach/waits.h"
#include "probes/abi/filter.h"

#include <linux/futex.h>

enum {
    LOCK_FRAMES = 6, /* innermost ones, among which the function that waits is */
    MUTEX_CONTENDED = 2,
    MUTEX_KINDS = 0x3ff,
    MUTEX_ROBUST = 0x10,
    MUTEX_INHERITS = 0x20,
    RWLOCK_WRITTEN = 3,
    THREAD_ID_AT = 0x2d0, /* in glibc's struct pthread */
};

struct mutex {
    uint32_t word, count;
    pid_t owner;
    uint32_t users, kind;
};

struct rwlock {
    uint32_t readers, writers, phase_word, writers_word, padding[2];
    pid_t writer;
};

struct stream_lock {
    uint32_t word, count;
    uint64_t owner;
};

static bool is_within(const struct snapshot_thread *thread, const char *glob)
{
    for (size_t i = 0; i < MIN(thread->frames.count, LOCK_FRAMES); i++) {
        const struct snapshot_frame *frame = &thread->frames.items[i];
        if (frame->image && glob_matches(glob, image_name_at(frame->image, frame->address)))
            return true;
    }
    return false;
}

static bool read_all(const struct waits *waits, uint64_t address, void *to, size_t size)
{
    return target_read(waits->target, address, to, size) == size;
}

/* Gives 0 unless it is a thread that lives: of the process, or for a shared lock of any. */
static pid_t live_thread(const struct waits *waits, pid_t inner, bool is_shared)
{
    pid_t tid = target_outer_id(waits->target, inner);
    struct thread_status status = tid ? proc_status(tid) : (struct thread_status){0};
    return state_is_alive(status.state) && (is_shared || status.pid == waits->target->pid) ? tid
                                                                                           : 0;
}

static void add_lock(struct waits *waits, const char *kind, uint64_t address,
                     struct snapshot_thread *thread, pid_t holder)
{
    buffer_printf(&waits->text, "%s ", kind);
    target_name_variable(waits->target, address, &waits->text);
    if (holder)
        buffer_printf(&waits->text, ", held by %s %d",
                      holder == thread->tid                           ? "itself, thread"
                      : proc_status(holder).pid == waits->target->pid ? "thread"
                                                                      : "process",
                      holder);
    thread->wait.holder = holder;
}

static bool add_mutex(struct waits *waits, struct snapshot_thread *thread, bool is_shared)
{
    struct mutex mutex;
    if (!read_all(waits, thread->wait.address, &mutex, sizeof mutex) || mutex.kind > MUTEX_KINDS ||
        !mutex.users || mutex.owner <= 0 ||
        (mutex.kind & (MUTEX_ROBUST | MUTEX_INHERITS)
             ? (pid_t)(mutex.word & FUTEX_TID_MASK) != mutex.owner
             : mutex.word != MUTEX_CONTENDED))
        return false;
    pid_t holder = live_thread(waits, mutex.owner, is_shared);
    if (!holder && !is_within(thread, "*pthread_mutex_*lock*"))
        return false;
    add_lock(waits, "mutex", thread->wait.address, thread, holder);
    if (!holder)
        buffer_printf(&waits->text, ", held by thread %d, which %s", mutex.owner,
                      live_thread(waits, mutex.owner, true) ? "was left behind by fork"
                                                            : "has ended");
    return true;
}

static bool add_rwlock(struct waits *waits, struct snapshot_thread *thread, bool is_shared)
{
    struct rwlock lock;
    uint64_t address = (thread->wait.address - offsetof(struct rwlock, phase_word)) & ~UINT64_C(7);
    if (!read_all(waits, address, &lock, sizeof lock) || lock.padding[0] || lock.padding[1])
        return false;
    bool is_written = (lock.readers & RWLOCK_WRITTEN) == RWLOCK_WRITTEN;
    pid_t holder = is_written ? live_thread(waits, lock.writer, is_shared) : 0;
    if (!holder && (waits->target->language || !is_within(thread, "*pthread_rwlock_*")))
        return false;
    add_lock(waits, "rwlock", address, thread, holder);
    if (!is_written)
        buffer_add(&waits->text, TEXT(", held for reading"));
    return true;
}

static pid_t thread_at(const struct waits *waits, uint64_t address)
{
    uint64_t own;
    pid_t inner;
    return read_all(waits, address, &own, sizeof own) && own == address &&
                   read_all(waits, address + THREAD_ID_AT, &inner, sizeof inner)
               ? live_thread(waits, inner, false)
               : 0;
}

static bool add_stream_lock(struct waits *waits, struct snapshot_thread *thread)
{
    struct stream_lock lock;
    pid_t holder =
        read_all(waits, thread->wait.address, &lock, sizeof lock) && lock.word == MUTEX_CONTENDED
            ? thread_at(waits, lock.owner)
            : 0;
    if (holder)
        add_lock(waits, "the lock of a stdio stream,", thread->wait.address, thread, holder);
    return holder;
}

/* The word is the id of the other thread, which the kernel clears as that ends. */
static bool add_join(struct waits *waits, struct snapshot_thread *thread)
{
    pid_t awaited = thread_at(waits, thread->wait.address - THREAD_ID_AT);
    if (awaited)
        buffer_printf(&waits->text, "thread %d to end", thread->wait.holder = awaited);
    return awaited;
}

static const char *kind_by_name(const struct snapshot_thread *thread)
{
    static const char *const kinds[][2] = {{"*pthread_cond_*", "condition variable"},
                                           {"*sem_*wait*", "semaphore"},
                                           {"*pthread_barrier_*", "barrier"},
                                           {"*pthread_once*", "once"},
                                           {"*pthread_mutex_*", "mutex"},
                                           {"*Mutex*lock_contended*", "mutex"},
                                           {"*Condvar*wait*", "condition variable"},
                                           {"*RwLock*_contended*", "rwlock"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_within(thread, kinds[i][0]))
            return kinds[i][1];
    return "futex";
}

void waits_add_futex(struct waits *waits, const struct system_call *call,
                     struct snapshot_thread *thread)
{
    bool is_shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG);
    thread->wait.address = call->arguments[0];
    thread->wait.is_timed = call->arguments[3];
    /* A language has its own words for the rest, and reading symbols would take most of the time.
     */
    if (!add_mutex(waits, thread, is_shared) && !add_join(waits, thread) &&
        !add_stream_lock(waits, thread) && !add_rwlock(waits, thread, is_shared) &&
        !waits->target->language)
        add_lock(waits, kind_by_name(thread), thread->wait.address, thread, 0);
}
