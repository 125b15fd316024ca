#include "attach/blocking.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/syscall.h>

#ifdef __x86_64__

#define CALL(name, ...) [SYS_##name] = {#name, __VA_ARGS__}
#define RECEIVES AWAITS_INPUT, WAKING_FAILS_RECEIVING, 0, -EAGAIN
#define SENDS AWAITS_ROOM, WAKING_FAILS_SENDING, 0, -EAGAIN
#define ON_FILE .awaited = AWAITS_DESCRIPTOR
#define ON_PATH .awaited = AWAITS_PATH
#define ON_PATH_AT .awaited = AWAITS_PATH_AT
#define RESUMES(what) .awaited = (what), .waking = WAKING_RESUMES

static const struct blocking_call calls[] = {
    CALL(read, RECEIVES, TRANSFER_BUFFER, 0, SYS_read),
    CALL(readv, RECEIVES, TRANSFER_VECTOR, 0, SYS_read),
    CALL(recvfrom, RECEIVES, TRANSFER_BUFFER, 3, SYS_recvfrom),
    CALL(recvmsg, RECEIVES, TRANSFER_MESSAGE, 2, SYS_recvfrom),
    CALL(recvmmsg, RECEIVES, TRANSFER_NONE, 3, 0),
    CALL(accept, RECEIVES, TRANSFER_NONE, 0, 0),
    CALL(accept4, RECEIVES, TRANSFER_NONE, 0, 0),
    CALL(splice, RECEIVES, TRANSFER_NONE, 0, 0),
    CALL(write, SENDS, TRANSFER_BUFFER, 0, SYS_write),
    CALL(writev, SENDS, TRANSFER_VECTOR, 0, SYS_write),
    CALL(sendto, SENDS, TRANSFER_BUFFER, 3, SYS_sendto),
    CALL(sendmsg, SENDS, TRANSFER_MESSAGE, 2, SYS_sendto),
    CALL(sendmmsg, SENDS, TRANSFER_NONE, 3, 0),
    CALL(sendfile, SENDS, TRANSFER_FILE, 0, SYS_sendfile),
    CALL(connect, AWAITS_DESCRIPTOR, WAKING_FAILS_SENDING, .timed_out = -EINPROGRESS),
    CALL(getrandom, .transfer = TRANSFER_RANDOM, .piece_number = SYS_getrandom),

    CALL(epoll_wait, AWAITS_EPOLL, WAKING_FAILS_MILLISECONDS, .timeout_at = 3),
    CALL(epoll_pwait, AWAITS_EPOLL, WAKING_FAILS_MILLISECONDS, .timeout_at = 3),
    CALL(epoll_pwait2, AWAITS_EPOLL, WAKING_FAILS_TIMESPEC, .timeout_at = 3),
    CALL(rt_sigtimedwait, AWAITS_SIGNAL, WAKING_FAILS_TIMESPEC, 2, .timed_out = -EAGAIN),
    CALL(semtimedop, AWAITS_OTHER, WAKING_FAILS_TIMESPEC, 3, .timed_out = -EAGAIN),
    CALL(io_getevents, AWAITS_OTHER, WAKING_FAILS_TIMESPEC, .timeout_at = 4),
    CALL(semop, .waking = WAKING_FAILS),
    CALL(io_uring_enter, .waking = WAKING_FAILS),

    CALL(futex, RESUMES(AWAITS_FUTEX)),
    CALL(poll, RESUMES(AWAITS_POLL)),
    CALL(ppoll, RESUMES(AWAITS_POLL)),
    CALL(select, RESUMES(AWAITS_SELECT)),
    CALL(pselect6, RESUMES(AWAITS_SELECT)),
    CALL(nanosleep, RESUMES(AWAITS_TIME)),
    CALL(clock_nanosleep, RESUMES(AWAITS_TIME)),
    CALL(restart_syscall, RESUMES(AWAITS_OTHER)),
    CALL(wait4, RESUMES(AWAITS_CHILD)),
    CALL(waitid, RESUMES(AWAITS_CHILD_BY_KIND)),
    CALL(pause, RESUMES(AWAITS_SIGNAL)),
    CALL(rt_sigsuspend, RESUMES(AWAITS_SIGNAL)),
    CALL(flock, RESUMES(AWAITS_FILE_LOCK)),
    CALL(fcntl, RESUMES(AWAITS_FILE_LOCK)),
    CALL(msgrcv, RESUMES(AWAITS_OTHER)),
    CALL(msgsnd, RESUMES(AWAITS_OTHER)),
    CALL(mq_timedreceive, RESUMES(AWAITS_DESCRIPTOR)),
    CALL(mq_timedsend, RESUMES(AWAITS_DESCRIPTOR)),
    CALL(vfork, .awaited = AWAITS_OTHER),
    CALL(clone, .awaited = AWAITS_OTHER),
    CALL(clone3, .awaited = AWAITS_OTHER),
    CALL(sync, .awaited = AWAITS_OTHER),
    CALL(msync, .awaited = AWAITS_OTHER),

    CALL(pread64, ON_FILE),
    CALL(pwrite64, ON_FILE),
    CALL(preadv, ON_FILE),
    CALL(pwritev, ON_FILE),
    CALL(fsync, ON_FILE),
    CALL(fdatasync, ON_FILE),
    CALL(syncfs, ON_FILE),
    CALL(fallocate, ON_FILE),
    CALL(ftruncate, ON_FILE),
    CALL(fstat, ON_FILE),
    CALL(getdents64, ON_FILE),
    CALL(ioctl, ON_FILE),
    CALL(close, ON_FILE),
    CALL(copy_file_range, ON_FILE),
    CALL(vmsplice, ON_FILE),
    CALL(open, ON_PATH),
    CALL(stat, ON_PATH),
    CALL(lstat, ON_PATH),
    CALL(statfs, ON_PATH),
    CALL(access, ON_PATH),
    CALL(rename, ON_PATH),
    CALL(unlink, ON_PATH),
    CALL(mkdir, ON_PATH),
    CALL(execve, ON_PATH),
    CALL(openat, ON_PATH_AT),
    CALL(newfstatat, ON_PATH_AT),
    CALL(statx, ON_PATH_AT),
    CALL(unlinkat, ON_PATH_AT),
};

const int64_t blocking_restarted[] = {SYS_futex, SYS_clock_nanosleep, SYS_nanosleep, SYS_poll, -1};

#else

static const struct blocking_call calls[1];
const int64_t blocking_restarted[] = {-1};

#endif

const struct blocking_call *blocking_call(int64_t number)
{
    return (uint64_t)number < COUNT_OF(calls) && calls[number].name ? &calls[number] : NULL;
}
