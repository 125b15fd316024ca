#include "formats/strace/descriptors.h"

#include "base/memory.h"
#include "formats/scan.h"
#include "formats/strace/syntax.h"

enum {
    MAX_DESCRIPTORS = 64
};

struct descriptor {
    int64_t fd;
    enum stream stream;
    bool closes_on_exec;
};

struct descriptors {
    size_t users;
    ARRAY(struct descriptor) open;
    /* The last one whose path was asked for: Node opens its terminal again by that. */
    uint64_t path_hash;
    enum stream path_stream;
};

static struct descriptor *find(const struct descriptors *table, int64_t fd)
{
    for (size_t i = 0; i < table->open.count; i++)
        if (table->open.items[i].fd == fd)
            return &table->open.items[i];
    return NULL;
}

static bool set(struct descriptors *table, int64_t fd, enum stream stream, bool closes_on_exec)
{
    struct descriptor *old = find(table, fd);
    if (old)
        *old = table->open.items[--table->open.count];
    if (table->open.count == MAX_DESCRIPTORS)
        return !stream;
    if (stream)
        *ARRAY_ADD(table->open) = (struct descriptor){fd, stream, closes_on_exec};
    return true;
}

static struct descriptors *new_table(void)
{
    struct descriptors *table = xcalloc(1, sizeof *table);
    table->users = 1;
    return table;
}

struct descriptors *descriptors_new(void)
{
    struct descriptors *table = new_table();
    set(table, 1, STREAM_STDOUT, false);
    set(table, 2, STREAM_STDERR, false);
    return table;
}

struct descriptors *descriptors_inherit(struct descriptors *table, bool is_shared)
{
    if (is_shared) {
        table->users++;
        return table;
    }
    struct descriptors *copy = new_table();
    for (size_t i = 0; i < table->open.count; i++)
        *ARRAY_ADD(copy->open) = table->open.items[i];
    return copy;
}

void descriptors_release(struct descriptors *table)
{
    if (table && !--table->users) {
        free(table->open.items);
        free(table);
    }
}

enum stream descriptors_stream(const struct descriptors *table, int64_t fd)
{
    const struct descriptor *found = find(table, fd);
    return found ? found->stream : 0;
}

static void unshare(struct descriptors **table)
{
    struct descriptors *shared = *table;
    *table = descriptors_inherit(shared, false);
    descriptors_release(shared);
}

static int64_t number_at(struct text arguments, int index)
{
    return strace_number(strace_argument(arguments, index));
}

static void follow_exec(struct descriptors **table)
{
    unshare(table);
    for (size_t i = (*table)->open.count; i--;)
        if ((*table)->open.items[i].closes_on_exec)
            set(*table, (*table)->open.items[i].fd, 0, false);
}

static void follow_close_range(struct descriptors **table, struct text arguments)
{
    int64_t first = number_at(arguments, 0), last = number_at(arguments, 1);
    struct text flags = strace_argument(arguments, 2);
    if (strace_has_flag(flags, "UNSHARE", RAW_CLOSE_RANGE_UNSHARE))
        unshare(table);
    for (size_t i = (*table)->open.count; i--;) {
        struct descriptor *open = &(*table)->open.items[i];
        if (open->fd < first || (last >= 0 && open->fd > last))
            continue;
        if (strace_has_flag(flags, "CLOEXEC", RAW_CLOSE_RANGE_CLOEXEC))
            open->closes_on_exec = true;
        else
            set(*table, open->fd, 0, false);
    }
}

static bool follow_fcntl(struct descriptors *table, struct text arguments, int64_t result)
{
    struct descriptor *open = find(table, number_at(arguments, 0));
    struct text command = strace_argument(arguments, 1);
    bool closes = strace_is_constant(command, "F_DUPFD_CLOEXEC", RAW_F_DUPFD_CLOEXEC);
    if (closes || strace_is_constant(command, "F_DUPFD", RAW_F_DUPFD))
        return set(table, result, open ? open->stream : 0, closes);
    if (open && strace_is_constant(command, "F_SETFD", RAW_F_SETFD))
        open->closes_on_exec = strace_has_flag(strace_argument(arguments, 2), "FD_CLOEXEC", 1);
    return true;
}

