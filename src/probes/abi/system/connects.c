#include "probes/abi/system/connects.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

void held_release(struct held_event *held)
{
    if (held->chunk)
        held->chunk->pins--;
    *held = (struct held_event){0};
}

bool connect_goes_on(long result)
{
    return result == -EINPROGRESS || result == -EALREADY || result == -EINTR;
}

static struct pending_connect *slot_of(const struct connects *connects, int descriptor)
{
    return (struct pending_connect *)&connects->slots[(unsigned)descriptor % CONNECTS_MOST];
}

/* 0 if it cannot be told. */
static uint64_t inode_of(int socket)
{
    struct stat status;
    return kernel_fstat(socket, &status) ? status.st_ino : 0;
}

static void settle(struct pending_connect *pending, int error)
{
    if (pending->event.record)
        pending->event.record->error = error;
    if (error != RAW_ERROR_UNKNOWN)
        held_release(&pending->event);
}

static bool is_to_loopback(const struct raw_system *record)
{
    const char *operation = (const char *)(record + 1);
    struct text target = text_of(operation + strlen(operation) + 1);
    return text_starts(target, TEXT("127.")) || text_starts(target, TEXT("[::1]"));
}

/* A socket that was ever connected has measured a round trip. On loopback, one that failed with no
 * second try can only have been refused. */
static void look(struct pending_connect *pending, const struct system_source *source)
{
    if (!pending->event.record)
        return;
    struct tcp_info state;
    int socket = socket_borrow(source, pending->descriptor);
    if (inode_of(socket) == pending->inode &&
        !KERNEL(getsockopt, socket, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof state}) &&
        state.tcpi_state != TCP_SYN_SENT)
        settle(pending, state.tcpi_state != TCP_CLOSE || state.tcpi_rtt ? 0
                        : is_to_loopback(pending->event.record) && !state.tcpi_total_retrans
                            ? ECONNREFUSED
                            : RAW_ERROR_UNKNOWN);
    socket_return(source, socket);
}

static void forget(struct connects *connects, struct pending_connect *pending)
{
    held_release(&pending->event);
    connects->count -= pending->is_used;
    pending->is_used = false;
}

static uint64_t find_inode(const struct system_source *source, int descriptor)
{
    int socket = socket_borrow(source, descriptor);
    uint64_t inode = inode_of(socket);
    socket_return(source, socket);
    return inode;
}

void connects_add(struct connects *connects, const struct system_source *source, int descriptor,
                  struct held_event event)
{
    struct pending_connect *pending = slot_of(connects, descriptor);
    look(pending, source);
    forget(connects, pending);
    *pending = (struct pending_connect){event, find_inode(source, descriptor), descriptor, true};
    connects->count++;
}

bool connects_may_have(const struct connects *connects, int descriptor)
{
    const struct pending_connect *pending = slot_of(connects, descriptor);
    return connects->count && pending->is_used && pending->descriptor == descriptor;
}

/* The descriptor may have been closed unseen, and be another socket now. */
bool connects_have(struct connects *connects, const struct system_source *source, int descriptor)
{
    struct pending_connect *pending = slot_of(connects, descriptor);
    if (!connects_may_have(connects, descriptor))
        return false;
    if (find_inode(source, descriptor) != pending->inode)
        forget(connects, pending);
    return pending->is_used;
}

bool connects_take_call(struct connects *connects, const struct system_source *source,
                        const kernel_request request, long result)
{
    bool asks_error = request[0] == SYS_getsockopt && !result && (int)request[2] == SOL_SOCKET &&
                      (int)request[3] == SO_ERROR;
    if ((!asks_error && request[0] != SYS_connect) ||
        !connects_have(connects, source, (int)request[1]))
        return false;
    struct pending_connect *pending = slot_of(connects, (int)request[1]);
    int error = result == -EISCONN ? 0 : (int)-result;
    if (asks_error)
        source->fetch(source, &error, (uintptr_t)request[4], sizeof error);
    if (connect_goes_on(-error) || (asks_error && !error)) {
        look(pending, source);
        /* With no way to look, a program is taken to ask only once the socket is ready. */
        if (!error && !pending->inode)
            settle(pending, 0);
        return true;
    }
    /* An error may come after it has connected. */
    if (asks_error)
        look(pending, source);
    settle(pending, error);
    forget(connects, pending);
    return true;
}

void connects_close(struct connects *connects, const struct system_source *source, int descriptor)
{
    if (connects_may_have(connects, descriptor)) {
        look(slot_of(connects, descriptor), source);
        forget(connects, slot_of(connects, descriptor));
    }
}

void connects_close_all(struct connects *connects, const struct system_source *source)
{
    for (size_t i = 0; connects->count && i < CONNECTS_MOST; i++)
        connects_close(connects, source, connects->slots[i].descriptor);
}
