/* System events, from the calls on files, sockets and processes. */
#include "formats/strace/reader.h"

#include "trace/system.h"
#include "values/names.h"

#include <arpa/inet.h>
#include <signal.h>

/* What a descriptor stands for. */
struct open_file {
    struct buffer name; /* a path or an address */
    bool is_connecting;
};

enum {
    MOST_DESCRIPTORS = 1 << 16,
    RAW_O_CREAT = 0x40,
    RAW_O_TRUNC = 0x200,
    RAW_O_APPEND = 0x400,
};

struct asking {
    struct strace *strace;
    struct task *task, *process;
    struct text call, names, arguments, result;
    int64_t time;
    struct buffer *target, *detail;
};

/* Threads share what their first one has. */
static struct task *process_of(const struct strace *strace, struct task *task)
{
    struct task *first = task_find(strace, task->process_id);
    return first ? first : task;
}

static struct asking asking_of(struct strace *strace, struct task *task, int64_t time)
{
    strace->target.size = strace->detail.size = 0;
    return (struct asking){.strace = strace,
                           .task = task,
                           .process = process_of(strace, task),
                           .time = time,
                           .target = &strace->target,
                           .detail = &strace->detail};
}

static void report(const struct asking *asking, enum system_kind kind, const char *operation,
                   struct text error)
{
    struct strace *strace = asking->strace;
    trace_system(strace->trace, task_thread(strace, asking->task), asking->time,
                 &(struct system_event){kind, text_of(operation),
                                        mask_text(strace->masks, buffer_text(asking->target)),
                                        error,
                                        mask_text(strace->masks, buffer_text(asking->detail))});
}

/* Empty if the call has no argument of that name. */
static struct text argument(const struct asking *asking, const char *name)
{
    struct text names = asking->names, wanted = text_of(name);
    for (int index = 0; names.size; index++)
        if (text_equal(take_word(&names), wanted))
            return strace_argument(asking->arguments, index);
    return NO_TEXT;
}

/* What follows `key` in a structure, up to the end of that member. */
static struct text member(struct text value, const char *key)
{
    const char *at = text_find(value, text_of(key));
    struct text rest = at ? text_from(value, at + strlen(key)) : NO_TEXT;
    return rest.size ? strace_take_argument(&rest) : NO_TEXT;
}

/* "-1 ENOENT (No such file or directory)"; with -X raw, a number in place of the name. */
static struct text error_of(struct text result)
{
    if (!take_prefix(&result, TEXT("-1 ")))
        return NO_TEXT;
    take_prefix(&result, TEXT("(errno "));
    struct text word = take_while(&result, is_name_character), digits = word;
    int64_t number = take_number(&digits);
    const char *name = number > 0 && number < INT16_MAX ? strerrorname_np((int)number) : NULL;
    return name ? text_of(name) : word;
}

static struct open_file *file_at(struct task *process, int64_t fd)
{
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return NULL;
    while (process->files.count <= (size_t)fd)
        *ARRAY_ADD(process->files) = (struct open_file){0};
    return &process->files.items[fd];
}

/* With -y a descriptor has its path after it, in angle brackets and escaped as a string is. */
static bool add_decoded_path(struct buffer *path, struct text fd)
{
    take_until(&fd, '<');
    if (!take_suffix(&fd, TEXT(">")))
        return false;
    struct buffer quoted = {0};
    buffer_printf(&quoted, "\"%.*s\"", TEXT_ARGS(fd));
    fd = buffer_text(&quoted);
    strace_take_string(&fd, path);
    buffer_free(&quoted);
    return true;
}

/* Adds nothing for a working directory that the log has not shown. */
static void add_directory(const struct asking *asking, struct buffer *path, struct text fd)
{
    const struct open_file *file = file_at(asking->process, strace_number(fd));
    if (add_decoded_path(path, fd))
        return;
    if (!file)
        buffer_add(path, buffer_text(&asking->process->directory));
    else if (file->name.size)
        buffer_add(path, buffer_text(&file->name));
    else
        buffer_printf(path, "(descriptor %.*s)", TEXT_ARGS(fd));
}

