/* Which descriptors lead to a stream. The file behind one says so, however it came to be there.
 * When both streams are one file, as on a terminal, copies of descriptors are followed to tell them
 * apart. */
#include "probes/console/logs.h"
#include "probes/core/internal.h"
#include "probes/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    FOLLOWED = 1024,
    ASKED_OF = 64,
};

enum lead {
    LEAD_UNKNOWN,
    LEAD_NOWHERE,
    LEAD_TO_STREAM
};

static bool is_stderr[FOLLOWED] = {[STDERR_FILENO] = true};
static _Atomic uint8_t leads[FOLLOWED];
/* Where each led as a sandbox closed, in case that forbids asking. */
static _Atomic uint16_t remembered[FOLLOWED];

bool console_is_likely(int descriptor)
{
    return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO ||
           ((unsigned)descriptor < FOLLOWED && leads[descriptor] == LEAD_TO_STREAM);
}

bool console_may_lead(int descriptor)
{
    bool is_known = (unsigned)descriptor < FOLLOWED && leads[descriptor];
    return console_is_likely(descriptor) || (!is_known && console_stream(descriptor));
}

static void set_lead(int descriptor, enum lead lead)
{
    if ((unsigned)descriptor < FOLLOWED && leads[descriptor] != lead)
        leads[descriptor] = lead;
}

static enum stream recall(int descriptor)
{
    return (unsigned)descriptor < FOLLOWED ? remembered[descriptor] : 0;
}

static bool leads_to(const struct raw_stream *stream, int descriptor, const struct stat *status)
{
    if (!stream->open || stream->device != status->st_dev || stream->inode != status->st_ino)
        return false;
    long flags = stream->marks ? KERNEL(fcntl, descriptor, F_GETFL) : 0;
    return flags < 0 ? stream - probe.control->streams + 1 == recall(descriptor)
                     : (flags & (O_DSYNC | O_APPEND)) == stream->marks;
}

/* /dev/tty is a file of its own, which stands for some terminal. */
static bool is_terminal_of(enum stream stream, int descriptor)
{
    int standard = stream == STREAM_STDERR ? STDERR_FILENO : STDOUT_FILENO;
    struct stat status;
    unsigned device = 0;
    return kernel_fstat(standard, &status) && S_ISCHR(status.st_mode) &&
           leads_to(&probe.control->streams[stream - 1], standard, &status) &&
           !KERNEL(ioctl, descriptor, TIOCGDEV, &device) && device == status.st_rdev;
}

enum stream console_stream_or_socket(int descriptor, bool *is_socket)
{
    *is_socket = false;
    if (probe_sheltered || !probe_attach() || probe.control->state & RAW_STOPPED)
        return 0;
    int saved = errno;
    struct stat status;
    bool is_open = kernel_fstat(descriptor, &status);
    if (!is_open && errno == EPERM)
        return errno = saved, recall(descriptor);
    bool out = is_open && leads_to(&probe.control->streams[0], descriptor, &status);
    bool err = is_open && leads_to(&probe.control->streams[1], descriptor, &status);
    if (is_open && !out && !err && S_ISCHR(status.st_mode) && status.st_rdev == makedev(5, 0)) {
        err = is_terminal_of(STREAM_STDERR, descriptor);
        out = !err && is_terminal_of(STREAM_STDOUT, descriptor);
    }
    enum stream log = is_open && !out && !err ? logs_stream(descriptor, &status) : 0;
    errno = saved;
    *is_socket = is_open && S_ISSOCK(status.st_mode);
    set_lead(descriptor, out || err || log ? LEAD_TO_STREAM
                         : is_open         ? LEAD_NOWHERE
                                           : LEAD_UNKNOWN);
    if (out && err)
        return descriptor < FOLLOWED && is_stderr[descriptor] ? STREAM_STDERR : STREAM_STDOUT;
    return out ? STREAM_STDOUT : err ? STREAM_STDERR : log;
}

enum stream console_stream(int descriptor)
{
    return console_stream_or_socket(descriptor, &(bool){false});
}

/* A runtime flushes before it closes, so what it still claims left as other bytes. */
static void withdraw_held(int descriptor)
{
    struct claims *held = (unsigned)descriptor < CONSOLE_HELD ? console_held[descriptor] : NULL;
    struct probe_thread *thread =
        held && held->first && !process_is_borrowed() ? probe_begin() : NULL;
    if (thread) {
        console_withdraw(thread, held, 0);
        probe_end(thread);
    }
}

