/* Keeping the probe's own work apart from the program: from its signals, threads and stack. */
#include "probes/abi/futex.h"
#include "probes/core/internal.h"

#include <errno.h>
#include <pthread.h>

enum {
    SIDE_STACK_SIZE = 64 << 10,
    SIDE_STACKS = 64,
    LOCK_PATIENCE_MS = 1000,
};

/* The signals that glibc keeps to itself, to cancel threads and to change their user. The sampler
 * needs the second, and neither runs any of the program's code in a shelter. */
#define GLIBC_SIGNALS (UINT64_C(3) << 31)

PROBE_LOCAL unsigned probe_sheltered;
static PROBE_LOCAL unsigned lock_depth;
static PROBE_LOCAL bool is_aside;

/* They are shared by all threads, since few are aside at once. */
static struct side_stack {
    atomic_bool is_taken;
    char *memory;
} side_stacks[SIDE_STACKS];

/* Where a sandbox forbids it, the mask is one that no thread has, with SIGKILL. */
uint64_t probe_block_signals(void)
{
    uint64_t all = ~GLIBC_SIGNALS, before = UINT64_MAX;
    int saved = errno;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    errno = saved;
    return before;
}

void probe_restore_signals(uint64_t before)
{
    int saved = errno;
    if (before != UINT64_MAX)
        KERNEL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    errno = saved;
}

void probe_shelter(struct probe_shelter *shelter)
{
    shelter->saved_errno = errno;
    shelter->cancel_state = PTHREAD_CANCEL_DISABLE;
    shelter->signals = UINT64_MAX;
    if (probe_sheltered) {
        probe_sheltered++;
        return;
    }
    shelter->signals = probe_block_signals();
    probe_sheltered = 1;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
}

void probe_unshelter(const struct probe_shelter *shelter)
{
    if (!--probe_sheltered) {
        probe_restore_signals(shelter->signals);
        pthread_setcancelstate(shelter->cancel_state, NULL);
    }
    errno = shelter->saved_errno;
}

/* Its holder runs none of the program's code, and waits for nothing but the recorder, for a time.
 */
void probe_lock(struct probe_shelter *shelter)
{
    probe_shelter(shelter);
    if (!lock_depth++)
        while (!futex_lock(&probe_unforked.lock, LOCK_PATIENCE_MS))
            continue;
}

bool probe_try_lock(struct probe_shelter *shelter, int milliseconds)
{
    probe_shelter(shelter);
    if (!lock_depth && !futex_lock(&probe_unforked.lock, milliseconds)) {
        probe_unshelter(shelter);
        return false;
    }
    lock_depth++;
    return true;
}

void probe_unlock(const struct probe_shelter *shelter)
{
    if (!--lock_depth)
        futex_unlock(&probe_unforked.lock);
    probe_unshelter(shelter);
}

#ifdef __x86_64__
__asm__(".pushsection .text\n"
        ".globl probe_call_on_stack\n"
        ".hidden probe_call_on_stack\n"
        "probe_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection");
#else
void probe_call_on_stack(void *argument, void (*function)(void *), void *top)
{
    (void)top;
    function(argument);
}
#endif

static struct side_stack *take_side_stack(void)
{
    for (struct side_stack *stack = side_stacks; stack < side_stacks + SIDE_STACKS; stack++) {
        if (atomic_exchange(&stack->is_taken, true))
            continue;
        if (stack->memory || (stack->memory = probe_map(SIDE_STACK_SIZE)))
            return stack;
        stack->is_taken = false;
        break;
    }
    return NULL;
}

/* Once a handler has left its alternate stack for ours, the kernel takes that stack for unused, and
 * would build the frame of the next signal over the handler's. The shelter's end undoes this. */
static void guard_alternate_stack(void)
{
    stack_t alternate;
    uint64_t signals = GLIBC_SIGNALS;
    if (!KERNEL(sigaltstack, NULL, &alternate) && alternate.ss_flags & SS_ONSTACK)
        KERNEL(rt_sigprocmask, SIG_BLOCK, &signals, NULL, sizeof signals);
}

void probe_aside(void (*work)(void *context), void *context)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct side_stack *stack = is_aside ? NULL : take_side_stack();
    if (stack) {
        guard_alternate_stack();
        is_aside = true;
        probe_call_on_stack(context, work, stack->memory + SIDE_STACK_SIZE);
        is_aside = false;
        stack->is_taken = false;
    } else {
        work(context);
    }
    probe_unshelter(&shelter);
}
