#include "attach/refusal.h"

#include "attach/proc.h"
#include "native/watched.h"

#include <linux/capability.h>
#include <stdio.h>
#include <unistd.h>

#define CONTAINER_ADVICE \
    "run this on the host as root, or give the container the capability SYS_PTRACE"

static long yama_scope(void)
{
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int digit = file ? fgetc(file) : EOF;
    if (file)
        fclose(file);
    return digit == EOF ? 0 : digit - '0';
}

/* What the capability overrides. */
static void explain_credentials(pid_t pid, const struct thread_status *other,
                                const struct thread_status *own, struct error *error)
{
    const char *advice = own->uid ? "run this as root" : CONTAINER_ADVICE;
    struct stat files;
    if (other->real_uid != own->real_uid)
        error_set(error, "process %d belongs to another user (uid %u); run this as that user%s%s",
                  pid, other->real_uid, own->uid ? " or as root" : ", or ",
                  own->uid ? "" : CONTAINER_ADVICE);
    else if (other->uid != own->real_uid || other->capabilities & ~own->capabilities)
        error_set(error, "process %d has privileges that its user lacks; %s", pid, advice);
    else if (other->real_gid != own->real_gid || other->gid != own->real_gid)
        error_set(error, "process %d runs in another group (gid %u); run this in that one, or %s",
                  pid, other->gid, advice);
    else if (proc_stat(&files, pid, "status") && files.st_uid != other->uid)
        error_set(error,
                  "process %d is not dumpable, since it changed its user or asked for that; %s",
                  pid, advice);
    else if (yama_scope())
        error_set(error,
                  "Yama (kernel.yama.ptrace_scope = %ld) forbids looking into process %d; %s, set "
                  "that to 0, or start the program under 'tracetui record'",
                  yama_scope(), pid, advice);
}

void refusal_explain(pid_t pid, struct error *error)
{
    struct thread_status other = proc_status(pid), own = proc_status(getpid());
    if (!(own.capabilities >> CAP_SYS_PTRACE & 1))
        explain_credentials(pid, &other, &own, error);
    if (other.tracer)
        error_set(error,
                  "process %d is already traced by %d (%s), and can have only one tracer; end or "
                  "detach that first",
                  pid, other.tracer, proc_status(other.tracer).name);
    if (yama_scope() > 2)
        error_set(error, "Yama (kernel.yama.ptrace_scope = 3) forbids all tracing until the next "
                         "boot; start the program under 'tracetui record'");
    if (watched_field(getpid(), "status", "\nSeccomp:", 10))
        error_set(error,
                  "a seccomp filter, such as a container's, forbids looking into process "
                  "%d; " CONTAINER_ADVICE,
                  pid);
    error_set(
        error,
        "the kernel forbids looking into process %d, as SELinux, AppArmor or a user namespace "
        "may; run this as the host's root, or start the program under 'tracetui record'",
        pid);
}
