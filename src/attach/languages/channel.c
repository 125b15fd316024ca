#include "attach/languages/channel.h"

#include "attach/language.h"
#include "attach/proc.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    GLANCE_MILLISECONDS = 100,
    READ_SIZE = 64 << 10,
    MOST_RECEIVED = 1 << 30
};

/* The kernel's list has the path whichever TMPDIR the process had. Other containers that share its
 * network may have sockets of the same name, so each is tried. */
const char *channel_find(struct channel *channel, const struct target *target, const char *runtime,
                         const char *glob)
{
    struct buffer list = {0};
    const char *found = NULL;
    *channel = (struct channel){.socket = -1};
    int cause = proc_read(&list, target->live_tid, "net/unix") ? ENOENT : errno;
    char *rest = buffer_string(&list);
    for (char *line; !found && (line = strsep(&rest, "\n"));) {
        const char *path = strchr(line, '/');
        if (!path || fnmatch(glob, strrchr(path, '/') + 1, 0))
            continue;
        if (channel_open(channel, target, runtime, path))
            found = observer_keep(target->observer, text_of(path));
        cause = errno;
    }
    buffer_free(&list);
    errno = cause;
    return found;
}

/* By way of a descriptor, since the path through /proc may be too long for an address. */
static bool connect_within(int socket, const struct target *target, const char *path)
{
    char *outer = xformat("/proc/%d/root%s", target->live_tid, path);
    int file = open(outer, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    free(outer);
    if (file < 0)
        return false;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    bool is_connected = !connect(socket, (struct sockaddr *)&address, sizeof address);
    int cause = errno;
    close(file);
    errno = cause;
    return is_connected;
}

bool channel_open(struct channel *channel, const struct target *target, const char *runtime,
                  const char *path)
{
    *channel = (struct channel){socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                target->live_tid, .runtime = runtime};
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_connected = channel->socket >= 0 && connect_within(channel->socket, target, path) &&
                        !getsockopt(channel->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    if (is_connected && peer.pid == target->pid)
        return true;
    int cause = is_connected ? EADDRINUSE : errno;
    channel_close(channel);
    errno = cause;
    return false;
}

void channel_close(struct channel *channel)
{
    if (channel->socket >= 0)
        close(channel->socket);
    buffer_free(&channel->received);
    *channel = (struct channel){.socket = -1};
}

static bool await(const struct channel *channel, short event, struct error *error)
{
    int64_t deadline = monotonic_now() + CHANNEL_PATIENCE;
    while (monotonic_now() < deadline) {
        if (poll(&(struct pollfd){channel->socket, event, 0}, 1, GLANCE_MILLISECONDS) > 0)
            return true;
        if (proc_status(channel->tid).state == 'T')
            return FAIL(error, STOPPED_REMARK, channel->runtime);
    }
    return FAIL(error, "%s did not answer within %s", channel->runtime,
                format_duration(CHANNEL_PATIENCE).text);
}

static bool has_hung_up(const struct channel *channel, struct error *error)
{
    return FAIL(error, "%s hung up before it had answered", channel->runtime);
}

bool channel_send(struct channel *channel, struct text bytes, struct error *error)
{
    while (bytes.size && await(channel, POLLOUT, error)) {
        ssize_t sent = send(channel->socket, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return has_hung_up(channel, error);
        bytes = text_after(bytes, (size_t)MAX(sent, 0));
    }
    return !bytes.size;
}

bool channel_receive(struct channel *channel, struct error *error)
{
    if (channel->has_ended)
        return has_hung_up(channel, error);
    if (channel->received.size > MOST_RECEIVED)
        return FAIL(error, "the answer of %s has no end", channel->runtime);
    if (!await(channel, POLLIN, error))
        return false;
    ssize_t size = recv(channel->socket, buffer_room(&channel->received, READ_SIZE), READ_SIZE, 0);
    channel->received.size += (size_t)MAX(size, 0);
    channel->has_ended = !size || (size < 0 && errno != EAGAIN);
    return true;
}

void channel_consume(struct channel *channel, size_t size)
{
    struct buffer *received = &channel->received;
    if (size)
        memmove(received->data, received->data + size, received->size -= size);
}
