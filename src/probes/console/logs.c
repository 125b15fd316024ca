/* The kernel is asked for the path as a file is first written, so
 * it does not matter who opened it, or how. */
#include "probes/console/logs.h"

#include "probes/abi/logs.h"
#include "probes/abi/syslog.h"
#include "probes/core/internal.h"
#include "probes/core/runs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REMEMBERED = 1024,
    STREAM_BITS = 16,
};

/* By descriptor: a hash of which file it was, above its stream. */
static _Atomic uint64_t verdicts[REMEMBERED];

struct question {
    int descriptor;
    const struct stat *status;
    enum stream stream;
};

/* /proc may be out of reach here, in a chroot or a sandbox, and not for the recorder. */
static bool find_path(const struct question *question, char path[PATH_MAX])
{
    char link[64], *start = link + sizeof link - 1;
    static const char directory[] = "/proc/thread-self/fd/";
    *start = '\0';
    for (int rest = question->descriptor; rest || !*start; rest /= 10)
        *--start = (char)('0' + rest % 10);
    start = memcpy(start - (sizeof directory - 1), directory, sizeof directory - 1);
    long size = KERNEL(readlinkat, AT_FDCWD, start, path, PATH_MAX - 1);
    if (size <= 0) {
        long tid = KERNEL(gettid);
        struct raw_descriptor asked = {question->status->st_dev, question->status->st_ino,
                                       tid > 0 ? (int32_t)tid : probe.pid, question->descriptor};
        size = (long)probe_ask(RAW_ASK_PATH, &asked, sizeof asked, path, PATH_MAX - 1);
    }
    path[size] = '\0';
    log_trim_path(path, question->status);
    return size;
}

static bool is_standard(int descriptor)
{
    return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
}

/* It is never 0, and leaves room for a stream beside it. */
static uint64_t hash_of(const struct stat *status)
{
    return ((status->st_ino ^ status->st_dev << 40) * 0x9e3779b97f4a7c15U | 1U << STREAM_BITS) >>
           STREAM_BITS;
}

static bool is_capture(const struct stat *status)
{
    for (size_t i = 0; i < RAW_CAPTURES; i++)
        if (probe.control->captures[i] == hash_of(status))
            return true;
    return false;
}

static void judge_file(void *context)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    struct question *question = context;
    char path[PATH_MAX];
    long flags = question->descriptor == STDOUT_FILENO ? KERNEL(fcntl, STDOUT_FILENO, F_GETFL) : 0;
    if (find_path(question, path))
        question->stream = log_stream(&probe_pool, probe.number,
                                      &(struct log_file){path, program_invocation_short_name,
                                                         question->descriptor, flags & O_APPEND});
    else if (!atomic_flag_test_and_set(&has_told))
        probe_notice("programs whose logs were not recorded, since their paths could not be found",
                     program_invocation_short_name);
    if (!question->stream && is_standard(question->descriptor) && is_capture(question->status))
        question->stream = log_captured_stream(&probe_pool, probe.number);
}

/* A test runner points them at a temporary file, to catch what C code and children print. */
void logs_redirected(int descriptor)
{
    struct stat status;
    int saved = errno;
    if (is_standard(descriptor) && probe_runs_tests() && kernel_fstat(descriptor, &status) &&
        S_ISREG(status.st_mode) && (!status.st_nlink || !status.st_size) && !is_capture(&status))
        probe.control->captures[probe.control->capture_count++ % RAW_CAPTURES] = hash_of(&status);
    errno = saved;
    logs_forget(descriptor);
}

enum stream logs_stream(int descriptor, const struct stat *status)
{
    bool is_socket = S_ISSOCK(status->st_mode) && is_standard(descriptor);
    if (is_socket ? !(probe.options & RAW_OPTION_SYSLOG)
                  : !S_ISREG(status->st_mode) || !(probe.options & RAW_OPTION_LOGS))
        return 0;
    _Atomic uint64_t *verdict = &verdicts[descriptor % REMEMBERED];
    uint64_t file = hash_of(status);
    uint64_t known = *verdict;
    struct question question = {descriptor, status, known % (1 << STREAM_BITS)};
    /* An empty file may be a new one, with the inode and descriptor of one that was closed unseen.
     */
    if (known >> STREAM_BITS != file || (!is_socket && !status->st_size && status->st_nlink)) {
        question.stream = is_socket && syslog_takes_all_of(descriptor) ? RAW_STREAM_SYSLOG : 0;
        if (!is_socket)
            probe_aside(judge_file, &question);
        *verdict = file << STREAM_BITS | question.stream;
    }
    return log_is_data(probe.control, question.stream) ? 0 : question.stream;
}

struct named_file {
    const char *path;
    enum stream stream;
};

/* As the kernel will give it, though the file may not be there yet. */
static bool resolve(const char *path, char whole[PATH_MAX])
{
    if (realpath(path, whole))
        return true;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char directory[PATH_MAX];
    if (strlen(path) + 1 >= sizeof directory)
        return false;
    stpcpy(mempcpy(directory, path, (size_t)(name - path)), ".");
    if (!realpath(directory, whole) || strlen(whole) + 1 + strlen(name) >= PATH_MAX)
        return false;
    stpcpy(stpcpy(whole + strlen(whole), whole[1] ? "/" : ""), name);
    return true;
}

static void judge_path(void *context)
{
    struct named_file *file = context;
    char path[PATH_MAX];
    if (resolve(file->path, path))
        file->stream = log_stream(&probe_pool, probe.number,
                                  &(struct log_file){path, program_invocation_short_name,
                                                     .descriptor = STDERR_FILENO + 1});
}

enum stream console_stream_of_path(const char *path)
{
    struct named_file file = {.path = path};
    if (probe.options & RAW_OPTION_LOGS && !(probe.control->state & RAW_STOPPED))
        probe_aside(judge_path, &file);
    return file.stream;
}

static void find_captured(void *stream)
{
    *(_Atomic uint32_t *)stream = log_captured_stream(&probe_pool, probe.number);
}

void console_captured(const char *bytes, size_t size)
{
    static _Atomic uint32_t stream;
    if (!size || !(probe.options & RAW_OPTION_LOGS) || probe.control->state & RAW_STOPPED)
        return;
    if (!stream)
        probe_aside(find_captured, &stream);
    if (stream)
        console_sent(stream, bytes, size);
}

void logs_forget(int descriptor)
{
    _Atomic uint64_t *verdict = &verdicts[(unsigned)descriptor % REMEMBERED];
    if (*verdict)
        *verdict = 0;
}