static void follow_ioctl(struct descriptors *table, struct text arguments)
{
    struct descriptor *open = find(table, number_at(arguments, 0));
    struct text request = open ? strace_argument(arguments, 1) : NO_TEXT;
    if (open && (text_find(request, TEXT("FIOCLEX")) || text_find(request, TEXT("FIONCLEX"))))
        open->closes_on_exec = text_find(request, TEXT("FIOCLEX"));
}

static enum stream stream_at_path(const struct descriptors *table, struct text path)
{
    /* What goes to the terminal itself is for the user, as stderr is. */
    if (text_equal(path, TEXT("/dev/tty")))
        return STREAM_STDERR;
    if (text_equal(path, TEXT("/dev/stdout")))
        return descriptors_stream(table, 1);
    if (text_equal(path, TEXT("/dev/stderr")))
        return descriptors_stream(table, 2);
    if (take_prefix(&path, TEXT("/dev/fd/")) || take_prefix(&path, TEXT("/proc/self/fd/")))
        return descriptors_stream(table, take_number(&path));
    return text_hash(path) == table->path_hash ? table->path_stream : 0;
}

static enum stream stream_at_argument(const struct descriptors *table, struct text arguments,
                                      int index)
{
    struct buffer path = {0};
    struct text quoted = strace_argument(arguments, index);
    strace_take_string(&quoted, &path);
    enum stream stream = stream_at_path(table, buffer_text(&path));
    buffer_free(&path);
    return stream;
}

static void follow_readlink(struct descriptors *table, struct text arguments, int link_index)
{
    enum stream stream = stream_at_argument(table, arguments, link_index);
    struct buffer path = {0};
    struct text quoted = strace_argument(arguments, link_index + 1);
    if (stream && strace_take_string(&quoted, &path) &&
        (text_starts(buffer_text(&path), TEXT("/dev/pts/")) ||
         text_starts(buffer_text(&path), TEXT("/dev/tty")))) {
        table->path_hash = text_hash(buffer_text(&path));
        table->path_stream = stream;
    }
    buffer_free(&path);
}

static bool follow_open(struct descriptors *table, struct text arguments, int path_index,
                        int64_t result)
{
    enum stream stream = stream_at_argument(table, arguments, path_index);
    return set(table, result, stream,
               stream && strace_has_flag(strace_argument(arguments, path_index + 1), "O_CLOEXEC",
                                         RAW_O_CLOEXEC));
}

bool descriptors_follow(struct descriptors **table, struct text call, struct text arguments,
                        int64_t result)
{
    if (text_equal(call, TEXT("close"))) /* Linux closes even when it reports a failure */
        return set(*table, number_at(arguments, 0), 0, false);
    if (result < 0)
        return true;
    if (text_starts(call, TEXT("dup"))) {
        int64_t fd = number_at(arguments, 0);
        return fd == result ||
               set(*table, result, descriptors_stream(*table, fd),
                   strace_has_flag(strace_argument(arguments, 2), "O_CLOEXEC", RAW_O_CLOEXEC));
    }
    if (text_starts(call, TEXT("fcntl")))
        return follow_fcntl(*table, arguments, result);
    if (text_starts(call, TEXT("openat")))
        return follow_open(*table, arguments, 1, result);
    if (text_equal(call, TEXT("open")) || text_equal(call, TEXT("creat")))
        return follow_open(*table, arguments, 0, result);
    /* A log that leaves out close still shows that the number was free. */
    if (text_equal(call, TEXT("socket")) || text_starts(call, TEXT("accept")))
        return set(*table, result, 0, false);
    if (text_starts(call, TEXT("execve")))
        follow_exec(table);
    else if (text_equal(call, TEXT("close_range")))
        follow_close_range(table, arguments);
    else if (text_starts(call, TEXT("readlink")))
        follow_readlink(*table, arguments, text_ends(call, TEXT("at")));
    else if (text_equal(call, TEXT("ioctl")))
        follow_ioctl(*table, arguments);
    else if (text_equal(call, TEXT("unshare")) &&
             strace_has_flag(strace_argument(arguments, 0), "CLONE_FILES", RAW_CLONE_FILES))
        unshare(table);
    return true;
}
