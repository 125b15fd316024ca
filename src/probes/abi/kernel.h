/* The probe's own system calls. They go round the C library, where a sanitizer or another preloaded
 * library would see them, and one that the program's sandbox forbids fails without being made.
 * Probes and the recorder share this. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* What the headers of glibc 2.17 do not name. */
#if !defined SYS_seccomp && defined __x86_64__
#define SYS_seccomp 317
#elif !defined SYS_seccomp
#define SYS_seccomp 277
#endif
#if !defined SYS_execveat && defined __x86_64__
#define SYS_execveat 322
#elif !defined SYS_execveat
#define SYS_execveat 281
#endif
#if !defined SYS_renameat2 && defined __x86_64__
#define SYS_renameat2 316
#elif !defined SYS_renameat2
#define SYS_renameat2 276
#endif
#if !defined SYS_statx && defined __x86_64__
#define SYS_statx 332
#elif !defined SYS_statx
#define SYS_statx 291
#endif
/* From here on, all processors have the same numbers. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

/* The number and six arguments. */
typedef long kernel_request[7];

/* NULL until the program restricts itself. */
extern __attribute__((visibility("hidden"))) bool (*_Atomic kernel_allows)(const kernel_request);

/* Both give the result, or -1 with errno. The second is for a call of the program's own. */
long kernel_call(const kernel_request request);
long kernel_call_unchecked(const kernel_request request);

#define KERNEL_WORDS(name, a, b, c, d, e, f, ...) \
    ((kernel_request){SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
#define KERNEL_REQUEST(...) KERNEL_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL(...) kernel_call(KERNEL_REQUEST(__VA_ARGS__))

static inline int kernel_open(const char *path, int flags)
{
    return (int)KERNEL(openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

static inline bool kernel_stat(const char *path, struct stat *status)
{
    return !KERNEL(newfstatat, AT_FDCWD, path, status, 0);
}

bool kernel_fstat(int file, struct stat *status);

/* NULL on failure. */
static inline void *kernel_map(void *place, size_t size, int protection, int flags, int file)
{
    long memory = KERNEL(mmap, place, size, protection, flags, file, 0);
    return memory == -1 ? NULL : (void *)memory;
}

/* Returns when the word may no longer hold `value`; false if `ms` went by first. */
bool kernel_wait(_Atomic unsigned *word, unsigned value, long ms);
void kernel_wake(_Atomic unsigned *word);
void kernel_nap(long ms);