/* False for a call on a descriptor alone, as fstat is when it is made with an empty path. */
static bool add_path(const struct asking *asking, struct buffer *path, const char *directory,
                     const char *name)
{
    struct buffer *bytes = &asking->strace->bytes;
    struct text quoted = argument(asking, name);
    bytes->size = 0;
    bool is_whole = strace_take_string(&quoted, bytes);
    struct text given = buffer_text(bytes);
    if (!given.size)
        return false;
    size_t start = path->size;
    if (*given.data != '/')
        add_directory(asking, path, argument(asking, directory));
    if (path->size > start) {
        while (take_prefix(&given, TEXT("./")))
            continue;
        given.size -= text_equal(given, TEXT("."));
        buffer_repeat(path, '/', given.size && path->data[path->size - 1] != '/');
    }
    buffer_add(path, given);
    buffer_add(path, is_whole ? NO_TEXT : TEXT("..."));
    return true;
}

static void describe_open(const struct asking *asking)
{
    struct text flags = text_equal(asking->call, TEXT("creat")) ? TEXT("O_WRONLY|O_CREAT|O_TRUNC")
                        : text_equal(asking->call, TEXT("openat2"))
                            ? member(argument(asking, "how"), "flags=")
                            : argument(asking, "flags");
    buffer_printf(asking->detail, "%s%s%s%s",
                  strace_has_flag(flags, "O_WRONLY", 1) ? "write"
                  : strace_has_flag(flags, "O_RDWR", 2) ? "read write"
                                                        : "read",
                  strace_has_flag(flags, "O_CREAT", RAW_O_CREAT) ? " create" : "",
                  strace_has_flag(flags, "O_TRUNC", RAW_O_TRUNC) ? " truncate" : "",
                  strace_has_flag(flags, "O_APPEND", RAW_O_APPEND) ? " append" : "");
    struct open_file *file = file_at(asking->process, strace_number(asking->result));
    if (file)
        buffer_set(&file->name, buffer_text(asking->target));
}

static void ask_about_file(const struct asking *asking, const char *operation)
{
    struct text error = error_of(asking->result);
    bool is_symbolic = text_starts(asking->call, TEXT("symlink"));
    if (is_symbolic) {
        struct text content = argument(asking, "target");
        strace_take_string(&content, asking->target);
    } else if (!add_path(asking, asking->target, "dir_fd", "path")) {
        return;
    }
    if (!strcmp(operation, "open")) {
        describe_open(asking);
    } else if (!strcmp(operation, "rename") || !strcmp(operation, "link")) {
        buffer_add(asking->detail, TEXT("to "));
        add_path(asking, asking->detail, is_symbolic ? "dir_fd" : "new_dir_fd",
                 is_symbolic ? "path" : "new_path");
    } else if (!strcmp(operation, "chdir") && !error.size) {
        buffer_set(&asking->process->directory, buffer_text(asking->target));
    }
    report(asking, SYSTEM_FILE, operation, error);
}

/* With -X raw, an address and its port are strings of their bytes. */
static void add_raw_address(struct buffer *out, struct text address, struct buffer *bytes)
{
    struct text four = member(address, "sin_addr="), six = member(address, "sin6_addr=");
    struct text port = member(address, "_port=");
    char spelled[INET6_ADDRSTRLEN];
    bytes->size = 0;
    strace_take_string(&port, bytes);
    bool is_six = strace_take_string(&six, bytes);
    strace_take_string(&four, bytes);
    const uint8_t *raw = (const uint8_t *)bytes->data;
    if (bytes->size == sizeof(in_port_t) + (is_six ? sizeof(struct in6_addr) : sizeof(in_addr_t)) &&
        inet_ntop(is_six ? AF_INET6 : AF_INET, raw + sizeof(in_port_t), spelled, sizeof spelled))
        buffer_printf(out, is_six ? "[%s]:%d" : "%s:%d", spelled, raw[0] << 8 | raw[1]);
}

