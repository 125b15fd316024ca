/* The system calls by which the kernel copies bytes to a descriptor. The probe reads them too: from
 * a file afterwards, and from a pipe beforehand. What it cannot read is counted as missing. */
#include "probes/abi/logs.h"
#include "probes/console/write.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 64 << 10
};

static void read_again(enum stream stream, int from, off64_t end, size_t left)
{
    char *block = probe_map(BLOCK_SIZE);
    for (long size; block && left; left -= (size_t)size) {
        size = KERNEL(pread64, from, block, left < BLOCK_SIZE ? left : BLOCK_SIZE,
                      end - (off64_t)left);
        if (size <= 0)
            break;
        console_sent(stream, block, (size_t)size);
    }
    if (left)
        console_sent(stream, NULL, left);
    if (block)
        probe_unmap(block, BLOCK_SIZE);
}

static long copy_file(const struct system_call *call, enum stream stream, int from,
                      const off64_t *offset)
{
    long count = system_call_make(call);
    int saved = errno;
    if (count > 0)
        read_again(stream, from, offset ? *offset : KERNEL(lseek, from, 0, SEEK_CUR),
                   (size_t)count);
    errno = saved;
    return count;
}

/* Reads what a pipe holds now, and leaves it there. */
static size_t peek(int from, char *bytes, size_t room)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    int ends[2];
    long size = 0;
    if (!KERNEL(pipe2, ends, O_CLOEXEC | O_NONBLOCK)) {
        if (room > BLOCK_SIZE)
            KERNEL(fcntl, ends[1], F_SETPIPE_SZ, room);
        if (KERNEL(tee, from, ends[1], room, SPLICE_F_NONBLOCK) > 0)
            size = KERNEL(read, ends[0], bytes, room);
        KERNEL(close, ends[0]);
        KERNEL(close, ends[1]);
    }
    probe_unshelter(&shelter);
    return size > 0 ? (size_t)size : 0;
}

static long copy_pipe(const struct system_call *call, enum stream stream, int from, size_t capacity)
{
    char *bytes = probe_map(capacity);
    size_t known = bytes ? peek(from, bytes, capacity) : 0;
    long count = system_call_make(call);
    int saved = errno;
    size_t sent = count > 0 ? (size_t)count : 0;
    known = known < sent ? known : sent;
    console_sent(stream, bytes, known);
    console_sent(stream, NULL, sent - known);
    if (bytes)
        probe_unmap(bytes, capacity);
    errno = saved;
    return count;
}

long console_copy(const struct system_call *call)
{
    const long *arguments = call->arguments;
    bool is_sendfile = call->number == SYS_sendfile, is_tee = call->number == SYS_tee;
    int from = (int)arguments[is_sendfile ? 1 : 0];
    enum stream stream = console_stream((int)arguments[is_sendfile ? 0 : is_tee ? 1 : 2]);
    if (!stream || !log_takes_copies(probe.control, stream))
        return system_call_make(call);
    int saved = errno;
    long capacity = is_tee || call->number == SYS_splice ? KERNEL(fcntl, from, F_GETPIPE_SZ) : 0;
    errno = saved;
    if (capacity > 0)
        return copy_pipe(call, stream, from, (size_t)capacity);
    return copy_file(call, stream, from, is_tee ? NULL : (off64_t *)arguments[is_sendfile ? 2 : 1]);
}
