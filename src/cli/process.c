#include "cli/process.h"

#include "attach/stops.h"
#include "base/units.h"
#include "cli/question.h"
#include "native/process_state.h"
#include "native/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

const struct option_spec option_pid = {"pid", 0, "PID",
                                       "look at a process that is already running"};

bool read_pid(const struct invocation *invocation, pid_t *pid)
{
    const char *typed = option_value(invocation, &option_pid);
    int64_t value;
    if (invocation->operand_count)
        return !usage_error(invocation, "'%s' cannot go with --pid", *invocation->operands);
    if (!parse_integer(text_trim(text_of(typed)), &value) || value < 1 || value > INT32_MAX)
        return !usage_error(invocation, "--pid takes the id of one process, not '%s'", typed);
    *pid = (pid_t)value;
    return true;
}

static bool has_frames(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads.count; i++)
        if (snapshot->threads.items[i].frames.count)
            return true;
    return false;
}

static int show(pid_t pid, const char *glob, enum table_format format)
{
    struct error error = {0};
    struct snapshot snapshot = {0};
    struct symbols *symbols = symbols_new();
    symbols_be_quick(symbols);
    struct observer *observer = observer_new(symbols);
    struct target *target = target_open(observer, pid, &error);
    if (target && snapshot_take(target, &snapshot, &error)) {
        if (target->pid != pid)
            tell("%d is a thread of process %d", pid, target->pid);
        if (failed(&snapshot.refusal))
            tell("%s", snapshot.refusal.message);
        if (failed(&target->remark) && has_frames(&snapshot))
            tell("some frames are missing: %s", target->remark.message);
        else if (failed(&target->remark) && (target->language || !failed(&snapshot.refusal)))
            tell("%s", target->remark.message);
        if (!print_snapshot(target, &snapshot, glob, format))
            error_set(&error, "process %d has no thread that matches '%s'", target->pid, glob);
    }
    if (failed(&error))
        tell("%s", error.message);
    int status = !failed(&error) && has_frames(&snapshot) ? EXIT_SUCCESS : EXIT_FAILURE;
    snapshot_free(&snapshot);
    target_close(target);
    observer_free(observer);
    symbols_free(symbols);
    return status;
}

/* Whatever ends the command, this process goes on until the other is as it was. */
static _Noreturn void show_apart(int result, pid_t pid, const char *glob, enum table_format format)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    process_rename("trace-watcher");
    char status = (char)show(pid, glob, format);
    if (fclose(stdout) && errno != EPIPE) {
        tell("cannot write the output: %s", strerror(errno));
        status = EXIT_FAILURE;
    }
    close(STDIN_FILENO);
    close(STDERR_FILENO);
    (void)!write(result, &status, 1);
    stops_finish();
    _exit(0);
}

int stack_of_process(const struct invocation *invocation)
{
    pid_t pid = 0, child;
    int format = FORMAT_TABLE, ends[2];
    for (size_t i = 0; i < invocation->options.count; i++) {
        const struct option_spec *given = invocation->options.items[i].spec;
        if (given != &option_pid && given != &option_thread && given != &option_format)
            return usage_error(invocation, "--%s cannot go with --pid", given->name);
    }
    if (!read_pid(invocation, &pid) ||
        !read_choice(invocation, &option_format, table_format_names, &format))
        return EXIT_USAGE;
    const char *glob = option_value(invocation, &option_thread);
    if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0) {
        tell("cannot start a process: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (!child)
        show_apart(ends[1], pid, glob ? xstrdup(glob) : NULL, (enum table_format)format);
    close(ends[1]);
    char status = EXIT_FAILURE;
    if (read(ends[0], &status, 1) != 1)
        tell("the process that was looking at %d has died", pid);
    close(ends[0]);
    return status;
}
