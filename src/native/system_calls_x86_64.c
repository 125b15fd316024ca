#include "native/watch.h"
#include "native/watched.h"

#ifdef __x86_64__

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum {
    RESTART_UNLESS_HANDLED = 514 /* the kernel's ERESTARTNOHAND */
};

const bool processor_is_supported = true;

bool system_call_get(pid_t tid, struct system_call *call)
{
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &saved))
        return false;
    *call = (struct system_call){(int64_t)saved.orig_rax,
                                 (int64_t)saved.rax,
                                 {saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9},
                                 (int64_t)saved.rax == -ENOSYS};
    return true;
}

void system_call_restart(pid_t tid)
{
    ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.rax),
           (void *)(intptr_t)-RESTART_UNLESS_HANDLED);
}

bool place_get(pid_t tid, struct place *place)
{
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &saved))
        return false;
    *place = (struct place){saved.rip, saved.rsp};
    return true;
}

void place_set(pid_t tid, struct place place)
{
    ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.rip),
           (void *)place.instruction);
    ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.rsp), (void *)place.stack);
}

#else

const bool processor_is_supported = false;

bool system_call_get(pid_t tid, struct system_call *call)
{
    (void)tid;
    (void)call;
    return false;
}

void system_call_restart(pid_t tid)
{
    (void)tid;
}

bool place_get(pid_t tid, struct place *place)
{
    (void)tid, (void)place;
    return false;
}

void place_set(pid_t tid, struct place place)
{
    (void)tid, (void)place;
}

#endif
