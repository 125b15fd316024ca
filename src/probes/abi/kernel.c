#include "probes/abi/kernel.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS_PER_MS = 1 << 20 /* or so */
};

bool (*_Atomic kernel_allows)(const kernel_request);

long kernel_call_unchecked(const kernel_request request)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = request[4], fifth __asm__("r8") = request[5],
                         sixth __asm__("r9") = request[6];
    long result = request[0];
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(request[1]), "S"(request[2]), "d"(request[3]), "r"(fourth), "r"(fifth),
                       "r"(sixth)
                     : "rcx", "r11", "memory");
    return (unsigned long)result > -4096UL ? (errno = (int)-result, -1) : result;
#else
    /* The probe has a syscall of its own. */
    static long (*_Atomic next)(long number, ...);
    if (!next)
        next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return (next ? next : syscall)(request[0], request[1], request[2], request[3], request[4],
                                   request[5], request[6]);
#endif
}

long kernel_call(const kernel_request request)
{
    bool (*allows)(const kernel_request) = kernel_allows;
    return !allows || allows(request) ? kernel_call_unchecked(request) : (errno = EPERM, -1);
}

/* A sandbox allows whichever of these its C library uses. */
bool kernel_fstat(int file, struct stat *status)
{
    return !KERNEL(fstat, file, status) ||
           (errno != EBADF && !KERNEL(newfstatat, file, "", status, AT_EMPTY_PATH));
}

bool kernel_wait(_Atomic unsigned *word, unsigned value, long ms)
{
    struct timespec limit = {ms / 1000, ms % 1000 * 1000000};
    if (!KERNEL(futex, word, FUTEX_WAIT, value, &limit) || errno == EAGAIN || errno == EINTR)
        return true;
    if (errno == ETIMEDOUT)
        return false;
    /* It may not sleep. */
    for (long spins = ms * SPINS_PER_MS; spins && *word == value;)
        spins--;
    return *word != value;
}

void kernel_wake(_Atomic unsigned *word)
{
    KERNEL(futex, word, FUTEX_WAKE, INT_MAX);
}

void kernel_nap(long ms)
{
    static _Atomic unsigned never_set;
    kernel_wait(&never_set, 0, ms);
}
