/* What a traced thread cannot do: gain privileges by executing a program, and trace or be traced.
 * And one that hides its memory could not be kept from noticing us. */
#include "attach/follower.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PRIVILEGED_NOTICE "processes left to gain privileges, and not recorded from then on"
#define TRACING_NOTICE "processes left to a tracer of their own, and not recorded from then on"
#define HIDDEN_NOTICE "processes that became undumpable, and were not recorded from then on"

static bool may_trace_all(void)
{
    return proc_status(getpid()).capabilities >> CAP_SYS_PTRACE & 1;
}

/* A program that may not be read makes its process undumpable. */
static bool executes_privileged(pid_t tid, int directory, uint64_t address)
{
    char name[PATH_MAX] = "", base[32] = "cwd";
    watched_read(tid, address, name, sizeof name - 1);
    if (directory != AT_FDCWD)
        snprintf(base, sizeof base, "fd/%d", directory);
    bool is_own = text_starts(text_of(name), TEXT("/proc/self/"));
    char *path = is_own ? xformat("/proc/%d/%s", tid, name + strlen("/proc/self/"))
                        : xformat("/proc/%d/%s%s%s", tid, *name == '/' ? "root" : base,
                                  *name ? "/" : "", name);
    struct stat status;
    bool is = !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK) &&
              (status.st_mode & (S_ISUID | S_ISGID) || access(path, R_OK) ||
               getxattr(path, "security.capability", NULL, 0) > 0);
    free(path);
    return is && !may_trace_all();
}

static struct followed_process *tracee_of(struct follower *follower, struct followed *thread)
{
    const uint64_t *arguments = thread->tracee.call.arguments;
    struct followed *other = *arguments == PTRACE_TRACEME ? thread
                             : *arguments == PTRACE_ATTACH || *arguments == PTRACE_SEIZE
                                 ? followed_thread(follower, (pid_t)arguments[1])
                                 : NULL;
    return other ? other->process : NULL;
}

struct followed_process *conflict_of(struct follower *follower, struct followed *thread,
                                     const char **notice)
{
    const uint64_t *arguments = thread->tracee.call.arguments;
    struct followed_process *own = thread->process;
    pid_t tid = thread->tracee.tid;
    *notice = PRIVILEGED_NOTICE;
    switch (thread->tracee.call.number) {
    case SYS_execve:
        return executes_privileged(tid, AT_FDCWD, arguments[0]) ? own : NULL;
    case SYS_execveat:
        return executes_privileged(tid, (int)arguments[0], arguments[1]) ? own : NULL;
    case SYS_prctl:
        *notice = HIDDEN_NOTICE;
        return arguments[0] == PR_SET_DUMPABLE && !arguments[1] && !may_trace_all() ? own : NULL;
    case SYS_ptrace:
        *notice = TRACING_NOTICE;
        return tracee_of(follower, thread);
    case SYS_clone: /* as LeakSanitizer and crash reporters do, to trace their own process */
        *notice = TRACING_NOTICE;
        return arguments[0] & CLONE_UNTRACED ? own : NULL;
    default:
        return NULL;
    }
}
