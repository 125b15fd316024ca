#include "attach/waits.h"

#include "attach/blocking.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    LISTED_MOST = 4,
    POLLED_MOST = 1024
};

void waits_free(struct waits *waits)
{
    buffer_free(&waits->text);
    buffer_free(&waits->file);
    intern_free(&waits->pipes);
    free(waits->pipe_ends.items);
}

bool waits_read_call(struct waits *waits, pid_t tid, struct system_call *call,
                     struct registers *registers)
{
    char *at;
    if (!proc_read(&waits->file, tid, "syscall"))
        return false;
    *call = (struct system_call){.number = strtoll(waits->file.data, &at, 10)};
    if (at == waits->file.data)
        return errno = EAGAIN, false;
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    uint64_t stack = strtoull(at, &at, 16);
    *registers = registers_in_call(call, stack, strtoull(at, NULL, 16));
    return true;
}

pid_t waits_add_process(struct waits *waits, pid_t pid)
{
    struct thread_status status = proc_status(pid);
    buffer_printf(&waits->text, "%d", pid);
    if (status.state)
        buffer_printf(&waits->text, " (%s)", status.name);
    return status.threads == 1 ? pid : 0;
}

/* Before each item of a list. False once the list is long enough. */
static bool add_separator(struct waits *waits, size_t index)
{
    if (index && index < LISTED_MOST)
        buffer_add(&waits->text, TEXT("; "));
    return index < LISTED_MOST;
}

static void end_list(struct waits *waits, size_t count)
{
    if (count > LISTED_MOST)
        buffer_printf(&waits->text, "; or %zu more", count - LISTED_MOST);
}

static void add_polled(struct waits *waits, int descriptor, int events, size_t *count)
{
    if (descriptor >= 0 && add_separator(waits, (*count)++))
        waits_add_descriptor(waits, descriptor, events & POLLIN ? POLLIN : events & POLLOUT);
}

static void add_poll(struct waits *waits, const uint64_t *arguments)
{
    struct pollfd polled[POLLED_MOST];
    size_t count = 0, size = target_read(waits->target, arguments[0], polled,
                                         MIN(arguments[1], POLLED_MOST) * sizeof *polled);
    for (size_t i = 0; i < size / sizeof *polled; i++)
        add_polled(waits, polled[i].fd, polled[i].events, &count);
    end_list(waits, count);
}

static void add_select(struct waits *waits, const uint64_t *arguments)
{
    uint8_t sets[2][POLLED_MOST / CHAR_BIT] = {0};
    size_t count = 0, end = MIN((uint32_t)arguments[0], POLLED_MOST);
    for (int i = 0; i < 2; i++)
        target_read(waits->target, arguments[i + 1], sets[i], (end + CHAR_BIT - 1) / CHAR_BIT);
    for (size_t i = 0; i < end; i++) {
        int events = (sets[0][i / CHAR_BIT] >> i % CHAR_BIT & 1 ? POLLIN : 0) |
                     (sets[1][i / CHAR_BIT] >> i % CHAR_BIT & 1 ? POLLOUT : 0);
        if (events)
            add_polled(waits, (int)i, events, &count);
    }
    end_list(waits, count);
}

/* A busy server's list is long, and changes all the time. */
static void add_epoll(struct waits *waits, int descriptor)
{
    struct buffer list = {0};
    size_t count = 0;
    if (waits->is_thorough && proc_read(&list, waits->target->live_tid, "fdinfo/%d", descriptor)) {
        for (char *at = list.data; (at = strstr(at, "\ntfd:"));) {
            int watched = (int)strtol(at + strlen("\ntfd:"), &at, 10);
            add_polled(waits, watched, (int)strtol(at + strcspn(at, ":") + 1, NULL, 16), &count);
        }
    }
    end_list(waits, count);
    buffer_free(&list);
}

static pid_t add_children(struct waits *waits, pid_t inner)
{
    id_list children = {0};
    pid_t holder = 0, child = target_outer_id(waits->target, inner);
    if (child)
        *ARRAY_ADD(children) = child;
    else
        proc_children(&children, waits->target->pid);
    for (size_t i = 0; i < children.count && add_separator(waits, i); i++) {
        buffer_add(&waits->text, TEXT("child "));
        holder = waits_add_process(waits, children.items[i]);
    }
    end_list(waits, children.count);
    free(children.items);
    return children.count == 1 ? holder : 0;
}

