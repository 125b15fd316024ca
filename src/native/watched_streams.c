#include "native/watched_streams.h"

#include "base/memory.h"
#include "probes/abi/logs.h"
#include "probes/abi/syslog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct link {
    char path[64];
};

static struct link link_of(pid_t tid, int descriptor)
{
    struct link link;
    snprintf(link.path, sizeof link.path, "/proc/%d/fd/%d", tid, descriptor);
    return link;
}

static uint64_t flags_of(pid_t tid, int descriptor)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    return watched_field(tid, name, "flags:", 8);
}

char *watched_path(pid_t tid, int descriptor, struct stat *status)
{
    struct link link = link_of(tid, descriptor);
    char path[PATH_MAX];
    ssize_t size = readlink(link.path, path, sizeof path - 1);
    if (size <= 0 || stat(link.path, status))
        return NULL;
    path[size] = '\0';
    log_trim_path(path, status);
    return xstrdup(path);
}

/* Where both streams are one file, descriptor 2 is taken for standard error. */
static uint32_t console_stream_of(const struct raw_control *control, pid_t tid, int descriptor,
                                  const struct stat *status)
{
    for (int i = 0; i < 2; i++) {
        int index = descriptor == STDERR_FILENO ? 1 - i : i;
        const struct raw_stream *stream = &control->streams[index];
        if (stream->open && stream->device == status->st_dev && stream->inode == status->st_ino &&
            (!stream->marks || (flags_of(tid, descriptor) & (O_DSYNC | O_APPEND)) == stream->marks))
            return index ? STREAM_STDERR : STREAM_STDOUT;
    }
    return 0;
}

static uint32_t judge_file(struct pool *pool, pid_t tid, int descriptor)
{
    char program[WATCHED_NAME_SIZE];
    char *path = watched_path(tid, descriptor, &(struct stat){0});
    watched_name(tid, program);
    bool appends = descriptor == STDOUT_FILENO && flags_of(tid, descriptor) & O_APPEND;
    uint32_t stream = path ? log_stream(pool, POOL_RECORDER,
                                        &(struct log_file){path, program, descriptor, appends})
                           : 0;
    free(path);
    return stream;
}

/* A copy of the thread's descriptor, or -1, as always before Linux 5.6. */
static int borrow(pid_t tid, int descriptor)
{
    int process = (int)syscall(SYS_pidfd_open, watched_field(tid, "status", "Tgid:", 10), 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);
    close(process);
    return copy;
}

static uint32_t judge_socket(pid_t tid, int descriptor)
{
    int socket = borrow(tid, descriptor);
    bool is_journal = syslog_takes_all_of(socket);
    close(socket);
    return is_journal ? RAW_STREAM_SYSLOG : 0;
}

uint32_t watched_stream(struct watched_streams *streams, struct pool *pool, pid_t tid,
                        int descriptor, int64_t written)
{
    struct stat status;
    if (stat(link_of(tid, descriptor).path, &status))
        return 0;
    uint32_t stream = console_stream_of(pool->control, tid, descriptor, &status);
    if (!stream && S_ISSOCK(status.st_mode) && pool->control->options & RAW_OPTION_SYSLOG &&
        (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO))
        return judge_socket(tid, descriptor);
    /* A daemon's standard error is often a copy of its log's descriptor. */
    bool may_be_log =
        !stream || (pool->control->options & RAW_OPTION_ATTACHED && descriptor > STDERR_FILENO);
    uint32_t console = stream;
    if (!may_be_log || !S_ISREG(status.st_mode) || !(pool->control->options & RAW_OPTION_LOGS))
        return stream;
    /* One that was empty may be a new file, with the inode of an old one. */
    uint64_t file = status.st_ino ^ status.st_dev << 40;
    if (status.st_size <= written && status.st_nlink)
        map_remove(&streams->logs, file);
    if (!(stream = (uint32_t)map_get(&streams->logs, file)) &&
        (stream = judge_file(pool, tid, descriptor)))
        *map_at(&streams->logs, file) = stream;
    return !stream || log_is_data(pool->control, stream) ? console : stream;
}

/* The call as a message, whose pointers are the thread's. With no parts, the bytes are `single`. */
static bool message_of(pid_t tid, const struct system_call *call, struct msghdr *message,
                       struct iovec *single)
{
    const uint64_t *arguments = call->arguments;
    *single = (struct iovec){(void *)(uintptr_t)arguments[1], arguments[2]};
    *message = (struct msghdr){0};
    if (call->number == SYS_sendmsg)
        return watched_read(tid, arguments[1], message, sizeof *message) == sizeof *message &&
               message->msg_iovlen;
    if (call->number == SYS_writev)
        *message = (struct msghdr){.msg_iov = single->iov_base, .msg_iovlen = single->iov_len};
    if (call->number == SYS_sendto)
        *message = (struct msghdr){.msg_name = (void *)(uintptr_t)arguments[4],
                                   .msg_namelen = (socklen_t)arguments[5]};
    return call->number == SYS_write || call->number == SYS_sendto || message->msg_iovlen;
}

static struct text gather(struct buffer *bytes, pid_t tid, const struct msghdr *message,
                          struct iovec part, size_t most)
{
    bytes->size = 0;
    for (size_t i = 0; i < MAX(MIN(message->msg_iovlen, IOV_MAX), 1) && bytes->size < most; i++) {
        if (message->msg_iovlen &&
            watched_read(tid, (uintptr_t)(message->msg_iov + i), &part, sizeof part) != sizeof part)
            break;
        size_t size = MIN(part.iov_len, most - bytes->size);
        bytes->size += watched_read(tid, (uintptr_t)part.iov_base, buffer_room(bytes, size), size);
    }
    return buffer_text(bytes);
}

/* With no copy of the socket to ask, the bytes alone decide. */
static bool is_for_syslog(pid_t tid, int descriptor, const struct msghdr *message, struct text head)
{
    struct stat status;
    if (stat(link_of(tid, descriptor).path, &status) || !S_ISSOCK(status.st_mode))
        return false;
    struct sockaddr_un to = {0};
    bool has_address =
        watched_read(tid, (uintptr_t)message->msg_name, &to, MIN(message->msg_namelen, sizeof to));
    int socket = borrow(tid, descriptor);
    bool is_for = syslog_is_sent_on(socket, has_address ? &to : NULL, head);
    close(socket);
    return is_for;
}

struct text watched_syslog_line(struct watched_streams *streams, pid_t tid,
                                const struct system_call *call)
{
    struct msghdr message;
    struct iovec single;
    /* Below this are the kernel's own codes, for a call that it will make again. */
    bool is_over = call->result > -512 && call->result != -EAGAIN && call->result != -EINTR;
    if (!is_over || !message_of(tid, call, &message, &single))
        return NO_TEXT;
    struct text head = gather(&streams->message, tid, &message, single, SYSLOG_HEAD_SIZE);
    if (!syslog_may_be(head) || !is_for_syslog(tid, (int)call->arguments[0], &message, head))
        return NO_TEXT;
    struct text whole = gather(&streams->message, tid, &message, single, SYSLOG_MESSAGE_MOST);
    char *room = buffer_room(&streams->line, whole.size + SYSLOG_LINE_SLACK);
    struct text line = {room, syslog_line(whole, room)};
    return syslog_is_second_try(&streams->last_failure, line, call->result < 0) ? NO_TEXT : line;
}
