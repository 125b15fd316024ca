#include "attach/transfer.h"

#include "attach/proc.h"
#include "base/units.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    TRANSFER_MOST = 0x7ffff000, /* that the kernel moves in one call */
    VECTOR_STEP = 16
};

static int borrow(pid_t tid, const struct system_call *call)
{
    return proc_borrow(proc_status(tid).pid, (int)call->arguments[0]);
}

static struct stat file_of(pid_t tid, const struct system_call *call)
{
    struct stat status;
    return proc_stat(&status, tid, "fd/%d", (int)call->arguments[0]) ? status : (struct stat){0};
}

static int64_t in_nanoseconds(int64_t seconds, int64_t rest)
{
    return MIN(MAX(seconds, 0), 365 * DAY / SECOND) * SECOND + MIN(MAX(rest, 0), SECOND);
}

static int64_t socket_timeout(int socket, const struct blocking_call *kind)
{
    struct timeval time = {0};
    getsockopt(socket, SOL_SOCKET, kind->waking == WAKING_FAILS_SENDING ? SO_SNDTIMEO : SO_RCVTIMEO,
               &time, &(socklen_t){sizeof time});
    return in_nanoseconds(time.tv_sec, time.tv_usec * MICROSECOND);
}

int64_t call_timeout(pid_t tid, const struct system_call *call)
{
    const struct blocking_call *kind = blocking_call(call->number);
    uint64_t argument = call->arguments[kind->timeout_at];
    struct timespec time = {0};
    if (kind->waking == WAKING_FAILS_MILLISECONDS)
        return MAX((int32_t)argument, 0) * MILLISECOND;
    if (kind->waking == WAKING_FAILS_TIMESPEC)
        watched_read(tid, argument, &time, sizeof time);
    int socket = kind->waking >= WAKING_FAILS_RECEIVING && S_ISSOCK(file_of(tid, call).st_mode)
                     ? borrow(tid, call)
                     : -1;
    if (socket < 0)
        return in_nanoseconds(time.tv_sec, time.tv_nsec);
    int64_t timeout = socket_timeout(socket, kind);
    close(socket);
    return timeout;
}

bool call_failed_by_waking(pid_t tid, const struct system_call *call)
{
    const struct blocking_call *kind = blocking_call(call->number);
    return kind && kind->waking >= WAKING_FAILS &&
           (kind->waking < WAKING_FAILS_RECEIVING || S_ISSOCK(file_of(tid, call).st_mode));
}

static bool find_in_vector(pid_t tid, uint64_t address, uint64_t count, uint64_t skipped,
                           uint64_t *arguments)
{
    struct iovec parts[VECTOR_STEP];
    for (uint64_t i = 0; i < MIN(count, IOV_MAX); i++) {
        size_t size = MIN(count - i, VECTOR_STEP) * sizeof *parts;
        if (!(i % VECTOR_STEP) &&
            watched_read(tid, address + i * sizeof *parts, parts, size) < size)
            return false;
        const struct iovec *part = &parts[i % VECTOR_STEP];
        if (skipped < part->iov_len) {
            arguments[1] = (uintptr_t)part->iov_base + skipped;
            arguments[2] = part->iov_len - skipped;
            return true;
        }
        skipped -= part->iov_len;
    }
    return false;
}

static bool skip_bytes(uint64_t *address, uint64_t *size, uint64_t skipped)
{
    uint64_t whole = MIN(*size, TRANSFER_MOST);
    *address += skipped;
    *size = whole - skipped;
    return skipped < whole;
}

bool call_next_piece(pid_t tid, const struct system_call *call, int64_t moved,
                     struct system_call *piece)
{
    const struct blocking_call *kind = blocking_call(call->number);
    uint64_t *arguments = piece->arguments, skipped = (uint64_t)moved;
    struct msghdr message;
    *piece = *call;
    piece->number = kind->piece_number;
    switch (kind->transfer) {
    case TRANSFER_BUFFER:
        return skip_bytes(&arguments[1], &arguments[2], skipped);
    case TRANSFER_RANDOM:
        return skip_bytes(&arguments[0], &arguments[1], skipped);
    case TRANSFER_FILE:
        return skip_bytes(&(uint64_t){0}, &arguments[3], skipped);
    case TRANSFER_VECTOR:
        return find_in_vector(tid, arguments[1], arguments[2], skipped, arguments);
    case TRANSFER_MESSAGE:
        arguments[3] = arguments[2];
        arguments[4] = arguments[5] = 0;
        return watched_read(tid, arguments[1], &message, sizeof message) == sizeof message &&
               find_in_vector(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, skipped,
                              arguments);
    default:
        return false;
    }
}

static bool may_block(pid_t tid, const struct system_call *call)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", (int)call->arguments[0]);
    return !(watched_field(tid, name, "flags:", 8) & O_NONBLOCK);
}

/* Unless it was woken, only an error or its timeout ends a transfer on a stream early. */
static bool socket_was_woken(pid_t tid, const struct system_call *call, bool was_woken,
                             int64_t elapsed)
{
    struct pollfd socket = {borrow(tid, call), .events = POLLRDHUP};
    if (socket.fd < 0)
        return was_woken || proc_status(tid).pending;
    const struct blocking_call *kind = blocking_call(call->number);
    int type = 0, ends = POLLERR | POLLHUP | (kind->awaited == AWAITS_INPUT ? POLLRDHUP : 0);
    getsockopt(socket.fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    poll(&socket, 1, 0);
    int64_t timeout = socket_timeout(socket.fd, kind);
    close(socket.fd);
    return type == SOCK_STREAM && !(socket.revents & ends) &&
           (!timeout || elapsed < timeout - timeout / 16);
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom look for a signal after each page. */
static bool is_endless(const struct stat *file)
{
    unsigned number = minor(file->st_rdev);
    return S_ISCHR(file->st_mode) && major(file->st_rdev) == 1 &&
           (number == 5 || (number >= 7 && number <= 9));
}

bool call_was_cut_short(pid_t tid, const struct system_call *call, bool was_woken, int64_t elapsed)
{
    const struct blocking_call *kind = blocking_call(call->number);
    if (!kind || call->result <= 0)
        return false;
    uint64_t flags = kind->flags_at ? call->arguments[kind->flags_at] : 0;
    bool wants_all = kind->awaited == AWAITS_ROOM || flags & MSG_WAITALL;
    struct system_call piece;
    bool may_be_filling = kind->transfer == TRANSFER_RANDOM || call->result % RAW_PAGE == 0;
    if ((!wants_all && !may_be_filling) || flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB) ||
        !call_next_piece(tid, call, call->result, &piece))
        return false;
    if (kind->transfer == TRANSFER_RANDOM)
        return !(call->arguments[2] & GRND_RANDOM);
    struct stat file = file_of(tid, call);
    if (!wants_all)
        return is_endless(&file);
    if (kind->transfer == TRANSFER_FILE && S_ISREG(file.st_mode))
        return was_woken;
    if (S_ISSOCK(file.st_mode))
        return may_block(tid, call) && socket_was_woken(tid, call, was_woken, elapsed);
    return (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode)) && kind->transfer != TRANSFER_FILE &&
           may_block(tid, call);
}
