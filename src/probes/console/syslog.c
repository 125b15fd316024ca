/* What a program tells syslog or the journal. It is recorded whether or not any daemon listens. */
#undef _FORTIFY_SOURCE

#include "probes/abi/syslog.h"
#include "probes/abi/logs.h"
#include "probes/console/write.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

enum {
    TAG_MOST = 127,
    USUAL_ROOM = 768,
};

static const char *_Atomic identity;
static atomic_bool shows_pid;
static PROBE_LOCAL uint64_t last_failure;

static bool is_wanted(void)
{
    return !probe_sheltered && probe_attach() && probe.options & RAW_OPTION_SYSLOG &&
           !(probe.control->state & RAW_STOPPED);
}

static void record_line(const char *line, size_t size)
{
    if (!log_ignores_line(probe.control, line))
        console_sent((enum stream)RAW_STREAM_SYSLOG, line, size);
}

static size_t gather(const struct iovec *parts, size_t count, char *to, size_t room)
{
    size_t size = 0;
    for (const struct iovec *part = parts; part < parts + count && size < room; part++) {
        size_t step = part->iov_len < room - size ? part->iov_len : room - size;
        if (to && step)
            memcpy(to + size, part->iov_base, step);
        size += step;
    }
    return size;
}

static void record_parts(const struct iovec *parts, size_t count, bool has_failed)
{
    size_t size = gather(parts, count, NULL, SYSLOG_MESSAGE_MOST);
    size_t room = 2 * size + SYSLOG_LINE_SLACK + 1;
    char small[USUAL_ROOM], *message = room > sizeof small ? probe_map(room) : small;
    if (!message)
        return;
    char *line = message + gather(parts, count, message, size);
    size = syslog_line((struct text){message, size}, line);
    if (size && !syslog_is_second_try(&last_failure, (struct text){line, size}, has_failed))
        record_line(line, size);
    if (message != small)
        probe_unmap(message, room);
}

static __attribute__((noinline)) void record_if_for_syslog(int socket, const struct msghdr *message,
                                                           struct text head, bool has_failed)
{
    struct sockaddr_un to = {0};
    size_t size = message->msg_namelen < sizeof to ? message->msg_namelen : sizeof to;
    bool has_address = size && is_readable(message->msg_name, size);
    if (has_address)
        memcpy(&to, message->msg_name, size);
    if (syslog_is_sent_on(socket, has_address ? &to : NULL, head) &&
        are_readable(message->msg_iov, (int)message->msg_iovlen))
        record_parts(message->msg_iov, message->msg_iovlen, has_failed);
}

static bool is_whole(const struct msghdr *message)
{
    return is_readable(message, sizeof *message) && message->msg_iovlen <= IOV_MAX &&
           is_readable(message->msg_iov, message->msg_iovlen * sizeof *message->msg_iov) &&
           are_readable(message->msg_iov, (int)message->msg_iovlen);
}

/* A server's other traffic costs no system call here, since its bytes are looked at first. Those
 * that the kernel has taken are sure to be readable. */
static void look_at(int socket, const struct msghdr *message, long sent)
{
    char start[SYSLOG_HEAD_SIZE];
    if (sent < 0 && !is_whole(message))
        return;
    size_t room = (size_t)sent < sizeof start ? (size_t)sent : sizeof start;
    struct text head = {start, gather(message->msg_iov, message->msg_iovlen, start, room)};
    if (syslog_may_be(head))
        record_if_for_syslog(socket, message, head, sent < 0);
}