/* False for an address of another family, such as netlink's. */
static bool add_address(struct buffer *out, struct text address, struct buffer *scratch)
{
    struct text path = member(address, "sun_path="), four = member(address, "inet_addr(");
    struct text six = member(address, "inet_pton(AF_INET6, "), port = member(address, "htons(");
    if (path.size) {
        buffer_repeat(out, '@', take_prefix(&path, TEXT("@")));
        strace_take_string(&path, out);
    } else if (four.size || six.size) {
        buffer_repeat(out, '[', !four.size);
        strace_take_string(four.size ? &four : &six, out);
        buffer_printf(out, "%s:%lld", six.data ? "]" : "", (long long)take_number(&port));
    } else {
        add_raw_address(out, address, scratch);
    }
    return out->size;
}

static void use_address(const struct asking *asking, const char *operation)
{
    struct text error = error_of(asking->result);
    struct open_file *file = file_at(asking->process, strace_number(argument(asking, "fd")));
    if (!add_address(asking->target, argument(asking, "address"), &asking->strace->bytes))
        return;
    bool goes_on = text_equal(error, TEXT("EINPROGRESS")) || text_equal(error, TEXT("EALREADY"));
    if (file) {
        buffer_set(&file->name, buffer_text(asking->target));
        file->is_connecting = goes_on;
    }
    if (!file || !goes_on)
        report(asking, SYSTEM_NETWORK, operation,
               text_equal(error, TEXT("EISCONN")) ? NO_TEXT : error);
}

static void listen_on(const struct asking *asking, const char *operation)
{
    const struct open_file *file = file_at(asking->process, strace_number(argument(asking, "fd")));
    if (file)
        buffer_add(asking->target, buffer_text(&file->name));
    report(asking, SYSTEM_NETWORK, operation, error_of(asking->result));
}

static void end_connecting(const struct asking *asking, struct open_file *file, struct text error,
                           struct text detail)
{
    if (!file || !file->is_connecting)
        return;
    file->is_connecting = false;
    buffer_set(asking->target, buffer_text(&file->name));
    buffer_set(asking->detail, detail);
    report(asking, SYSTEM_NETWORK, "connect", error);
}

#define NO_OUTCOME TEXT("outcome not seen")

/* A connect that did not wait has its outcome here: [0], [ECONNREFUSED] or [111]. */
static void read_socket_error(const struct asking *asking, const char *operation)
{
    (void)operation;
    struct text option = argument(asking, "option"), value = argument(asking, "value");
    if (!strace_is_constant(argument(asking, "level"), "SOL_SOCKET", SOL_SOCKET) ||
        !strace_is_constant(option, "SO_ERROR", SO_ERROR) || !take_prefix(&value, TEXT("[")))
        return;
    struct text word = take_while(&value, is_name_character), digits = word;
    int64_t number = take_number(&digits);
    end_connecting(asking, file_at(asking->process, strace_number(argument(asking, "fd"))),
                   number < 0 ? word
                   : number   ? text_of(strerrorname_np((int)(number % INT16_MAX)))
                              : NO_TEXT,
                   NO_TEXT);
}

static void close_file(const struct asking *asking, const char *operation)
{
    (void)operation;
    struct open_file *file =
        file_at(asking->process, strace_number(strace_argument(asking->arguments, 0)));
    end_connecting(asking, file, NO_TEXT, NO_OUTCOME);
    if (file)
        file->name.size = 0;
}

static void copy_descriptor(const struct asking *asking, const char *operation)
{
    (void)operation;
    int64_t from = strace_number(strace_argument(asking->arguments, 0)),
            to = strace_number(asking->result);
    struct text command = argument(asking, "command");
    if ((command.size && !strace_is_constant(command, "F_DUPFD", RAW_F_DUPFD) &&
         !strace_is_constant(command, "F_DUPFD_CLOEXEC", RAW_F_DUPFD_CLOEXEC)) ||
        MIN(from, to) < 0 || from == to || !file_at(asking->process, MAX(from, to)))
        return;
    struct open_file *files = asking->process->files.items;
    buffer_set(&files[to].name, buffer_text(&files[from].name));
}

static void learn_directory(const struct asking *asking, const char *operation)
{
    (void)operation;
    struct text quoted = strace_argument(asking->arguments, 0);
    if (error_of(asking->result).size)
        return;
    if (text_equal(asking->call, TEXT("fchdir")))
        add_directory(asking, asking->target, quoted);
    else if (!strace_take_string(&quoted, asking->target))
        return;
    buffer_set(&asking->process->directory, buffer_text(asking->target));
}

