/* The system calls that put bytes from memory on a descriptor. */
#include "probes/console/write.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct claims *console_held[CONSOLE_HELD];

struct claims *console_hold(int descriptor)
{
    static struct claims claims[CONSOLE_HELD];
    if ((unsigned)descriptor >= CONSOLE_HELD || !console_may_lead(descriptor))
        return NULL;
    return console_held[descriptor] = &claims[descriptor];
}

/* A bad address must give the program EFAULT, not a crash in the probe. The kernel reads a signal
 * mask before it refuses to do an unknown thing with it, and sandboxes allow that call. */
bool is_readable(const void *start, size_t size)
{
    int saved = errno;
    uintptr_t page = (uintptr_t)start & -(uintptr_t)RAW_PAGE, end = (uintptr_t)start + size;
    bool readable = page && size <= SSIZE_MAX && end >= page;
    for (; readable && page < end; page += RAW_PAGE)
        readable = KERNEL(rt_sigprocmask, -1, page, NULL, _NSIG / 8L) && errno == EINVAL;
    errno = saved;
    return readable;
}

bool are_readable(const struct iovec *parts, int count)
{
    for (int i = 0; i < count; i++)
        if (parts[i].iov_len && !is_readable(parts[i].iov_base, parts[i].iov_len))
            return false;
    return true;
}

static ssize_t make(void *call)
{
    return system_call_make(call);
}

static long write_parts(const struct system_call *call, enum stream stream,
                        const struct iovec *parts, int count)
{
    int descriptor = (int)call->arguments[0];
    bool is_cout = *cout_watch.start && parts->iov_base == *cout_watch.start;
    struct claims *claims = console_flushing || descriptor >= CONSOLE_HELD
                                ? console_flushing
                                : console_held[descriptor];
    claims = claims ? claims : console_claims_of(stream);
    ssize_t written = console_send(stream, is_cout ? &cout_watch.claims : claims, parts, count,
                                   are_readable(parts, count), make, (void *)call);
    if (is_cout)
        watch_reset(&cout_watch);
    return written;
}

static long write_vector(const struct system_call *call, enum stream stream,
                         const struct iovec *parts, size_t count)
{
    return count && count <= IOV_MAX && is_readable(parts, count * sizeof *parts)
               ? write_parts(call, stream, parts, (int)count)
               : system_call_make(call);
}

static long write_messages(const struct system_call *call, enum stream stream,
                           const struct mmsghdr *messages)
{
    int count = (int)system_call_make(call);
    for (int i = 0; i < count; i++) {
        const struct iovec *part = messages[i].msg_hdr.msg_iov;
        for (size_t left = messages[i].msg_len, size; left; left -= size, part++) {
            size = part->iov_len < left ? part->iov_len : left;
            console_sent(stream, part->iov_base, size);
        }
    }
    return count;
}

long console_write(const struct system_call *call)
{
    bool is_socket;
    enum stream stream = console_stream_or_socket((int)call->arguments[0], &is_socket);
    if (!stream)
        return is_socket ? syslog_send(call) : system_call_make(call);
    void *data = (void *)call->arguments[1];
    const struct msghdr *message = data;
    switch (call->number) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendto:
        return write_parts(call, stream, &(struct iovec){data, (size_t)call->arguments[2]}, 1);
    case SYS_sendmsg:
        return is_readable(message, sizeof *message)
                   ? write_vector(call, stream, message->msg_iov, message->msg_iovlen)
                   : system_call_make(call);
    case SYS_sendmmsg:
        return write_messages(call, stream, data);
    default:
        return write_vector(call, stream, data, (unsigned)call->arguments[2]);
    }
}