long syslog_send(const struct system_call *call)
{
    long result = system_call_make(call);
    int saved = errno, socket = (int)call->arguments[0];
    if (!result || (result < 0 && (errno == EAGAIN || errno == EINTR)) || !is_wanted())
        return errno = saved, result;
    void *data = (void *)call->arguments[1];
    struct iovec part = {data, (size_t)call->arguments[2]};
    struct msghdr made = {.msg_iov = &part, .msg_iovlen = 1};
    if (call->number == SYS_sendto) {
        made.msg_name = (void *)call->arguments[4];
        made.msg_namelen = (socklen_t)call->arguments[5];
    } else if (call->number != SYS_sendto && call->number != SYS_write) {
        made = (struct msghdr){.msg_iov = data, .msg_iovlen = (unsigned)call->arguments[2]};
    }
    for (const struct mmsghdr *each = data;
         call->number == SYS_sendmmsg && each - (struct mmsghdr *)data < result; each++)
        look_at(socket, &each->msg_hdr, each->msg_len);
    if (call->number == SYS_sendmsg)
        look_at(socket, data, result);
    else if (call->number == SYS_sendto || call->number == SYS_write || call->number == SYS_writev)
        look_at(socket, &made, result);
    errno = saved;
    return result;
}

/* NOLINTBEGIN(readability-redundant-declaration) */
int __vsnprintf_chk(char *text, size_t room, int flag, size_t real_room, const char *format,
                    va_list rest);

/* Gives the room that the line needs, and records it if it had that. */
static size_t record_call_in(size_t room, int priority, int flag, const char *format, va_list rest)
{
    int saved = errno;
    char tag[TAG_MOST + 1], small[USUAL_ROOM],
        *line = room > sizeof small ? probe_map(room) : small;
    if (!line)
        return 0;
    const char *name = identity;
    snprintf(tag, sizeof tag, shows_pid ? "%s[%d]" : "%s",
             name ? name : program_invocation_short_name, probe.pid);
    size_t start = syslog_heading((unsigned)priority, text_of(tag), line);
    va_list copy;
    va_copy(copy, rest);
    errno = saved; /* for %m */
    int printed = __vsnprintf_chk(line + start, room - start, flag, room - start, format, copy);
    va_end(copy);
    size_t size = start + (size_t)(printed > 0 ? printed : 0);
    if (size + 2 <= room) {
        size -= line[size - 1] == '\n';
        memcpy(line + size, "\n", 2);
        record_line(line, size + 1);
    }
    if (line != small)
        probe_unmap(line, room);
    errno = saved;
    return size + 2;
}

/* The C library sends by a call that cannot be interposed, and not at all if it has no daemon. So
 * the text is made here too: first, since a daemon that is stuck blocks the call. */
static void record_call(int priority, int flag, const char *format, va_list rest)
{
    if (!is_wanted() || !(setlogmask(0) & LOG_MASK(LOG_PRI(priority))))
        return;
    size_t needed = record_call_in(USUAL_ROOM, priority, flag, format, rest);
    if (needed > USUAL_ROOM)
        record_call_in(needed, priority, flag, format, rest);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#pragma GCC visibility push(default)

void __syslog_chk(int priority, int flag, const char *format, ...);
void __vsyslog_chk(int priority, int flag, const char *format, va_list rest);

void openlog(const char *name, int options, int facility)
{
    NEXT(openlog)(name, options, facility);
    if (name)
        identity = name;
    shows_pid = options & LOG_PID;
    if (options & LOG_PERROR)
        tell_of_missing("openlog with LOG_PERROR");
}

void closelog(void)
{
    identity = NULL;
    NEXT(closelog)();
}

void vsyslog(int priority, const char *format, va_list rest)
{
    record_call(priority, 0, format, rest);
    NEXT(vsyslog)(priority, format, rest);
}

void __vsyslog_chk(int priority, int flag, const char *format, va_list rest)
{
    record_call(priority, flag, format, rest);
    NEXT(__vsyslog_chk)(priority, flag, format, rest);
}

void syslog(int priority, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    vsyslog(priority, format, rest);
    va_end(rest);
}

void __syslog_chk(int priority, int flag, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    __vsyslog_chk(priority, flag, format, rest);
    va_end(rest);
}

#pragma GCC visibility pop
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* NOLINTEND(readability-redundant-declaration) */
