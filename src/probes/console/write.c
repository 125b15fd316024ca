/* The system calls that put bytes on a descriptor. */
#include "probes/console/console.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

struct claims *console_held[3];

/* A bad address must give the program EFAULT, not a crash in the probe. */
static bool is_mapped(const void *start, size_t size)
{
    int saved = errno;
    uintptr_t page = (uintptr_t)start & -(uintptr_t)getpagesize();
    bool mapped =
        size <= SSIZE_MAX && !syscall(SYS_msync, page, (uintptr_t)start - page + size, MS_ASYNC);
    errno = saved;
    return mapped;
}

static bool are_mapped(const struct iovec *parts, int count)
{
    for (int i = 0; i < count; i++)
        if (parts[i].iov_len && !is_mapped(parts[i].iov_base, parts[i].iov_len))
            return false;
    return true;
}

struct request {
    int descriptor, count;
    const struct iovec *parts;
};

static ssize_t send_one(void *context)
{
    const struct request *request = context;
    return NEXT(write)(request->descriptor, request->parts->iov_base, request->parts->iov_len);
}

static ssize_t send_vector(void *context)
{
    const struct request *request = context;
    return NEXT(writev)(request->descriptor, request->parts, request->count);
}

static ssize_t write_parts(int descriptor, enum stream stream, const struct iovec *parts, int count,
                           ssize_t (*send)(void *))
{
    bool is_cout = *cout_watch.start && parts->iov_base == *cout_watch.start;
    struct claims *claims = console_flushing || descriptor > STDERR_FILENO
                                ? console_flushing
                                : console_held[descriptor];
    ssize_t written =
        console_send(stream, is_cout ? &cout_watch.claims : claims, parts, count,
                     are_mapped(parts, count), send, &(struct request){descriptor, count, parts});
    if (is_cout)
        watch_reset(&cout_watch);
    return written;
}

/* The kernel copies these itself, so the bytes are read again from their file. */
static ssize_t copied(int to, int from, const off64_t *offset_after, ssize_t count)
{
    enum stream stream = count > 0 ? console_stream(to) : 0;
    if (!stream)
        return count;
    int saved = errno;
    off64_t end = offset_after ? *offset_after : lseek64(from, 0, SEEK_CUR);
    char block[4000];
    for (size_t left = (size_t)count; left;) {
        long size = end < count
                        ? -1
                        : syscall(SYS_pread64, from, block,
                                  left < sizeof block ? left : sizeof block, end - (off64_t)left);
        console_sent(stream, size > 0 ? block : NULL, size > 0 ? (size_t)size : left);
        left -= size > 0 ? (size_t)size : left;
    }
    errno = saved;
    return count;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT ssize_t write(int descriptor, const void *bytes, size_t size)
{
    enum stream stream = console_stream(descriptor);
    if (!stream)
        return NEXT(write)(descriptor, bytes, size);
    return write_parts(descriptor, stream, &(struct iovec){(void *)bytes, size}, 1, send_one);
}

PROBE_EXPORT ssize_t writev(int descriptor, const struct iovec *parts, int count)
{
    enum stream stream = console_stream(descriptor);
    if (!stream || count <= 0 || count > IOV_MAX ||
        !is_mapped(parts, (size_t)count * sizeof *parts))
        return NEXT(writev)(descriptor, parts, count);
    return write_parts(descriptor, stream, parts, count, send_vector);
}

PROBE_EXPORT ssize_t sendfile64(int to, int from, off64_t *offset, size_t size)
{
    return copied(to, from, offset, NEXT(sendfile64)(to, from, offset, size));
}

PROBE_EXPORT ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    ssize_t count = NEXT(sendfile)(to, from, offset, size);
    return copied(to, from, offset && count > 0 ? &(off64_t){*offset} : NULL, count);
}

#define COPY(function)                                                                             \
    PROBE_EXPORT ssize_t function(int from, off64_t *from_offset, int to, off64_t *to_offset,      \
                                  size_t size, unsigned flags);                                    \
    ssize_t function(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,      \
                     unsigned flags)                                                               \
    {                                                                                              \
        __typeof__(&(function)) next = NEXT(function);                                             \
        if (!next) /* an older C library, in which the program looked the name up */               \
            return errno = ENOSYS, -1;                                                             \
        return copied(to, from, from_offset, next(from, from_offset, to, to_offset, size, flags)); \
    }

COPY(copy_file_range) /* NOLINT(readability-redundant-declaration) */
COPY(splice)          /* NOLINT(readability-redundant-declaration) */

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