/* In /proc/locks, those who wait for a lock follow it, each marked by an arrow. */
static pid_t find_lock_holder(struct waits *waits, int descriptor)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    unsigned long long inode = watched_field(waits->target->live_tid, name, "\nino:", 10);
    FILE *locks = fopen("/proc/locks", "re");
    pid_t holder = 0, found = 0;
    for (char line[256], owner[24], file[64]; locks && !found && fgets(line, sizeof line, locks);) {
        const char *arrow = strstr(line, "->");
        if (sscanf(arrow ? arrow : line, "%*s %*s %*s %*s %23s %63s", owner, file) != 2 ||
            !strchr(file, ':'))
            continue;
        pid_t pid = (pid_t)strtol(owner, NULL, 10);
        if (!arrow)
            holder = pid;
        else if ((pid == waits->target->pid || pid < 0) &&
                 (!inode || strtoull(strrchr(file, ':') + 1, NULL, 10) == inode))
            found = holder;
    }
    if (locks)
        fclose(locks);
    return MAX(found, 0);
}

static pid_t add_file_lock(struct waits *waits, int descriptor)
{
    buffer_add(&waits->text, TEXT("a lock on "));
    waits_add_descriptor(waits, descriptor, 0);
    pid_t holder = find_lock_holder(waits, descriptor);
    if (holder)
        buffer_add(&waits->text, TEXT(", held by process "));
    return holder ? waits_add_process(waits, holder) : 0;
}

static void add_path(struct waits *waits, uint64_t address)
{
    char *path = buffer_room(&waits->text, PATH_MAX);
    waits->text.size += strnlen(path, target_read(waits->target, address, path, PATH_MAX));
}

static pid_t add_awaited(struct waits *waits, enum awaited awaited, const uint64_t *arguments)
{
    int first = (int)arguments[0];
    switch (awaited) {
    case AWAITS_DESCRIPTOR:
    case AWAITS_INPUT:
    case AWAITS_ROOM:
        return waits_add_descriptor(waits, first,
                                    awaited == AWAITS_INPUT  ? POLLIN
                                    : awaited == AWAITS_ROOM ? POLLOUT
                                                             : 0);
    case AWAITS_FILE_LOCK:
        return add_file_lock(waits, first);
    case AWAITS_CHILD:
        return add_children(waits, first);
    case AWAITS_CHILD_BY_KIND:
        return add_children(waits, first == P_PID ? (pid_t)arguments[1] : 0);
    case AWAITS_PATH:
    case AWAITS_PATH_AT:
        return add_path(waits, arguments[awaited == AWAITS_PATH_AT]), 0;
    case AWAITS_POLL:
        return add_poll(waits, arguments), 0;
    case AWAITS_SELECT:
        return add_select(waits, arguments), 0;
    case AWAITS_EPOLL:
        return add_epoll(waits, first), 0;
    case AWAITS_SIGNAL:
        return buffer_add(&waits->text, TEXT("a signal")), 0;
    default:
        return 0;
    }
}

/* The arguments are still those of the first call, whose number the code before it loads. */
static int64_t first_number(struct target *target, const struct registers *registers)
{
    uint8_t code[CODE_BEHIND] = {0};
    target_read(target, registers->value[REGISTER_PC] - sizeof code, code, sizeof code);
    for (const int64_t *number = blocking_restarted; *number >= 0; number++)
        if (code_loads_number(code, *number))
            return *number;
    return SYS_restart_syscall;
}

void waits_describe(struct waits *waits, struct target *target, const struct system_call *call,
                    const struct registers *registers, struct snapshot_thread *thread)
{
    struct snapshot_wait *wait = &thread->wait;
    const struct blocking_call *kind = blocking_call(
        call->number == SYS_restart_syscall ? first_number(target, registers) : call->number);
    *wait = (struct snapshot_wait){.call = kind ? kind->name : NULL};
    waits->target = target;
    waits->text.size = 0;
    if (!kind && call->number >= 0) {
        buffer_printf(&waits->text, "system call %lld", (long long)call->number);
        wait->call = observer_keep(target->observer, buffer_text(&waits->text));
    }
    if (!kind)
        return;
    if (kind->awaited == AWAITS_FUTEX)
        waits_add_futex(waits, call, thread);
    else
        wait->holder = add_awaited(waits, kind->awaited, call->arguments);
    if (waits->text.size)
        wait->what = observer_keep(target->observer, buffer_text(&waits->text));
}