void strace_add_command(struct strace *strace, struct buffer *command, struct text argv)
{
    argv = mask_text(strace->masks, argv);
    if (!take_prefix(&argv, TEXT("[")))
        return;
    for (bool is_first = true; argv.size; is_first = false) {
        struct text word = strace_take_argument(&argv);
        buffer_repeat(command, ' ', !is_first);
        if (text_starts(word, TEXT(MASKED)))
            buffer_add(command, TEXT(MASKED));
        else if (!strace_take_string(&word, command))
            buffer_add(command, TEXT("..."));
    }
}

/* One that fails is a look for the file, as a search along PATH makes. */
static void execute(const struct asking *asking, const char *operation)
{
    struct text error = error_of(asking->result);
    if (error.size) {
        ask_about_file(asking, operation);
        return;
    }
    strace_add_command(asking->strace, asking->target, argument(asking, "argv"));
    add_path(asking, asking->detail, "dir_fd", "path");
    buffer_set(&asking->process->command, buffer_text(asking->target));
    report(asking, SYSTEM_PROCESS, operation, NO_TEXT);
}

static void spawn(const struct asking *asking, const char *operation)
{
    int64_t child = strace_number(asking->result);
    if (strace_has_flag(member(asking->arguments, "flags="), "CLONE_THREAD", RAW_CLONE_THREAD))
        return;
    buffer_add(asking->target, buffer_text(&asking->process->command));
    if (child > 0)
        buffer_printf(asking->detail, "pid %lld", (long long)child);
    report(asking, SYSTEM_PROCESS, operation, error_of(asking->result));
}

static void send_signal(const struct asking *asking, const char *operation)
{
    struct text signal = argument(asking, "signal");
    if (text_equal(signal, TEXT("0")))
        return;
    int64_t number = strace_number(signal);
    const char *name = number > 0 && number < NSIG ? sigabbrev_np((int)number) : NULL;
    buffer_printf(asking->target, "%s%.*s", name ? "SIG" : "",
                  TEXT_ARGS(name ? text_of(name) : signal));
    buffer_printf(asking->detail, "to pid %.*s", TEXT_ARGS(argument(asking, "pid")));
    report(asking, SYSTEM_SIGNAL, operation, error_of(asking->result));
}

static void end_process(const struct asking *asking, const char *operation, struct text error)
{
    struct task *process = asking->process;
    if (process->has_ended)
        return;
    for (size_t fd = 0; fd < process->files.count; fd++)
        end_connecting(asking, &process->files.items[fd], NO_TEXT, NO_OUTCOME);
    buffer_set(asking->target, buffer_text(&process->command));
    asking->detail->size = 0;
    if (process->id)
        buffer_printf(asking->detail, "pid %lld", (long long)process->id);
    report(asking, SYSTEM_PROCESS, operation, error);
    process->has_ended = true;
    strace_forget_process(process);
}

static void exit_with(const struct asking *asking, const char *operation)
{
    int64_t status = strace_number(strace_argument(asking->arguments, 0));
    char *error = status % 256 ? xformat("exit %d", (int)(uint8_t)status) : NULL;
    end_process(asking, operation, text_of(error));
    free(error);
}

