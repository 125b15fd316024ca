#include "native/watch_guests.h"

#include "native/watched.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    GUEST_STAYING = 1,
    GUEST_LEAVING
};

int guests_take_request(struct guests *guests, const struct raw_watch *request, long options)
{
    pid_t tid = request->tid;
    if (request->leaves) {
        if (map_get(&guests->threads, (uint64_t)tid) && !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
            *map_at(&guests->threads, (uint64_t)tid) = GUEST_LEAVING;
        return 0;
    }
    uint64_t token = 0;
    if (!watched_read(tid, request->token_address, &token, sizeof token))
        return errno;
    if (token != request->token)
        return ESRCH;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)options))
        return errno;
    *map_at(&guests->threads, (uint64_t)tid) = GUEST_STAYING;
    int64_t process = (int64_t)watched_field(tid, "status", "Tgid:", 10);
    *map_at(&guests->processes, (uint64_t)tid) = process ? process : tid;
    return 0;
}

void guests_forget(struct guests *guests, pid_t tid)
{
    if (map_get(&guests->threads, (uint64_t)tid))
        map_remove(&guests->threads, (uint64_t)tid);
    if (map_get(&guests->processes, (uint64_t)tid))
        map_remove(&guests->processes, (uint64_t)tid);
}

/* As posix_spawn's is. Its parent stays until that call returns, which is after the exec. */
static bool is_child_of_guest(const struct guests *guests, pid_t tid)
{
    if (!guests->processes.count || watched_field(tid, "status", "Tgid:", 10) != (uint64_t)tid)
        return false;
    int64_t parent = (int64_t)watched_field(tid, "status", "PPid:", 10);
    for (size_t i = 0; parent && i < guests->processes.slot_count; i++)
        if (guests->processes.slots[i].value == parent)
            return true;
    return false;
}

bool guests_take_stop(struct guests *guests, pid_t tid, int status, bool is_new)
{
    int number = WSTOPSIG(status), event = status >> 16;
    if (event == PTRACE_EVENT_EXEC) {
        /* A thread takes its process's id as it executes a program. */
        unsigned long former = 0;
        ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
        guests_forget(guests, (pid_t)former);
        return false;
    }
    if (event == PTRACE_EVENT_STOP && is_new && !map_get(&guests->threads, (uint64_t)tid) &&
        is_child_of_guest(guests, tid))
        *map_at(&guests->threads, (uint64_t)tid) = GUEST_STAYING;
    int64_t state = map_get(&guests->threads, (uint64_t)tid);
    void *signal = (void *)(intptr_t)(event ? 0 : number);
    if (state == GUEST_LEAVING) {
        guests_forget(guests, tid);
        ptrace(PTRACE_DETACH, tid, NULL, signal);
    } else if (state) {
        bool is_stopped = event == PTRACE_EVENT_STOP && number != SIGTRAP;
        ptrace(is_stopped ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, signal);
    }
    return state;
}