void console_forget(int descriptor)
{
    withdraw_held(descriptor);
    if (recall(descriptor) && !process_is_borrowed())
        remembered[descriptor] = 0;
    set_lead(descriptor, LEAD_UNKNOWN);
    logs_forget(descriptor);
}

void console_remember_streams(void)
{
    for (int descriptor = 0; descriptor < FOLLOWED; descriptor++)
        if (descriptor < ASKED_OF || console_is_likely(descriptor))
            remembered[descriptor] = console_stream(descriptor);
}

/* A handover is a pid, above a bit for each of descriptors 1 and 2 that is stderr. */
static _Atomic uint64_t *handover_of(pid_t pid)
{
    return &probe.control->handovers[(uint32_t)pid % RAW_HANDOVERS];
}

static uint64_t own_handover(pid_t pid)
{
    return (uint64_t)pid << 3 | (uint64_t)is_stderr[2] << 2 | (uint64_t)is_stderr[1] << 1;
}

static void hand_over(void)
{
    pid_t pid = probe.pid;
    *handover_of(pid) = own_handover(pid);
}

/* A daemon often closes all that it inherited at one stroke, which is not seen. */
static void in_child(void)
{
    hand_over();
    for (int descriptor = 0; descriptor < FOLLOWED; descriptor++)
        if (leads[descriptor] == LEAD_NOWHERE)
            leads[descriptor] = LEAD_UNKNOWN;
}

PROBE_CONSTRUCTOR static void take_over(void)
{
    if (!probe.control)
        return;
    pid_t pid =
        *handover_of(probe.pid) >> 3 == (uint64_t)probe.pid ? probe.pid : (pid_t)KERNEL(getppid);
    uint64_t handover = *handover_of(pid);
    if (handover >> 3 == (uint64_t)pid) {
        is_stderr[1] = handover & 2;
        is_stderr[2] = handover & 4;
    }
    hand_over();
    pthread_atfork(NULL, NULL, in_child);
}

static int copied(int original, int copy)
{
    if (copy < 0 || copy >= FOLLOWED || !probe.control)
        return copy;
    bool value = original < FOLLOWED && is_stderr[original];
    pid_t pid = process_is_borrowed() ? (pid_t)KERNEL(getpid) : probe.pid;
    /* After vfork the table is still the parent's. */
    if (pid == probe.pid) {
        is_stderr[copy] = value;
        remembered[copy] = recall(original);
        set_lead(copy, console_is_likely(original) ? LEAD_TO_STREAM : LEAD_UNKNOWN);
        logs_redirected(copy);
    }
    if (copy == STDOUT_FILENO || copy == STDERR_FILENO) {
        uint64_t handover = *handover_of(pid);
        handover = handover >> 3 == (uint64_t)pid ? handover : own_handover(pid);
        *handover_of(pid) = (handover & ~(1ULL << copy)) | (uint64_t)value << copy;
    }
    return copy;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int close(int descriptor)
{
    system_before_close(descriptor);
    console_forget(descriptor);
    return NEXT(close)(descriptor);
}

PROBE_EXPORT int dup(int original)
{
    return copied(original, NEXT(dup)(original));
}

PROBE_EXPORT int dup2(int original, int copy)
{
    return copied(original, NEXT(dup2)(original, copy));
}

PROBE_EXPORT int dup3(int original, int copy, int flags)
{
    return copied(original, NEXT(dup3)(original, copy, flags));
}

#define FCNTL(function)                                                                      \
    PROBE_EXPORT int function(int descriptor, int command, ...);                             \
    int function(int descriptor, int command, ...)                                           \
    {                                                                                        \
        va_list rest;                                                                        \
        va_start(rest, command);                                                             \
        int result = NEXT(function)(descriptor, command, va_arg(rest, void *));              \
        va_end(rest);                                                                        \
        return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(descriptor, result) \
                                                                : result;                    \
    }

FCNTL(fcntl)   /* NOLINT(readability-redundant-declaration) */
FCNTL(fcntl64) /* NOLINT(readability-redundant-declaration) */

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