static const struct request {
    const char *call;
    void (*read)(const struct asking *asking, const char *operation);
    const char *operation;
} requests[] = {
    /* Sorted by call. */
    {"access", ask_about_file, "access"},
    {"bind", use_address, "bind"},
    {"chdir", ask_about_file, "chdir"},
    {"chmod", ask_about_file, "chmod"},
    {"chown", ask_about_file, "chown"},
    {"clone", spawn, "spawn"},
    {"clone3", spawn, "spawn"},
    {"close", close_file, NULL},
    {"connect", use_address, "connect"},
    {"creat", ask_about_file, "open"},
    {"dup", copy_descriptor, NULL},
    {"dup2", copy_descriptor, NULL},
    {"dup3", copy_descriptor, NULL},
    {"execve", execute, "exec"},
    {"execveat", execute, "exec"},
    {"exit_group", exit_with, "exit"},
    {"faccessat", ask_about_file, "access"},
    {"faccessat2", ask_about_file, "access"},
    {"fchdir", learn_directory, NULL},
    {"fchmodat", ask_about_file, "chmod"},
    {"fchownat", ask_about_file, "chown"},
    {"fcntl", copy_descriptor, NULL},
    {"fork", spawn, "spawn"},
    {"getcwd", learn_directory, NULL},
    {"getsockopt", read_socket_error, NULL},
    {"kill", send_signal, "kill"},
    {"link", ask_about_file, "link"},
    {"linkat", ask_about_file, "link"},
    {"listen", listen_on, "listen"},
    {"lstat", ask_about_file, "stat"},
    {"mkdir", ask_about_file, "mkdir"},
    {"mkdirat", ask_about_file, "mkdir"},
    {"newfstatat", ask_about_file, "stat"},
    {"open", ask_about_file, "open"},
    {"openat", ask_about_file, "open"},
    {"openat2", ask_about_file, "open"},
    {"readlink", ask_about_file, "readlink"},
    {"readlinkat", ask_about_file, "readlink"},
    {"rename", ask_about_file, "rename"},
    {"renameat", ask_about_file, "rename"},
    {"renameat2", ask_about_file, "rename"},
    {"rmdir", ask_about_file, "remove"},
    {"stat", ask_about_file, "stat"},
    {"statx", ask_about_file, "stat"},
    {"symlink", ask_about_file, "link"},
    {"symlinkat", ask_about_file, "link"},
    {"tgkill", send_signal, "kill"},
    {"unlink", ask_about_file, "remove"},
    {"unlinkat", ask_about_file, "remove"},
    {"vfork", spawn, "spawn"},
};

const struct request *strace_request(struct text call)
{
    return bsearch(&call, requests, COUNT_OF(requests), sizeof *requests, strace_compare_call);
}

void strace_system_call(struct strace *strace, const struct call_kind *kind, int64_t time)
{
    const struct ended_call *ended = &strace->ended;
    const struct request *request = kind->request;
    /* A call that never returned, or is to be made again, has no outcome. */
    bool has_outcome = ended->ending.result.size && *ended->ending.result.data != '?';
    if (!request || ended->call.lacks_start || !(has_outcome || request->read == exit_with))
        return;
    struct asking asking = asking_of(strace, ended->task, time);
    asking.call = call_name(&ended->call);
    asking.names = kind->argument_names;
    asking.arguments = ended->ending.arguments;
    asking.result = ended->ending.result;
    request->read(&asking, request->operation);
}

void strace_system_signal(struct strace *strace, struct task *task, struct text name,
                          struct text information)
{
    struct asking asking = asking_of(strace, task, task->busy_until);
    struct text sender = member(information, "si_pid="), address = member(information, "si_addr=");
    if (!text_starts(name, TEXT("SIG")))
        return;
    buffer_add(asking.target, take_word(&name));
    if (sender.size)
        buffer_printf(asking.detail, "from pid %.*s", TEXT_ARGS(sender));
    else if (address.size)
        buffer_printf(asking.detail, "at address %.*s", TEXT_ARGS(address));
    report(&asking, SYSTEM_SIGNAL, "signal", NO_TEXT);
}

void strace_system_end(struct strace *strace, struct task *task, struct text how)
{
    struct asking asking = asking_of(strace, task, task->busy_until);
    if (asking.process != task)
        return;
    if (take_prefix(&how, TEXT("killed by "))) {
        end_process(&asking, "killed", take_word(&how));
    } else if (take_prefix(&how, TEXT("exited with "))) {
        asking.arguments = how;
        exit_with(&asking, "exit");
    }
}

void strace_inherit_process(struct strace *strace, struct task *child, struct task *parent)
{
    parent = process_of(strace, parent);
    buffer_set(&child->directory, buffer_text(&parent->directory));
    buffer_set(&child->command, buffer_text(&parent->command));
}

void strace_forget_process(struct task *process)
{
    for (size_t fd = 0; fd < process->files.count; fd++)
        buffer_free(&process->files.items[fd].name);
    free(process->files.items);
    memset(&process->files, 0, sizeof process->files);
    buffer_free(&process->directory);
    buffer_free(&process->command);
}
