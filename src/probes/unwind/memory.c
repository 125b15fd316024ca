#include "probes/unwind/memory.h"

#include "probes/unwind/heap.h"
#include "probes/unwind/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum {
    LONGEST_STEP = 16 << 20, /* anything further down is taken to be another stack */
    BLIND_STEP = 64 << 10,
};

extern void *__libc_stack_end;

PROBE_LOCAL struct known_stack known_stack;
static PROBE_LOCAL bool has_guarded_stack;

/* For a sandbox that forbids process_vm_readv. */
static __attribute__((noinline, cold)) size_t fetch_through_pipe(char *to,
                                                                 const struct iovec parts[2])
{
    int ends[2];
    size_t count = 0;
    if (KERNEL(pipe2, ends, O_CLOEXEC))
        return 0;
    for (int i = 0; i < 2 && KERNEL(write, ends[1], parts[i].iov_base, parts[i].iov_len) > 0; i++)
        count += KERNEL(read, ends[0], to + count, parts[i].iov_len) > 0 ? parts[i].iov_len : 0;
    KERNEL(close, ends[0]);
    KERNEL(close, ends[1]);
    return count;
}

size_t memory_fetch(void *to, uintptr_t address, size_t size)
{
    /* The kernel does not split a part, so each page is one. */
    size_t first = RAW_PAGE - address % RAW_PAGE;
    first = first < size ? first : size;
    struct iovec local = {to, size};
    struct iovec remote[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
    int saved = errno;
    /* The process's own id stops working once its first thread has ended. */
    long self = probe_current ? probe_current->tid : KERNEL(gettid);
    long count = KERNEL(process_vm_readv, self, &local, 1, remote, 2, 0);
    if (count < 0)
        count = errno == EFAULT ? 0 : (long)fetch_through_pipe(to, remote);
    errno = saved;
    return (size_t)count;
}

bool memory_can_fetch(void)
{
    char byte = 0;
    return !kernel_allows || memory_fetch(&byte, (uintptr_t)&byte, 1);
}

size_t memory_readable(uintptr_t address)
{
    if (memory_is_stack(address, 1))
        return known_stack.high - address;
    const struct module *module = module_known(address);
    return module && address < module->readable_end ? module->readable_end - address : 0;
}

static bool is_first_thread(void)
{
    int saved = errno;
    long tid = probe_current ? probe_current->tid : KERNEL(gettid);
    errno = saved;
    return tid == probe.pid;
}

void memory_extend_stack(uintptr_t place)
{
    struct known_stack *known = &known_stack;
    if (has_guarded_stack)
        return;
    if (!known->high) {
        /* glibc keeps a thread's descriptor at the top of its stack. */
        uintptr_t top = is_first_thread() ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
        known->low = top & -(uintptr_t)RAW_PAGE;
        atomic_signal_fence(memory_order_seq_cst);
        known->high = top;
    }
    char byte;
    while (place < known->low && known->low - place < LONGEST_STEP &&
           memory_fetch(&byte, known->low - RAW_PAGE, 1))
        known->low -= RAW_PAGE;
    /* With no way to ask, a near stack pointer is taken to be on the same stack. */
    if (place < known->low && known->low - place < BLIND_STEP && !memory_can_fetch())
        known->low = place & -(uintptr_t)RAW_PAGE;
}

/* A program may put a guard page in its own stack, heap or data. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int mprotect(void *start, size_t size, int protection)
{
    uintptr_t low = (uintptr_t)start;
    if (!(protection & (PROT_READ | PROT_WRITE))) {
        if (low < known_stack.high && low + size > known_stack.low) {
            has_guarded_stack = true;
            known_stack.high = 0;
        }
        heap_distrust(low);
        modules_distrust(low, low + size);
    }
    return (int)kernel_call_unchecked(KERNEL_REQUEST(mprotect, start, size, protection));
}
