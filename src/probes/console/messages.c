/* Functions of the C library that print outside stdio. All but herror need help only where the
 * library's code cannot be changed; see inner_x86_64.c. */
#undef _FORTIFY_SOURCE

#include "probes/console/stdio.h"
#include "probes/console/write.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

bool inner_writes_are_taken;

static enum stream stream_unless_taken(int descriptor)
{
    return inner_writes_are_taken ? 0 : console_stream(descriptor);
}

void tell_of_missing(const char *function)
{
    if (stream_unless_taken(STDERR_FILENO))
        probe_notice("calls whose output could not be captured", function);
}

static struct iovec part_of(const char *text)
{
    return (struct iovec){(void *)text, strlen(text)};
}

static int print_to_console(int descriptor, const char *format, va_list rest)
{
    char *text;
    int size = vasprintf(&text, format, rest);
    if (size < 0)
        return size;
    ssize_t done = 0, written = 0;
    while (done < size && (written = write(descriptor, text + done, (size_t)(size - done))) > 0)
        done += written;
    int saved = errno;
    free(text);
    errno = saved;
    return written < 0 ? -1 : size;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* NOLINTBEGIN(readability-redundant-declaration) */
#pragma GCC visibility push(default)

int __dprintf_chk(int descriptor, int flag, const char *format, ...);
int __vdprintf_chk(int descriptor, int flag, const char *format, va_list rest);

/* The library's has its system call inline. */
void herror(const char *prefix)
{
    int saved = errno, skipped = prefix && *prefix ? 0 : 2;
    struct iovec parts[] = {part_of(skipped ? "" : prefix), part_of(": "),
                            part_of(hstrerror(h_errno)), part_of("\n")};
    syscall(SYS_writev, STDERR_FILENO, parts + skipped, 4 - skipped);
    errno = saved;
}

void psiginfo(const siginfo_t *information, const char *prefix)
{
    NEXT(psiginfo)(information, prefix);
    tell_of_missing("psiginfo");
}

/* It is asked for the same text again, in a pipe of our own. */
void backtrace_symbols_fd(void *const *frames, int count, int descriptor)
{
    NEXT(backtrace_symbols_fd)(frames, count, descriptor);
    enum stream stream = stream_unless_taken(descriptor);
    if (!stream)
        return;
    int saved = errno, ends[2];
    if (!KERNEL(pipe2, ends, O_CLOEXEC | O_NONBLOCK)) {
        char line[256];
        for (int i = 0; i < count; i++) {
            NEXT(backtrace_symbols_fd)(frames + i, 1, ends[1]);
            for (long size; (size = KERNEL(read, ends[0], line, sizeof line)) > 0;)
                console_sent(stream, line, (size_t)size);
        }
        KERNEL(close, ends[0]);
        KERNEL(close, ends[1]);
    }
    errno = saved;
}

/* These left stdio in glibc 2.37. */

int vdprintf(int descriptor, const char *format, va_list rest)
{
    return stream_unless_taken(descriptor) ? print_to_console(descriptor, format, rest)
                                           : NEXT(vdprintf)(descriptor, format, rest);
}

int __vdprintf_chk(int descriptor, int flag, const char *format, va_list rest)
{
    return stream_unless_taken(descriptor) ? print_to_console(descriptor, format, rest)
                                           : NEXT(__vdprintf_chk)(descriptor, flag, format, rest);
}

int dprintf(int descriptor, const char *format, ...)
{
    WITH_REST(format, vdprintf(descriptor, format, rest));
}

int __dprintf_chk(int descriptor, int flag, const char *format, ...)
{
    WITH_REST(format, __vdprintf_chk(descriptor, flag, format, rest));
}

#pragma GCC visibility pop
/* NOLINTEND(readability-redundant-declaration) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
