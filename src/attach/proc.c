#include "attach/proc.h"

#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    READING_STEP = 16 << 10,
    PROCESSOR_FIELD = 39, /* of stat */
    PATH_ROOM = PATH_MAX + 64
};

#define FORMAT_PATH(path, id, format)                                        \
    do {                                                                     \
        va_list arguments;                                                   \
        va_start(arguments, format);                                         \
        size_t used = (size_t)snprintf(path, sizeof(path), "/proc/%d/", id); \
        vsnprintf((path) + used, sizeof(path) - used, format, arguments);    \
        va_end(arguments);                                                   \
    } while (0)

bool proc_read(struct buffer *text, pid_t id, const char *format, ...)
{
    char path[PATH_ROOM];
    FORMAT_PATH(path, id, format);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = -1;
    text->size = 0;
    while (file >= 0 && (size = read(file, buffer_room(text, READING_STEP), READING_STEP)) > 0)
        text->size += (size_t)size;
    int cause = errno;
    if (file >= 0)
        close(file);
    buffer_string(text);
    errno = cause;
    return !size;
}

bool proc_link(struct buffer *text, pid_t id, const char *format, ...)
{
    char path[PATH_ROOM];
    FORMAT_PATH(path, id, format);
    ssize_t size = readlink(path, buffer_room(text, PATH_MAX), PATH_MAX);
    text->size += (size_t)MAX(size, 0);
    return size > 0;
}

bool proc_stat(struct stat *status, pid_t id, const char *format, ...)
{
    char path[PATH_ROOM];
    FORMAT_PATH(path, id, format);
    return !stat(path, status);
}

/* One of the numbers on a line, or its last. */
static uint64_t field(const char *text, const char *label, int index, int base)
{
    const char *at = strstr(text, label);
    uint64_t value = 0;
    if (at)
        at += strlen(label);
    for (char *end; at && *at == '\t' && index-- >= 0; at = end)
        value = strtoull(at, &end, base);
    return value;
}

struct thread_status proc_status(pid_t tid)
{
    struct buffer file = {0};
    struct thread_status status = {0};
    const char *state = proc_read(&file, tid, "status") ? strstr(file.data, "\nState:\t") : NULL;
    if (state) {
        pid_t inner = (pid_t)field(state, "\nNSpid:", INT_MAX, 10);
        status = (struct thread_status){
            .state = state[strlen("\nState:\t")],
            .pid = (pid_t)field(state, "\nTgid:", 0, 10),
            .parent = (pid_t)field(state, "\nPPid:", 0, 10),
            .tracer = (pid_t)field(state, "\nTracerPid:", 0, 10),
            .inner_tid = inner ? inner : tid,
            .real_uid = (uid_t)field(state, "\nUid:", 0, 10),
            .uid = (uid_t)field(state, "\nUid:", 1, 10),
            .real_gid = (gid_t)field(state, "\nGid:", 0, 10),
            .gid = (gid_t)field(state, "\nGid:", 1, 10),
            .threads = (int)field(state, "\nThreads:", 0, 10),
            .has_memory = strstr(state, "\nVmSize:"),
            .pending = field(state, "\nSigPnd:", 0, 16) | field(state, "\nShdPnd:", 0, 16),
            .ignored = field(state, "\nSigIgn:", 0, 16),
            .caught = field(state, "\nSigCgt:", 0, 16),
            .capabilities = field(state, "\nCapPrm:", 0, 16),
            .switches = field(state, "\nvoluntary_ctxt_switches:", 0, 10) +
                        field(state, "\nnonvoluntary_ctxt_switches:", 0, 10)};
        sscanf(file.data, "Name:\t%63[^\n]", status.name);
    }
    buffer_free(&file);
    return status;
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

static void list_numbers(id_list *ids, char *path)
{
    DIR *directory = opendir(path);
    ids->count = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (is_digit(*entry->d_name))
            *ARRAY_ADD(*ids) = (pid_t)strtol(entry->d_name, NULL, 10);
    if (directory)
        closedir(directory);
    sort_items(ids->items, ids->count, sizeof *ids->items, compare_ids);
    free(path);
}

void proc_processes(id_list *ids)
{
    list_numbers(ids, xstrdup("/proc"));
}

void proc_threads(id_list *ids, pid_t pid)
{
    list_numbers(ids, xformat("/proc/%d/task", pid));
}

void proc_descriptors(id_list *ids, pid_t id)
{
    list_numbers(ids, xformat("/proc/%d/fd", id));
}

void proc_children(id_list *ids, pid_t pid)
{
    struct buffer text = {0};
    id_list threads = {0};
    proc_threads(&threads, pid);
    ids->count = 0;
    for (size_t i = 0; i < threads.count; i++) {
        proc_read(&text, pid, "task/%d/children", threads.items[i]);
        for (char *at = text.data; is_digit(*at); at += *at == ' ')
            *ARRAY_ADD(*ids) = (pid_t)strtol(at, &at, 10);
    }
    sort_items(ids->items, ids->count, sizeof *ids->items, compare_ids);
    free(threads.items);
    buffer_free(&text);
}

static int64_t scheduler_time(struct buffer *text, pid_t tid)
{
    const char *at = proc_read(text, tid, "sched") ? strstr(text->data, "\nse.exec_start") : NULL;
    int64_t time;
    at = at ? at + strcspn(at, "0123456789") : "";
    return parse_decimal((struct text){at, strcspn(at, "\n")}, 6, &time) ? time : 0;
}

/* The scheduler keeps that by a clock of each processor's own, which we read by running there. */
int64_t proc_last_ran(pid_t tid)
{
    struct buffer text = {0};
    const char *at = proc_read(&text, tid, "stat") ? strrchr(text.data, ')') : NULL;
    for (int number = 2; at && number < PROCESSOR_FIELD; number++)
        at = strchr(at + 1, ' ');
    cpu_set_t before, its;
    CPU_ZERO(&its);
    CPU_SET(at ? strtoul(at, NULL, 10) : CPU_SETSIZE, &its);
    int64_t ran = scheduler_time(&text, tid), now = 0;
    if (ran && !sched_getaffinity(0, sizeof before, &before) &&
        !sched_setaffinity(0, sizeof its, &its)) {
        now = scheduler_time(&text, gettid());
        sched_setaffinity(0, sizeof before, &before);
    }
    bool is_known = now > ran && scheduler_time(&text, tid) == ran;
    buffer_free(&text);
    return is_known ? monotonic_now() - (now - ran) : 0;
}

int proc_borrow(pid_t pid, int descriptor)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process < 0)
        return -1;
    int borrowed = (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);
    close(process);
    return borrowed;
}

bool proc_holds(pid_t id, const char *file, const char *text)
{
    struct buffer content = {0};
    bool holds = proc_read(&content, id, "%s", file) && strstr(buffer_string(&content), text);
    buffer_free(&content);
    return holds;
}
