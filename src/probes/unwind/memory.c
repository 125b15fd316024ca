#include "probes/unwind/memory.h"

#include "probes/unwind/modules.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_STEP = 16 << 20 /* anything further down is taken to be another stack */
};

extern void *__libc_stack_end;

PROBE_LOCAL struct known_stack known_stack;
static PROBE_LOCAL bool has_guarded_stack;

size_t memory_fetch(void *to, uintptr_t address, size_t size)
{
    /* The kernel does not split a part, so each page is one. */
    size_t first = RAW_PAGE - address % RAW_PAGE;
    first = first < size ? first : size;
    struct iovec local = {to, size};
    struct iovec remote[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
    int saved = errno;
    /* The process's own id stops working once its first thread has ended. */
    long count = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, remote, 2, 0);
    errno = saved;
    return count > 0 ? (size_t)count : 0;
}

void memory_extend_stack(uintptr_t place)
{
    struct known_stack *known = &known_stack;
    if (has_guarded_stack)
        return;
    if (!known->high) {
        /* glibc keeps a thread's descriptor at the top of its stack. */
        uintptr_t top = syscall(SYS_gettid) == getpid() ? (uintptr_t)__libc_stack_end
                                                        : (uintptr_t)pthread_self();
        known->low = top & -(uintptr_t)RAW_PAGE;
        atomic_signal_fence(memory_order_seq_cst);
        known->high = top;
    }
    char byte;
    while (place < known->low && known->low - place < LONGEST_STEP &&
           memory_fetch(&byte, known->low - RAW_PAGE, 1))
        known->low -= RAW_PAGE;
}

/* A program may put a guard page in its own stack or constants. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int mprotect(void *start, size_t size, int protection)
{
    uintptr_t low = (uintptr_t)start;
    if (!(protection & (PROT_READ | PROT_WRITE))) {
        if (low < known_stack.high && low + size > known_stack.low) {
            has_guarded_stack = true;
            known_stack.high = 0;
        }
        modules_distrust(low, low + size);
    }
    return (int)syscall(SYS_mprotect, start, size, protection);
}
